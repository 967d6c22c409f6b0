"""Our retrieval system on the labelled objects of scans, with their labels hidden.

    python benchmarks/retrieve.py LIBRARY SCAN... [--search whole narrowed] [--turned]

It prints a query's CPU seconds on one thread. Its score is the workflow's: retrieval_real.json.
--search counts how often the guided search's first model has the right category, in the whole
library or narrowed as in the main job.
--turned gives each object in millimetres with Y up, as if in a file whose usual up is Z, and counts
how it is read.
"""

import argparse
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import harness
import numpy as np

from hocsearch.errors import InputError
from hocsearch.geometry.transforms import upright_from
from hocsearch.library.categories import kind_of
from hocsearch.objects.clouds import even_points
from hocsearch.objects.views import observe
from hocsearch.retrieval.gallery import Gallery
from hocsearch.retrieval.standing import stand
from hocsearch.retrieval.systems import ours
from hocsearch.retrieval.types import Query, Task
from hocsearch.search.fit import fit
from hocsearch.search.naming import narrowed
from hocsearch.search.problem import Problem


def reading(retriever, mesh, settings):
    points = even_points(mesh) @ upright_from("y")[:3, :3] * 1000
    try:
        stance, _ = stand(retriever, "", points, "z", settings)
    except InputError:
        return "refused"
    return "wrong up" if stance.up[1] < 0.9 else "right" if stance.unit == 0.001 else "wrong unit"


def searched(scan, target, gallery, chosen, how):
    start, pool, seen = time.process_time(), gallery.pool, observe(scan, target)
    if how == "narrowed":
        pool = narrowed(gallery.library, pool, seen.points)
    fits = fit(Problem(pool, target, seen, chosen.search, chosen.refine))
    return fits.models[0], time.process_time() - start


def times(seconds):
    return f"median {np.median(seconds):.2f} s, longest {max(seconds):.2f} s"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("library", type=Path)
    parser.add_argument("scans", type=Path, nargs="+")
    parser.add_argument("--search", nargs="+", choices=("whole", "narrowed"), default=[])
    parser.add_argument("--turned", action="store_true")
    given, chosen = parser.parse_args(), harness.settings()
    gallery = Gallery(harness.manifest_of(given.library))
    start = time.process_time()
    rank = ours.build(Task(gallery))
    print(f"{len(gallery)} models, indexed or loaded in {time.process_time() - start:.1f} s")
    retriever = ours.Retriever(gallery, 1) if given.turned else None
    rows, readings, answering = defaultdict(list), Counter(), []
    for scan, target in harness.labelled_objects(given.scans, gallery.library, chosen):
        if kind_of(scan.labels[int(target.id)]) != kind_of(target.category):
            continue  # Such as a stool, which the main job may seek among chairs.
        mesh = scan.tiles.surface_of(target.vertices)
        start = time.process_time()
        rank(Query(target.id, mesh))
        answering.append(time.process_time() - start)
        for name in given.search:
            model, seconds = searched(scan, replace(target, category=None), gallery, chosen, name)
            for group in (scan.name, "all"):
                rows[name, group].append((gallery.categories[model] == target.category, seconds))
        if retriever:
            readings[reading(retriever, mesh, chosen.scan)] += 1
    print(f"{len(answering)} queries: {times(answering[1:])}")  # The first also loads kernels.
    for (name, group), row in sorted(rows.items()):
        hits, seconds = np.transpose(row)
        print(f"{name:16}{group:14}{hits.sum():3.0f} of {len(hits):2}  {times(seconds)}")
    print(*(f"{count} {name}" for name, count in readings.most_common()), sep=", ")


if __name__ == "__main__":
    main()
