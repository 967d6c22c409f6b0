"""`make bench`: every feature through the CLI, Snakemake and Python, start-up included.

python benchmarks/interfaces.py FOLDER [--features ...] [--interfaces ...] [--sizes 1 10] [--seed N]

The usual size is a generated room of about ten objects with 100 frames, and 80 models. Size 10 is
ten such rooms in one scan, and 800 models; `paper` (one object) and `demo` have one size. Nothing
was tuned on the default seed. "Cold" is the first call, with the library prepared unless that is
the feature; "warm" is the same call again. Memory is the peak of the largest process.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from hocsearch.files import read_json, write_json
from hocsearch.objects.storage import read_targets
from hocsearch.pipeline.config import default_config, nested

MODELS = {"chair": 18, "table": 15, "cabinet": 9, "bookshelf": 8, "sofa": 8, "bed": 8}
MODELS |= {"trash bin": 7, "display": 7}
SPACING = 9.0  # metres between the rooms of a hall
INTERFACES = ("cli", "snakemake", "python")
FEATURES = (
    *("help", "kernels", "library", "read", "fuse", "labels", "override", "export"),
    *("boxes", "softgroup", "images", "retrieve", "paper", "demo"),
)
OF_ONE_SIZE = ("help", "kernels", "paper", "demo")
HOCSEARCH = (sys.executable, "-m", "hocsearch")
FORMATS = {"export.formats": ["glb", "usd", "mjcf", "scan2cad"]}


def generate(folder, rooms, seed):
    """Writes `library`, the ScanNet scene `hall`, rough boxes in it, and one object alone."""
    import trimesh

    from hocsearch.generate.dice import Dice
    from hocsearch.generate.layout import choose_furniture, furnish
    from hocsearch.generate.library import write_library
    from hocsearch.generate.scannet import write_scene
    from hocsearch.generate.simulation import simulate
    from hocsearch.geometry.boxes import Box
    from hocsearch.geometry.mesh import joined
    from hocsearch.geometry.transforms import affine
    from hocsearch.scan.labels import category_of, read_mapping
    from hocsearch.scan.read import read_scan

    counts = {name: count * rooms for name, count in MODELS.items()}
    write_library(folder / "library", counts, seed)
    things, frames, meshes, owners, colors = [], [], [], [], []
    for number in range(rooms):
        dice = Dice("room", seed, number)
        room = simulate(furnish(choose_furniture(counts, ~seed, number, dice), dice), 0, dice)
        shift = affine(np.eye(3), np.array([number % 4, number // 4, 0]) * SPACING)
        tracked = [frame for frame in room.frames if frame.room_from_camera is not None]
        frames += [replace(f, room_from_camera=shift @ f.room_from_camera) for f in tracked]
        meshes.append(room.mesh._replace(vertices=room.mesh.vertices + shift[:3, 3]))
        owners.append(room.owner + len(things))
        colors.append(room.colors)
        things += room.things
    parts = {"mesh": joined(meshes), "owner": np.concatenate(owners), "colors": np.vstack(colors)}
    write_scene(folder / "hall", replace(room, things=things, frames=frames, **parts))
    scan, boxes = read_scan(folder / "hall", default_config().scan), []
    for number, label in scan.labels.items():
        if category := category_of(label, MODELS, read_mapping(None)):
            box = Box.around(scan.mesh.vertices[scan.instance == number])
            sides = {"center": box.center.tolist(), "size": box.size.tolist()}
            boxes.append(sides | {"category": category})
    write_json(folder / "boxes.json", {"objects": boxes})
    write_json(folder / "box.json", {"objects": boxes[:1]})
    vertices, faces = meshes[0]
    piece = trimesh.Trimesh(vertices, faces[(owners[0][faces] == 0).all(axis=1)])
    piece.export(folder / "object.ply")


class User:
    """The commands that a user of one interface gives, in a folder with a store of its own."""

    def __init__(self, interface, data, work):
        self.interface, self.work = interface, work
        self.scan, self.library, self.piece = data / "hall", data / "library", data / "object.ply"
        self.data = data
        self.environment = os.environ | {"HOCSEARCH_CACHE": str(work / "store")}
        self._done = set()
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir(parents=True)

    def measure(self, feature):
        """Cold and warm seconds, and peak megabytes; None if this interface lacks the feature."""
        if feature in ("labels", "boxes", "softgroup", "images", "retrieve", "paper"):
            self._need("library")
        if feature in ("override", "export") and self.interface != "python":
            self._need("labels")
        self._done.add(feature)
        if not (command := getattr(self, f"_{feature}")()):
            return None
        (cold, peak), (warm, _) = self._time(command), self._time(command)
        return cold, warm, peak

    def _need(self, feature):
        if feature not in self._done:
            self.measure(feature)

    def _time(self, command):
        start = time.monotonic()
        with (self.work / "log").open("w") as log:
            options = {"cwd": self.work, "env": self.environment, "stdout": log, "stderr": log}
            _, status, usage = os.wait4(subprocess.Popen(command, **options).pid, 0)
        said = (self.work / "log").read_text()
        assert status == 0 and ": 0 placed" not in said, said[-3000:]
        return time.monotonic() - start, usage.ru_maxrss / 1024

    def _choose(self, cli=None, snakemake=None, python=None):
        match self.interface:
            case "cli" if cli:
                return [*HOCSEARCH, *cli]
            case "snakemake" if snakemake:
                name, target, run = snakemake
                run = {"scan": str(self.scan), "library": str(self.library)} | run
                write_json(self.work / "config.yaml", {"runs": {name: run}})
                return [*HOCSEARCH, "workflow", f"results/{name}{target}", "--cores", "all"]
            case "python" if python:
                names = f"SCAN, MODELS = {str(self.scan)!r}, {str(self.library)!r}"
                return [sys.executable, "-c", f"import hocsearch as h; {names}; {python}"]
        return None

    def _room(self, name, objects=None, settings=None):
        objects, settings = str(objects or name), settings or {}
        options = ["--library", self.library, "--out", name, "--objects", objects]
        options += [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
        run = {"objects": objects, "settings": nested(settings.items())}
        call = f"h.fit_scan(h.load_scan(SCAN), h.open_library(MODELS), {objects!r}, {settings=})"
        call = f"assert any(item.model for item in {call}.objects)"
        return self._choose(["run", self.scan, *options], (name, ".json", run), call)

    def _help(self):
        return self._choose(["--help"], python="pass")

    def _kernels(self):
        """A first run after installation. The warm one keeps nothing but the kernels."""
        if self.interface != "cli":
            return None
        script = 'NUMBA_CACHE_DIR="$PWD/compiled" HOCSEARCH_CACHE="store-$$" "$@" --out "first-$$"'
        return ["sh", "-c", script, "-", *HOCSEARCH, "run", self.scan, "--library", self.library]

    def _library(self):
        """The CLI has no command for this alone, so it places one box."""
        options = [
            "--library",
            self.library,
            "--out",
            "library",
            "--objects",
            self.data / "box.json",
        ]
        options += ["--set", "search.seed=1"]  # so that `boxes` does not find it in the store
        target = "library", "/library/trees.json", {}
        return self._choose(["run", self.scan, *options], target, "h.open_library(MODELS)")

    def _read(self, source="auto"):
        return self._choose(
            ["check", self.scan, "--set", f"scan.source={source}"],
            (source, "/scenes/scan/scan.h5", {"settings": {"scan": {"source": source}}}),
            f"h.load_scan(SCAN, settings={{'scan.source': {source!r}}})",
        )

    def _fuse(self):
        return self._read("frames")

    def _labels(self):
        return self._room("labels")

    def _override(self):
        """Reject the first object."""
        if self.interface == "python":
            return None
        out = self.work / ("labels" if self.interface == "cli" else "results/labels/scenes/scan")
        files = out / ".hocsearch/results/run/scenes/scan" if self.interface == "cli" else out
        box = read_targets(files / "objects.h5").targets[0].box
        entry = {"center": box.center.tolist(), "size": box.size.tolist(), "reject": True}
        entry["yaw_degrees"] = np.degrees(box.yaw)
        scene = read_json(out / "alignments.json")["scene"]
        write_json(out / "overrides.json", {"format": 1, "scene": scene, "overrides": [entry]})
        return self._room("labels")

    def _export(self):
        return self.interface != "python" and self._room("labels", settings=FORMATS)

    def _boxes(self):
        return self._room("boxes", self.data / "boxes.json")

    def _softgroup(self):
        return self._room("softgroup")

    def _images(self):
        return self._room("images")

    def _retrieve(self):
        call = f"h.retrieve({str(self.piece)!r}, h.open_library(MODELS))"
        return self._choose(["retrieve", self.piece, "--library", self.library], python=call)

    def _paper(self):
        """One object, as published."""
        return self._room("paper", self.data / "box.json", {"preset": "paper"})

    def _demo(self):
        if self.interface == "snakemake":
            return [*HOCSEARCH, "workflow", "results/demo.json", "--cores", "all"]
        return self._choose(["demo"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).absolute())
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=FEATURES)
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--seed", type=int, default=2028)
    given = parser.parse_args()
    print("| Size | Interface | Feature | Cold s | Warm s | Peak MB |\n" + "| --- " * 6 + "|")
    for size in given.sizes:
        data = given.folder / f"data-{size}-{given.seed}"
        if not (data / "object.ply").exists():  # In another process: a peak passes to children.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(generate, data, size, given.seed).result()
        for interface in given.interfaces:
            user = User(interface, data, given.folder / f"{interface}-{size}")
            for feature in given.features:
                if size > 1 and feature in OF_ONE_SIZE:
                    continue
                if figures := user.measure(feature):
                    cells = "{:.2f} | {:.2f} | {:.0f}".format(*figures)
                    print(f"| {size} | {interface} | {feature} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
