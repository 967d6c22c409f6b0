"""One exact evaluation beside the same objective on Open3D's ray caster and SciPy's cKDTree.

    python benchmarks/objective.py LIBRARY SCAN... [--threads N]

Both sides get the same objects, views (14 of 384x288), meshes, samples and threads, and score one
candidate per call. Times are wall clock: the best of three rounds that alternate between the two.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from harness import labelled_objects, open_library, problem_of, settings
from peer import PeerObjective, stored_model

CANDIDATES = 4


def timed(function, candidates):
    start = time.perf_counter()
    losses = [function(*candidate) for candidate in candidates]
    return (time.perf_counter() - start) / len(candidates), np.ravel(losses)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("scans", type=Path, nargs="+")
    parser.add_argument("--threads", type=int, default=1)
    given = parser.parse_args()
    library, chosen = open_library(given.library, given.threads), settings()
    rng, rows = np.random.default_rng(0), []
    for scan, target in labelled_objects(given.scans, library, chosen):
        problem = problem_of(scan, target, library, chosen)
        seen, pool = problem.seen, problem.pool
        peer = PeerObjective(seen.views, seen.points, chosen.search.weights, given.threads)
        pairs = list(zip(rng.choice(pool.allowed, CANDIDATES), problem.starts, strict=False))
        ours = problem.objective.losses, [(model[None], pose[None]) for model, pose in pairs]
        theirs = peer.loss, [(*stored_model(*pool.locate(model)), pose) for model, pose in pairs]
        rounds = [(timed(*ours), timed(*theirs)) for _ in range(3)]
        fast, slow = (min(sides[side][0] for sides in rounds) for side in (0, 1))
        rows.append((fast, slow, np.abs(rounds[0][0][1] / rounds[0][1][1] - 1).max()))
    fast, slow, difference = np.transpose(rows)
    print(f"{len(rows)} objects, {given.threads} threads")
    print(f"{fast.mean() * 1e3:.2f} ms against {slow.mean() * 1e3:.1f} ms")
    print(f"{slow.sum() / fast.sum():.1f}x faster; worst object {(slow / fast).min():.1f}x")
    print(f"largest relative difference in loss {difference.max():.1e}")


if __name__ == "__main__":
    main()
