"""How much furniture a detector finds in five real scans whose labels are hidden from it.

    python benchmarks/detection.py DATA [--detector MODULE:FUNCTION] [--verify LIBRARY]

FUNCTION takes a scan and returns its `Detections`. The default is the 2D route, asked for all of
ShapeNet's categories. --colorless hides the colours too.
--verify corrects the detections by fitting.
Chairs, tables, sofas and beds are counted, and a desk counts as a table. A hit needs the right
class as the first label, and an axis-aligned box IoU of 0.25. Each object is hit once, so a
duplicate is false, and so is a stool that is called a chair.
"""

import argparse
import pkgutil
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import harness
import numpy as np

from hocsearch.detect.distinct import pooled
from hocsearch.geometry.boxes import Box
from hocsearch.geometry.transforms import transform
from hocsearch.library.categories import SYNSETS
from hocsearch.scan.annotations import read_annotations
from hocsearch.scan.labels import category_of, read_mapping
from hocsearch.scan.read import read_scan
from hocsearch.scene.evidence import Context
from hocsearch.verify.correct import correct
from hocsearch.verify.trials import Bench

SCANS = {
    "scene0000_00": "scannet-scene0000_00/scans",
    "scene0011_00": "scannet-val-points",
    "scene0025_00": "scannet-val-points",
    "scene0046_02": "scannet-val-points",
    "scene0470_00": "scan2cad-sample/scans",
}
CLASSES = ("chair", "table", "sofa", "bed")
OTHERS = ("stool", "ottoman", "toilet")  # which the mapping would otherwise count as chairs
MAPPING = read_mapping(None)
LEAST_IOU = 0.25


class Score(NamedTuple):
    objects: int
    detections: int
    hits: int

    def __str__(self):
        false = self.detections - self.hits
        return (
            f"found {self.hits} of {self.objects} ({self.hits / max(self.objects, 1):.0%}), "
            f"{false} of {self.detections} false ({false / max(self.detections, 1):.0%})"
        )


def class_of(label):
    name = category_of(label, CLASSES + OTHERS, MAPPING)
    return name if name in CLASSES else None


def counted(labelled_points):
    """(class, box) of those among (label, points) that are of a counted class."""
    return [(c, Box.around(points)) for label, points in labelled_points if (c := class_of(label))]


def truth_of(scan, data):
    """From Scan2CAD's annotation where there is one, since that scan's labels have no instances."""
    annotations = read_annotations(data / "scan2cad-sample" / "full_annotations.json")
    if scan.name in annotations:
        move = np.linalg.inv(scan.file_from_scan)
        return counted((a.category, transform(move, a.box.corners)) for a in annotations[scan.name])
    vertices = scan.mesh.vertices
    return counted((label, vertices[scan.instance == n]) for n, label in scan.labels.items())


def box_iou(a, b):
    reach = (a.size + b.size) / 2 - np.abs(a.center - b.center)
    shared = np.clip(reach, 0, np.minimum(a.size, b.size)).prod()
    return shared / (a.size.prod() + b.size.prod() - shared)


def score(scan, truth, detections):
    """The most confident detection chooses its object first."""
    named = [item for item in detections.found if item.labels]
    found = counted((item.labels[0], scan.mesh.vertices[item.vertices]) for item in named)
    left = list(truth)
    for name, box in found:
        overlaps = [box_iou(box, other) * (name == wanted) for wanted, other in left]
        if max(overlaps, default=0) >= LEAST_IOU:
            del left[np.argmax(overlaps)]
    return Score(len(truth), len(found), len(truth) - len(left))


def without_labels(scan):
    return replace(scan, instance=np.full_like(scan.instance, -1), labels={})


def measure(detector, scans, data):
    """Print the score of `detector`, a function from Scan to Detections, and return the total."""
    scores = []
    for scan in scans:
        start = time.process_time()
        detections = detector(without_labels(scan))
        seconds = time.process_time() - start
        scores.append(score(scan, truth_of(scan, data), detections))
        print(f"{scan.name}: {scores[-1]}, {seconds:.0f} CPU seconds", flush=True)
    total = Score(*np.sum(scores, axis=0).tolist())
    print(f"{detections.source}: {total}")
    return total


def in_images(scan):
    from hocsearch.detect.images import detect_in_images
    from hocsearch.detect.owl import EXAMPLE
    from hocsearch.detect.room import prepare_room

    return detect_in_images(prepare_room(scan), None, list(SYNSETS.values()), EXAMPLE, "cpu", 1)


def by_softgroup(scan):
    from hocsearch.softgroup.segment import segment

    return segment(scan, None, "cpu", 1)


def by_both(scan):
    return pooled(in_images(scan), by_softgroup(scan))


def verified(detector, library, scan):
    chosen = harness.settings()
    context = Context(library, scan, chosen.search, chosen.refine, None)
    return correct(Bench(context, None, MAPPING), detector(scan), 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--detector", type=pkgutil.resolve_name, default=in_images)
    parser.add_argument("--colorless", action="store_true")
    parser.add_argument("--scans", nargs="+", choices=SCANS, default=SCANS)
    parser.add_argument("--verify", type=Path)
    given = parser.parse_args()
    if given.verify:
        given.detector = partial(verified, given.detector, harness.open_library(given.verify))
    scans = (
        read_scan(given.data / SCANS[name] / name, harness.settings().scan) for name in given.scans
    )
    if given.colorless:
        scans = (replace(scan, colors=None) for scan in scans)
    measure(given.detector, scans, given.data)


if __name__ == "__main__":
    main()
