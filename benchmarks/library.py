"""Speed and memory of library preparation: python benchmarks/library.py FOLDER

Prepares an even selection of FOLDER's models, then ten times as many, each in a fresh process and
an empty store. Models are repeated if the folder has too few.
"""

import argparse
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from hocsearch.library.catalog import list_models
from hocsearch.library.prepare import prepare_library

RSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


def measure(folder: Path, count: int, workers: int) -> str:
    entries = [entry for entry in list_models(folder, None) if not entry.problem]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOCSEARCH_CACHE"] = f"{scratch}/store"
        library = Path(scratch, "library")
        for number in range(count):
            source = Path(entries[number * len(entries) // count].path)
            link = library / source.with_stem(str(number))
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(folder.resolve() / source)

        start = os.times()
        rejects = prepare_library(library, "auto", None, workers)["rejects"]
        stop = os.times()
        cpu, wall = sum(stop[:4]) - sum(start[:4]), stop.elapsed - start.elapsed
        warm_start = time.process_time()
        prepare_library(library, "auto", None, workers)
        warm = time.process_time() - warm_start
    main, worker = (
        resource.getrusage(who).ru_maxrss / RSS_PER_MB
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return (
        f"{count} models, {len(rejects)} rejects: {count / cpu:.1f} models per CPU second, "
        f"{wall:.1f} s in all; peak memory {main:.0f} MB, and {worker:.0f} MB a worker; "
        f"second call {warm:.2f} CPU seconds"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", type=int, default=330, help="the smaller size")
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_args()
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        pool.submit(measure, args.folder, 1, 1).result()  # compiles the kernels
        for size in (args.models, 10 * args.models):
            print(pool.submit(measure, args.folder, size, args.workers).result(), flush=True)
