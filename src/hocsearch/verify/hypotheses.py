"""Other readings of a detection: another category, several objects, or a part of one."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
from scipy.cluster.vq import kmeans2

from hocsearch.geometry.boxes import Box
from hocsearch.geometry.transforms import transform
from hocsearch.library.categories import UNCATEGORIZED
from hocsearch.verify.trials import FLAT, Bench, Trial

GOOD = 0.25  # misfit below which nothing else is tried
GAIN, PER_PART, MERGE_LOSS = 0.12, 0.02, 0.05  # in misfit
TOO_LONG = 1.5  # times its category's usual length for its height, from which it may be a row
MOST_PARTS = 12
LEAST_PART = 0.3  # of the parts' mean area
LEAST_CRUMBS = 0.05  # of a detection's area
SHARED = 0.4  # of the smaller model's box, from which two detections may be one object
OVERLAID = 0.75  # and from which two models of one category cannot both be there
IN_WALL, LEAK = 0.04, 0.05  # metres from a wall's plane; the share of a mask there that matters
STRAYS = 0.02  # share of the other points, such as a rough wall's, that may lie beyond each side
GRID = np.indices((8, 8, 8)).reshape(3, -1).T / 8 - 7 / 16  # points that fill the unit box


def completed(bench: Bench, trial: Trial, crumbs: np.ndarray) -> Trial:
    """With these loose vertices, if they amount to something and a model takes them in as well."""
    if bench.area(crumbs) < LEAST_CRUMBS * trial.area:
        return trial
    whole = bench.attempt_on(trial, np.union1d(trial.detection.vertices, crumbs))
    return whole if whole and whole.misfit < trial.misfit + MERGE_LOSS else trial


def off_walls(bench: Bench, trial: Trial) -> Trial:
    """Without the wall above and beside it, which a detector often gives to a cabinet."""
    vertices = trial.detection.vertices
    points = bench.surface.mesh.vertices[vertices]
    on_wall = trial.wall_distances(points) < IN_WALL
    if not LEAK < on_wall.mean() < 1 - LEAK:
        return trial
    body = Box.around(points[~on_wall], trial.box.yaw, STRAYS)
    leaked = on_wall & ~body.contains(points, 2 * IN_WALL)
    if body.size.min() < FLAT or leaked.mean() < LEAK:
        return trial
    return bench.attempt_on(trial, vertices[~leaked]) or trial


def best_reading(bench: Bench, trial: Trial) -> list[Trial]:
    """The detection itself, unless its runner-up category or its parts fit clearly better."""
    best, to_beat = [trial], trial.misfit - GAIN
    if trial.misfit > GOOD and trial.detection.labels:
        for reading in chain(_renamed(bench, trial), _split(bench, trial)):
            if (misfit := _mean_misfit(reading) + PER_PART * (len(reading) - 1)) < to_beat:
                best, to_beat = reading, misfit
    return best


def _renamed(bench: Bench, trial: Trial) -> Iterator[list[Trial]]:
    first, *rest = trial.detection.labels
    others = [name for name in rest if bench.category(name) not in (None, trial.evidence.category)]
    if others and (rival := bench.attempt(replace(trial.detection, labels=[others[0], first]))):
        yield [rival]


def _split(bench: Bench, trial: Trial) -> Iterator[list[Trial]]:
    """A row of chairs, or cabinets that go round a corner."""
    box, own = trial.evidence.target.box, trial.evidence.pool.proportions
    usual = np.median(own[:, :2].max(axis=1) / own[:, 2]) * trial.box.size[2]
    count = box.size[:2].max() / usual
    if TOO_LONG < count < MOST_PARTS:
        for parts in sorted({2, max(int(count), 2), int(count) + 1}):
            fitted = []
            for vertices in _cut(bench, trial, box, parts):
                part = bench.attempt_on(trial, vertices)
                if not part or part.area < LEAST_PART * trial.area / parts:
                    break
                if part.misfit > trial.misfit:  # The rest could hardly make up for it.
                    break
                fitted.append(part)
            else:
                yield fitted


def _cut(bench: Bench, trial: Trial, box: Box, count: int) -> list[np.ndarray]:
    """Its vertices in `count` compact parts of the floor plan."""
    vertices = trial.detection.vertices
    plan = box.local(bench.surface.mesh.vertices[vertices])[:, :2]
    along = np.argsort(plan[:, box.size[:2].argmax()])
    starts = np.array([plan[part].mean(axis=0) for part in np.array_split(along, count)])
    part = kmeans2(plan, starts, minit="matrix")[1]
    return [vertices[part == number] for number in range(count)]


def merged(bench: Bench, trials: list[Trial]) -> list[Trial]:
    """Detections whose models take the same place become one."""
    kept: list[Trial] = []
    for trial in sorted(trials, key=lambda each: -each.area):
        for index, host in enumerate(kept):
            if (one := _as_one(bench, host, trial)) is not None:
                kept[index] = one
                break
        else:
            kept.append(trial)
    return kept


def _as_one(bench: Bench, host: Trial, guest: Trial) -> Trial | None:
    if host.evidence.category != guest.evidence.category:
        return None
    shared = max(_share_within(guest.box, host.box), _share_within(host.box, guest.box))
    if shared < SHARED:
        return None
    both = bench.attempt_on(host, np.union1d(host.detection.vertices, guest.detection.vertices))
    if both and both.misfit < _mean_misfit([host, guest]) + MERGE_LOSS:
        confidence = max(host.detection.confidence, guest.detection.confidence)
        return replace(both, detection=replace(both.detection, confidence=confidence))
    # Without categories, one may be a chair under the other.
    alike = host.evidence.pool.categories[host.placed.model] != UNCATEGORIZED
    return min(host, guest, key=lambda each: each.misfit) if alike and shared > OVERLAID else None


def _share_within(inner: Box, outer: Box) -> float:
    return float(outer.contains(transform(inner.matrix, GRID)).mean())


def _mean_misfit(trials: list[Trial]) -> float:
    return float(np.average([each.misfit for each in trials], weights=[t.area for t in trials]))
