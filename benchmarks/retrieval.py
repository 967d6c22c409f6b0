"""How often a strategy finds exhaustive search's model, with refinement off, and how much sooner.

    python benchmarks/retrieval.py LIBRARY SCAN... [--repeat N] [--categories chair table]

Repeat 0 uses oriented boxes and four yaws. Later ones turn the scan and use axis-aligned boxes,
which gives other views and eight yaws. Exhaustive losses are cached in the store, so its time is
scaled from every 40th model, evaluated again in this run. Times are CPU seconds on one thread.
"""

import argparse
import time
from collections import defaultdict
from itertools import islice
from pathlib import Path

import numpy as np
from harness import labelled_objects, open_library, problem_of, settings, timed_fit

from hocsearch import store
from hocsearch.search.fits import every_pair

VARIANTS = {
    "guided": [],
    "guided without the tree": ["search.guided.tree=false"],
    "guided without the screen": ["search.guided.screen=false"],
    "guided without coarse renders": ["search.guided.coarse=false"],
    "hoc": ["search.strategy=hoc"],
}
SAMPLED = 40


def exhaustive(problem):
    """Each model's best loss, and the seconds that finding them takes."""
    models, objective = problem.pool.allowed, problem.objective
    start = time.process_time()
    sample = objective.losses(*every_pair(models[::SAMPLED], problem.starts))
    seconds = (time.process_time() - start) * len(models) / len(models[::SAMPLED])
    key = store.key(problem.pool.names, sample.round(5).tolist())

    def build(path):
        np.save(path, objective.losses(*every_pair(models, problem.starts)))

    losses = np.load(store.fetch("objects", f"{key}.npy", build))
    best = np.full(len(problem.pool.names), np.inf)  # Copies of a model are not searched.
    best[models] = losses.reshape(len(models), -1).min(axis=1)
    return best, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("scans", type=Path, nargs="+")
    parser.add_argument("--repeat", type=int, default=0)
    parser.add_argument("--categories", nargs="+")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--ablations", action="store_true")
    parser.add_argument("--set", action="append", default=[])
    given = parser.parse_args()
    library = open_library(given.library)
    base = ["refine.method=none", f"objects.boxes={'axis_aligned' if given.repeat else 'oriented'}"]
    base += given.set
    objects = labelled_objects(given.scans, library, settings(*base), given.repeat)
    wanted = (o for o in objects if not given.categories or o[1].category in given.categories)
    rows = defaultdict(list)
    for scan, target in islice(wanted, given.limit):
        truth, slow = exhaustive(problem_of(scan, target, library, settings(*base)))
        for name in VARIANTS if given.ablations else ["guided"]:
            fits, spent, fast = timed_fit(scan, target, library, settings(*base, *VARIANTS[name]))
            rank = np.count_nonzero(truth < truth[fits.models[0]])
            for group in [name] + [f"  {target.category}"] * (name == "guided"):
                rows[group].append((rank < 1, rank < 5, spent, fast, slow))
    print(f"{'':32}objects  top-1  top-5  evaluations  seconds  exhaustive  ratio")
    for name in sorted(rows, key=lambda name: (name.startswith(" "), name)):
        top1, top5, spent, fast, slow = np.mean(rows[name], axis=0)
        print(
            f"{name:32}{len(rows[name]):7}{top1:7.1%}{top5:7.1%}{spent:13.0f}{fast:9.2f}"
            f"{slow:12.1f}{slow / fast:7.0f}"
        )


if __name__ == "__main__":
    main()
