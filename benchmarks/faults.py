"""Disturb `hocsearch run`, start the same command again, and compare with an undisturbed run.

python benchmarks/faults.py FOLDER [kills] [truncations] [full_disk] [together] [--kills N]
"""

import argparse
import json
import os
import random
import resource
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import trimesh

from hocsearch.files import PARTIAL

RESULTS = ("alignments.json", "scene.png", "report.html", "library.png", "scene.glb")
KILLS_A_RUN = 4
JOBS = {"hocsearch.pipeline.jobs", "hocsearch.pipeline.server"}  # commands, the server, its forks
VICTIMS = ("everything", "job", "snakemake", "launcher")
PARTS = {  # boxes: size and centre
    "chair": [([0.5, 0.5, 0.45], [0, 0, 0.225]), ([0.5, 0.08, 0.5], [0, 0.21, 0.7])],
    "table": [([1.2, 0.8, 0.06], [0, 0, 0.72]), ([0.2, 0.2, 0.7], [0, 0, 0.35])],
}


def write_inputs(folder):
    """Four models, and a mesh of a floor with two of them on it, with their boxes."""
    room = [trimesh.creation.box([4, 3, 0.02]).apply_translation([0, 0, -0.01])]
    objects = []
    for x, (category, parts) in zip((-1, 0.8), PARTS.items(), strict=True):
        boxes = [trimesh.creation.box(size).apply_translation(at) for size, at in parts]
        model = trimesh.util.concatenate(boxes)
        (folder / "library" / category).mkdir(parents=True, exist_ok=True)
        model.export(folder / "library" / category / "right.off")
        model.convex_hull.export(folder / "library" / category / "wrong.off")
        room.append(model.apply_translation([x, 0, 0]))
        box = {"center": model.bounds.mean(axis=0).tolist(), "size": model.extents.tolist()}
        objects.append(box | {"category": category})
    trimesh.util.concatenate(room).subdivide_to_size(0.15).export(folder / "room.ply")
    (folder / "boxes.json").write_text(json.dumps({"objects": objects}))


class Trial:
    """An `--out` and a store of its own."""

    def __init__(self, folder, name, store=None):
        self.folder, self.out = folder, folder / name / "out"
        self.store = store or folder / name / "store"
        shutil.rmtree(folder / name, ignore_errors=True)

    def start(self, **options):
        command = [sys.executable, "-m", "hocsearch", "run", "room.ply", "--library", "library"]
        command += ["--objects", "boxes.json", "--out", self.out, "--cores", "1"]
        for setting in ("scan.up=z", "library.up=z", "objects.pixels=96", "export.formats=glb"):
            command += ["--set", setting]
        environment = os.environ | {"HOCSEARCH_CACHE": str(self.store)}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return psutil.Popen(command, cwd=self.folder, env=environment, **streams, **options)

    def finish(self, expected=None, process=None):
        """The results, which must be the expected ones, with no partial file left."""
        process = process or self.start()
        output = process.communicate()[0]
        assert process.returncode == 0, output
        results = {name: (self.out / name).read_bytes() for name in RESULTS}
        assert results == (expected or results), "the results differ"
        left = [p for p in (*self.out.rglob("*"), *self.store.rglob("*")) if PARTIAL.match(p.name)]
        assert not left, left
        return results

    def receipts(self):
        found = {}
        for path in self.out.glob(".hocsearch/results/**/.*.receipt"):
            with suppress(OSError, ValueError):
                receipt = json.loads(path.read_bytes())
                found[receipt["stage"]] = receipt["id"]
        return found

    def entries(self):
        return {path: path.stat().st_ino for path in self.store.glob("*/[!.]*") if path.is_file()}


def kills(folder, expected, wanted, seconds, seed):
    """Each run is killed several times, after a random share of its work, and then finishes."""
    dice, count, again, runs = random.Random(seed), 0, 0, 0
    while count < wanted:
        runs += 1
        trial, entries, finished = Trial(folder, "killed"), {}, set()
        for victim in dice.sample(VICTIMS, KILLS_A_RUN):
            before, process = trial.receipts(), trial.start()
            family = spend(process, dice.uniform(0.1, 0.7) * seconds)
            jobs = [p for p, line in family if JOBS & set(line)]
            jobs = dice.sample(jobs, min(len(jobs), 2))
            chosen = {
                "everything": [process, *(p for p, _ in family)],
                "job": jobs or [process],
                "snakemake": [p for p, line in family if "snakemake" in line] or [process],
                "launcher": [process],
            }[victim]
            hit = process.poll() is None
            for each in chosen:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
            process.wait()
            done = trial.receipts()
            print(f"killed {victim} after {', '.join(done)}" if hit else "too late", flush=True)
            count += hit
            finished |= {*before.items(), *done.items()}
            entries = trial.entries() | entries
        trial.finish(expected)
        assert entries.items() <= trial.entries().items(), "an entry of the store was made twice"
        again += len(finished - trial.receipts().items())
    print(f"{count} kills in {runs} runs: all results identical, no entry of the store made twice,")
    print(f"and {again} finished jobs started again")


def spend(process, seconds):
    """Wait until a run has used this much CPU time. Returns its processes and their commands."""
    used, family = {}, []
    while process.poll() is None and sum(used.values()) < seconds:
        time.sleep(0.2)
        with suppress(psutil.NoSuchProcess):
            family = [(p, p.cmdline()) for p in process.children(recursive=True)]
            used |= {p: sum(p.cpu_times()[:2]) for p in (process, *(p for p, _ in family))}
    return family


def truncations(trial, expected):
    """Halve one file of each kind in the store, then a random third of all files, then all."""
    dice = random.Random(0)
    for share in (None, 1 / 3, 1):
        files = sorted(p for p in (*trial.store.rglob("*"), *trial.out.glob(".hocsearch/**/*")))
        files = [path for path in files if path.is_file()]
        kinds = {(p.parent, p.suffix): p for p in files if p.is_relative_to(trial.store)}
        chosen = dice.sample(files, round(share * len(files))) if share else list(kinds.values())
        for path in chosen:
            os.truncate(path, path.stat().st_size // 2)
        trial.finish(expected)
        print(f"{len(chosen)} of {len(files)} files halved: results identical", flush=True)


def full_disk(folder, expected):
    """No file may grow beyond a limit, which rises so that one job after another meets it."""
    trial = Trial(folder, "full")
    for limit in np.geomspace(4e3, 4e5, 3).astype(int).tolist():
        process = trial.start(
            preexec_fn=lambda n=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (n, n))
        )
        output = process.communicate()[0]
        assert process.returncode and not (trial.out / "alignments.json").exists(), output
        print(f"at most {limit:,} bytes a file: {output.strip()[:300]}", flush=True)
    trial.finish(expected)
    print("with room again: results identical")


def together(folder, expected):
    first = Trial(folder, "first")
    trials = [first, Trial(folder, "second", first.store)]
    processes = [trial.start() for trial in trials]
    for process in processes:
        process.wait()
    for trial, process in zip(trials, processes, strict=True):
        trial.finish(expected, process)
    print("two runs at once on one empty store: results identical")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).absolute())
    parser.add_argument(
        "faults", nargs="*", default=["kills", "truncations", "full_disk", "together"]
    )
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    folder = given.folder
    write_inputs(folder)
    undisturbed = Trial(folder, "undisturbed")
    expected = undisturbed.finish()
    seconds = sum(os.times()[2:4])
    print(f"undisturbed: {seconds:.1f} CPU-seconds, with any compilation of kernels", flush=True)
    faults = {
        "kills": lambda: kills(folder, expected, given.kills, seconds, given.seed),
        "truncations": lambda: truncations(undisturbed, expected),
        "full_disk": lambda: full_disk(folder, expected),
        "together": lambda: together(folder, expected),
    }
    for name in given.faults:
        faults[name]()


if __name__ == "__main__":
    main()
