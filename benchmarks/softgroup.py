"""SoftGroup's figures.

    python benchmarks/softgroup.py generated [--rooms N]   AP of the shipped model on unseen rooms
    python benchmarks/softgroup.py speed DATA [--copies N] [--shipped]

`speed` runs the authors' architecture on random weights, on copies of a real room side by side.
Random weights propose nothing useful, so its labels stand in for the point heads' outputs.
"""

import argparse
import resource
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import detection
import harness
import numpy as np

from hocsearch.generate.dataset import write_rooms
from hocsearch.generate.furniture import DESIGNERS
from hocsearch.generate.lived_in import write_lived_in_rooms
from hocsearch.generate.parts import joined
from hocsearch.metrics.instances import average_precision, match_instances
from hocsearch.scan.read import read_scan
from hocsearch.softgroup import predict
from hocsearch.softgroup.architecture import ARCHITECTURES
from hocsearch.softgroup.checkpoint import save_network
from hocsearch.softgroup.examples import example_of
from hocsearch.softgroup.grouping import propose
from hocsearch.softgroup.network import SoftGroup
from hocsearch.softgroup.segment import segment, segmentation

UNSEEN = 4242  # a seed that neither training nor tuning used


def read(path):
    return read_scan(path, harness.settings().scan)


def real_scan(data, name):
    return read(data / detection.SCANS[name] / name)


def generated(given, folder):
    common = {"rooms": given.rooms, "seed": UNSEEN, "workers": 1}
    counts = dict.fromkeys(DESIGNERS, 1000)
    write_rooms(folder / "default", counts=counts, in_library=True, unobserved=0, **common)
    write_lived_in_rooms(folder / "lived-in", **common)
    for kind in "default", "lived-in":
        records, classes = [], ARCHITECTURES["small"].things
        for scan in map(read, sorted((folder / kind / "scans").iterdir())):
            ranked = segmentation(scan, None, "cpu", 1).ranked
            records.append(match_instances(scan, ranked, classes, None))
        scores = average_precision(records)
        print(
            kind,
            {
                name: (c["instances"], round(c["ap50"], 2))
                for name, c in scores.pop("classes").items()
            },
        )
        print(kind, {name: round(score, 3) for name, score in scores.items()})


def true_outputs(scan, architecture):
    """What the point heads of a trained network would come near to."""
    example = example_of(scan, architecture, None)
    shifted = example.cloud.points + np.random.default_rng(0).normal(
        0, 0.03, (len(example.classes), 3)
    )
    for each in np.unique(example.instance)[1:]:
        own = example.instance == each
        shifted[own] += example.cloud.points[own].mean(axis=0) - example.cloud.points[own]
    return shifted, example.classes[:, None] == np.arange(len(architecture.classes))


def speed(given, folder):
    room, copies = real_scan(given.data, "scene0011_00"), np.arange(given.copies)
    pitch = np.ptp(room.mesh.vertices, axis=0) * (1, 1, 0)
    places = [room.mesh.vertices + pitch * (n // 5, n % 5, 0) for n in copies]
    ids = room.instance.max() + 1
    scan = replace(
        room,
        mesh=joined([room.mesh._replace(vertices=each) for each in places]),
        colors=np.tile(room.colors, (given.copies, 1)),
        instance=np.where(room.instance < 0, -1, room.instance + ids * copies[:, None]).ravel(),
        labels={key + ids * n: label for n in copies for key, label in room.labels.items()},
    )
    checkpoint, grouping = None, propose
    if not given.shipped:
        checkpoint, architecture = folder / "random.pt", ARCHITECTURES["scannet"]
        save_network(checkpoint, SoftGroup(architecture))
        outputs = true_outputs(scan, architecture)

        def grouping(*_):
            return propose(*outputs, architecture)

    start = time.process_time()
    with patch.object(predict, "propose", grouping):
        counts = segment(scan, checkpoint, "cpu", 1).counts
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"{len(scan.instance):,} vertices, {counts}")
    print(f"{time.process_time() - start:.1f} CPU seconds, {peak:.1f} GB at most in the process")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    figures = {each.__name__: each for each in (generated, speed)}
    parser.add_argument("figure", choices=figures)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--rooms", type=int, default=10)
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("--shipped", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        figures[given.figure](given, Path(folder))


if __name__ == "__main__":
    main()
