"""How much furniture a detector finds in five real scans whose labels are hidden from it.

    python benchmarks/detection.py DATA DETECTOR... [--verify LIBRARY] [--colorless]

The 2D route is asked for all of ShapeNet's categories. --verify scores the detections a second
time, corrected by fitting. --colorless hides the colours too.
Chairs, tables, sofas and beds are counted, and a desk counts as a table. A hit needs the right
class as the first label, and an axis-aligned box IoU of 0.25. Each object is hit once, so a
duplicate is false, and so is a stool that is called a chair.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import harness
import numpy as np

from hocsearch.geometry.boxes import Box
from hocsearch.geometry.transforms import transform
from hocsearch.library.categories import SYNSETS
from hocsearch.pipeline.detectors import DetectorRun
from hocsearch.pipeline.sources import DETECTORS, weights_of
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


def detected(scan, source, library):
    """Its detections by name: as found, and verified if there is a library."""
    chosen = harness.settings()
    weights, names = weights_of(source, chosen.detect), list(SYNSETS.values())
    found = DetectorRun(source, weights, scan, None, names, "cpu", 1).detections()
    yield source, found
    if library:
        context = Context(library, scan, chosen.search, chosen.refine, None)
        yield f"{source}, verified", correct(Bench(context, None, MAPPING), found, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("detectors", nargs="+", choices=DETECTORS)
    parser.add_argument("--colorless", action="store_true")
    parser.add_argument("--scans", nargs="+", choices=SCANS, default=SCANS)
    parser.add_argument("--verify", type=lambda text: harness.open_library(Path(text)))
    given, scores = parser.parse_args(), defaultdict(list)
    for name in given.scans:
        scan = read_scan(given.data / SCANS[name] / name, harness.settings().scan)
        bare = replace(scan, instance=np.full_like(scan.instance, -1), labels={})
        bare = replace(bare, colors=None) if given.colorless else bare
        for source in given.detectors:
            for title, found in detected(bare, source, given.verify):
                scores[title].append(score(scan, truth_of(scan, given.data), found))
                print(f"{name}, {title}: {scores[title][-1]}", flush=True)
    for title, rows in scores.items():
        print(f"{title}: {Score(*np.sum(rows, axis=0).tolist())}")


if __name__ == "__main__":
    main()
