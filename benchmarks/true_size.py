"""Retrieval from a catalogue at true size: python benchmarks/true_size.py GENERATED

The catalogue holds each annotated model of a generated data set in three sizes, among other
furniture. Prints how often each scale finds the right model in the right size.
"""

import argparse
import tempfile
from pathlib import Path

import harness
import numpy as np
import trimesh

from hocsearch.generate.furniture import DESIGNERS, make_piece
from hocsearch.geometry.transforms import transform, upright_from
from hocsearch.kernels.device import Cpu
from hocsearch.library.read import read_mesh
from hocsearch.scan.annotations import read_annotations
from hocsearch.search.library import Library

SIZES = {"large": 1.1, "right": 1.0, "small": 0.9}
OTHERS = 40  # of each category


def write_catalogue(folder, models, truths):
    def write(name, vertices, faces):
        (folder / name).parent.mkdir(exist_ok=True)
        trimesh.Trimesh(vertices, faces, process=False).export(folder / name)

    for category in DESIGNERS:
        for index in range(OTHERS):
            vertices, faces = make_piece(99, category, index).mesh
            write(f"{category}/{index}.glb", transform(upright_from("y").T, vertices), faces)
    for truth in truths:
        vertices, faces = read_mesh(models / truth.model)
        vertices = vertices * np.linalg.norm(truth.scan_from_model[:3, :3], axis=0)
        for size, factor in SIZES.items():
            write(name_of(truth, size), vertices * factor, faces)


def name_of(truth, size):
    height = f"{truth.box.size[2]:.3f}"
    return f"{truth.category}/{truth.model.split('/')[1]} {height} {size}.glb"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rooms", type=int, default=3)
    args = parser.parse_args()
    rooms = dict(list(read_annotations(args.data / "full_annotations.json").items())[: args.rooms])
    chosen = harness.settings()
    with tempfile.TemporaryDirectory() as scratch:
        everything = [truth for truths in rooms.values() for truth in truths]
        write_catalogue(Path(scratch), args.data / "annotated_models", everything)
        for scale in ("free", "uniform", "fixed"):
            library, rows = Library(harness.manifest_of(Path(scratch), scale), Cpu(1)), []
            for room, truths in rooms.items():
                objects = harness.labelled_objects([args.data / "scans" / room], library, chosen)
                for (scan, target), truth in zip(objects, truths, strict=False):
                    fits, _, seconds = harness.timed_fit(scan, target, library, chosen)
                    name = library.pool(target.category).names[fits.models[0]]
                    shape = truth.model.split("/")[1] in name
                    rows.append((shape, name == name_of(truth, "right"), seconds))
            shape, exact, _ = np.mean(rows, axis=0)
            print(
                f"{scale}: of {len(rows)} objects, the shape for {shape:.0%} and the size too for "
                f"{exact:.0%}; median {np.median(np.array(rows)[:, 2]):.2f} s",
                flush=True,
            )
