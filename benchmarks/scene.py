"""The scene stage's targets on generated rooms, and the fit of its confidence.

    python benchmarks/scene.py FOLDER [--fit] [--cases NAME...]

FOLDER keeps the rooms, libraries and searches of scene_cases.py. With --fit, the calibration rooms
are used and src/hocsearch/scene/confidence.json is written; without, the test rooms.
"""

import argparse
import time
from itertools import combinations
from pathlib import Path
from threading import Semaphore
from typing import NamedTuple

import numpy as np
from harness import settings
from scene_cases import CASES, lacking, manifest, searched
from scipy.optimize import minimize
from scipy.stats import mannwhitneyu

from hocsearch.alignments import Alignment
from hocsearch.files import write_json
from hocsearch.geometry.boxes import Box
from hocsearch.kernels.device import Cpu
from hocsearch.metrics.pose import SCAN2CAD_LIMITS, benchmark_errors, pose_errors, within
from hocsearch.scene.confidence import WEIGHTS, Doubts, tolerated
from hocsearch.scene.evidence import Context
from hocsearch.scene.revise import HELD, Revision
from hocsearch.search.library import Library

NO_MODEL = "kind removed", "other shapes"  # cases in which no alignment can be right
SEVERITIES = 0.5, 0.75, 1, 1.3  # of what is tolerated: lesser cuts teach of the rare gross ones
MOST_ODDS = 6.0  # log odds that one doubt may cost: real rooms raise some that these seldom do
RIDGE = 2.0  # on the weights of standardised features


class Row(NamedTuple):
    scene: str
    true_model: str
    result: Alignment
    before: tuple[bool, bool]  # within Scan2CAD's limits, and within them on every axis
    after: tuple[bool, bool]
    doubts: Doubts | None
    beyond: list[float]  # how far the truth goes on at each side, in times what is tolerated


def grade(library, item, truth):
    if item.status != "ok" or item.category != truth.category:
        return False, False
    pool = library.pool(item.category)
    model_from_unit = np.linalg.inv(pool.unit_from_file[pool.names.index(item.model)])
    box = Box.from_matrix(item.scan_from_model @ model_from_unit)
    errors = benchmark_errors(box, truth.box, truth.symmetry), pose_errors(box, truth)
    return tuple(within(error, SCAN2CAD_LIMITS) for error in errors)


def beyond(pose, truth):
    box = Box.from_matrix(pose)
    corners = box.local(truth.box.corners)
    return [
        ((sign * corners[:, axis]).max() - box.size[axis] / 2) / tolerated(box.size[axis])
        for axis in range(2)
        for sign in (-1, 1)
    ]


def rows_of(part, library):
    chosen = settings()
    context = Context(library, part.scan, chosen.search, chosen.refine, None, Semaphore(HELD))
    revision = Revision(context, part.targets, chosen.scene, 1)
    for old, new in zip(part.found.objects, revision.run(part.found, {}).objects, strict=True):
        truth, entry = part.truth[old.id], revision.entries.get(old.id)
        grades = grade(library, old, truth), grade(library, new, truth)
        known = (entry.doubts, beyond(entry.body.placed.pose, truth)) if entry else (None, [])
        yield Row(part.scan.name, truth.model, new, *grades, *known)


def auroc(rows, protocol):
    scores = [
        [r.result.confidence for r in rows if r.doubts and r.after[protocol] == right]
        for right in (1, 0)
    ]
    return mannwhitneyu(*scores)[0] / len(scores[0]) / len(scores[1]) if all(scores) else np.nan


def summary(rows):
    pairs = [(a, b) for a, b in combinations(rows, 2) if a.scene == b.scene]
    same = np.array([a.true_model == b.true_model for a, b in pairs])
    joined = np.array([a.result.group == (b.result.group or "") for a, b in pairs])
    before, after = (
        np.sum([getattr(r, name) for r in rows], axis=0) for name in ("before", "after")
    )
    return (
        f"{len(rows)} objects; right {before[0]} -> {after[0]}, "
        f"strictly {before[1]} -> {after[1]}; "
        f"spoilt {sum(r.before[0] and not r.after[0] for r in rows)}; "
        f"pairs {np.sum(same & joined)} right of {joined.sum()} joined, {same.sum()} true; "
        f"no_match {sum(r.result.status == 'no_match' for r in rows)}; "
        f"overlapping {sum('overlaps' in r.result.flags for r in rows)}; "
        f"AUROC {auroc(rows, 0):.3f}, strictly {auroc(rows, 1):.3f}"
    )


def fit_weights(rows):
    """Every side is an example for the first model, and every object with no cut for the second."""
    sides = [
        (side | {"long": side["long"] - np.log(severity)}, far < severity)
        for row in rows
        for side, far in zip(row.doubts.sides, row.beyond, strict=True)
        for severity in SEVERITIES
    ]
    whole = [(row.doubts.rest, row.after[0]) for row in rows if max(row.beyond) < 1]
    return {"sides": regression(sides, RIDGE * len(SEVERITIES)), "rest": regression(whole, RIDGE)}


def regression(examples, ridge):
    """Logistic, on (features, whether right), in which no doubt may raise the confidence."""
    names, right = list(examples[0][0]), np.array([is_right for _, is_right in examples])
    features = np.array([list(doubts.values()) for doubts, _ in examples])

    def cost(weights):
        odds = np.where(right, -1, 1) * (features @ weights)
        return np.logaddexp(0, odds).sum() + ridge / 2 * np.sum(
            (weights * features.std(axis=0)) ** 2
        )

    spans = np.ptp(features, axis=0)
    bounds = [(-MOST_ODDS / span, 0) if span else (None, None) for span in spans]
    weights = minimize(cost, np.zeros(len(names)), bounds=bounds).x
    return dict(zip(names, weights.round(3).tolist(), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    given, pooled = parser.parse_args(), []
    for name in given.cases:
        models, rows, seconds = manifest(given.folder, CASES[name].library), [], 0
        for part in searched(given.folder, "calibration" if given.fit else "test", name):
            start = time.process_time()
            rows += rows_of(part, Library(lacking(models, part.without), Cpu(1)))
            seconds += time.process_time() - start
        print(f"{name}: {summary(rows)}; {seconds / len(rows):.2f} s an object", flush=True)
        pooled += [row._replace(scene=name + row.scene) for row in rows if name not in NO_MODEL]
    print(f"with a possible match: {summary(pooled)}")
    placed = [row for row in pooled if row.doubts]
    for low, high in ((0, 0.4), (0.4, 0.7), (0.7, 0.9), (0.9, 1)):
        band = [
            (r.result.confidence, r.after[0]) for r in placed if low < r.result.confidence <= high
        ]
        said, right = np.mean(band, axis=0) if band else (np.nan, np.nan)
        print(
            f"confidence {low} to {high}: {len(band)} objects, {said:.0%} said, {right:.0%} right"
        )
    if given.fit:
        write_json(WEIGHTS, fit_weights(placed))


if __name__ == "__main__":
    main()
