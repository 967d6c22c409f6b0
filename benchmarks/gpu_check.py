"""`make gpu-check`: parity of the GPU with the CPU, then the speed of both, on generated data."""

import argparse
import json
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import harness
import numpy as np

from hocsearch.cuda.parity import require_agreement
from hocsearch.cuda.probe import find_card
from hocsearch.errors import InputError
from hocsearch.files import write_json
from hocsearch.generate.dataset import write_dataset
from hocsearch.kernels.device import Cpu, open_device
from hocsearch.search.fits import every_pair
from hocsearch.search.library import Library
from hocsearch.search.scene import SceneSearch

TOLERANCE = 1e-4  # relative, on losses
CORES = len(os.sched_getaffinity(0))
OTHERS = ("cabinet", "bookshelf", "sofa", "trash bin", "display")


class Size(NamedTuple):
    models: dict[str, int]
    seed: int
    tables: int  # in the exhaustive search
    cpu_tables: int  # of those, on which the CPU is timed
    repeats: int  # of each timing, of which the median counts
    settings: tuple[str, ...]


FULL = Size({"table": 256, "chair": 128} | dict.fromkeys(OTHERS, 32), 2, 8437, 512, 3, ())
TINY = Size({"table": 3, "chair": 3}, 0, 7, 2, 1, ("objects.views=3", "objects.pixels=64"))


def timed(work, repeats):
    """The last result, and the median wall-clock seconds."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return result, float(np.median(seconds))


class Check:
    def __init__(self, gpu, size, folder):
        write_dataset(
            folder,
            counts=size.models,
            rooms=1,
            seed=size.seed,
            in_library=True,
            unobserved=0,
            workers=CORES,
        )
        self.size, self.settings = size, harness.settings(*size.settings)
        self.manifest = harness.manifest_of(folder / "library")
        self.gpu, self.cpu = Library(self.manifest, gpu), Library(self.manifest, Cpu(CORES))
        scans = (folder / "scans").iterdir()
        objects = list(harness.labelled_objects(scans, self.cpu, self.settings))
        self.scan, self.targets = objects[0][0], [target for _, target in objects]

    def problem(self, target, library):
        return harness.problem_of(self.scan, target, library, self.settings)

    def parity(self):
        """Each object against all of its category, at each heading."""
        errors, same, repeatable, count = [], [], [], 0
        for target in self.targets:
            on_gpu, on_cpu = self.problem(target, self.gpu), self.problem(target, self.cpu)
            models, poses = every_pair(on_cpu.pool.allowed, on_cpu.starts)
            found, again, expected = (
                problem.objective.losses(models, poses) for problem in (on_gpu, on_gpu, on_cpu)
            )
            errors.append(np.abs(found / expected - 1).max())
            same.append(models[found.argmin()] == models[expected.argmin()])
            repeatable.append(np.array_equal(found, again))
            count += len(models)
        return {
            "objects": len(self.targets),
            "losses": count,
            "largest_relative_error": float(np.max(errors)),
            "same_winners": int(sum(same)),
            "repeatable": all(repeatable),
            "passed": bool(np.max(errors) <= TOLERANCE) and all(same) and all(repeatable),
        }

    def exhaustive(self):
        """One table against copies of the generated tables, each with memory of its own."""
        size, target = self.size, next(t for t in self.targets if t.category == "table")

        def measure(library, tables):
            problem = self.problem(target, library)
            pool = problem.pool
            shards = pool.shards * -(-tables // len(pool.names))
            pool = replace(pool, shards=shards, models=pool.device.hold_models(shards))
            objective = replace(problem, pool=pool).objective
            models, poses = every_pair(np.arange(tables), problem.starts[:4])
            seconds = timed(lambda: objective.losses(models, poses), size.repeats)[1]
            return {
                "tables": tables,
                "evaluations": len(models),
                "seconds": seconds,
                "evaluations_per_second": len(models) / seconds,
            }

        gpu, cpu = measure(self.gpu, size.tables), measure(self.cpu, size.cpu_tables)
        shards = self.cpu.pool("table").shards
        return {
            "distinct_tables": size.models["table"],
            "mean_faces": sum(len(shard.faces) for shard in shards) / size.models["table"],
            "views_height_width": [len(target.cameras.intrinsics), *target.cameras.shape],
            "gpu": gpu,
            "cpu": cpu,
            "speed_up": gpu["evaluations_per_second"] / cpu["evaluations_per_second"],
        }

    def room(self):
        """Search and refinement of all objects, with the rendering of the scan's views."""
        search = SceneSearch(
            self.manifest, self.scan, self.settings.search, self.settings.refine, None, {}
        )

        def measure(library, side_by_side):
            with ThreadPoolExecutor(side_by_side) as threads:

                def work():
                    return list(threads.map(lambda t: search.align(library, t), self.targets))

                work()  # loads the kernels
                return timed(work, self.size.repeats)

        side_by_side = min(CORES, len(self.targets))
        found, gpu = measure(self.gpu, max(side_by_side, self.gpu.device.callers))
        expected, cpu = measure(Library(self.manifest, Cpu(CORES // side_by_side)), side_by_side)
        return {
            "objects": len(self.targets),
            "library_models": sum(self.size.models.values()),
            "gpu_seconds": gpu,
            "cpu_seconds": cpu,
            "speed_up": cpu / gpu,
            # Refinement amplifies rounding, so a close runner-up may take the lead.
            "same_models": sum(a.model == b.model for a, b in zip(found, expected, strict=True)),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("results/gpu_check.json"))
    parser.add_argument("--tiny", action="store_true", help="only try the script's flow")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda", help="under test")
    given, start, report = parser.parse_args(), time.perf_counter(), {}

    def record(name, value):
        report[name] = value
        write_json(given.out, report | {"seconds": time.perf_counter() - start})
        print(f"{name}: {json.dumps(value)}", flush=True)

    gpu = open_device(given.device, CORES)
    card = find_card().name if gpu.name == "cuda" else None
    record("run", {"card": card, "cores": CORES, "tiny": given.tiny, "data": "generated"})
    record("kernel_errors", require_agreement(gpu, Cpu()))
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HOCSEARCH_CACHE"] = str(Path(folder, "store"))
        check = Check(gpu, TINY if given.tiny else FULL, Path(folder))
        for stage in (check.parity, check.exhaustive, check.room):
            record(stage.__name__, stage())
    print(f"Wrote {given.out}")
    return None if report["parity"]["passed"] else "Error: the GPU's losses or winners differ."


if __name__ == "__main__":
    try:
        sys.exit(main())
    except InputError as error:
        sys.exit(f"Error: {error}")
