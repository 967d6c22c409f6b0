"""From a bare scan to placed models, with the labels hidden: what `--objects DETECTOR` achieves.

    python benchmarks/automatic.py LIBRARY DATA DETECTOR [--scenes N] [--set KEY=VALUE]...

DATA holds scans/ and full_annotations.json. An annotated object counts if a model of its category
lies within Scan2CAD's limits; "strict" holds each of the three sizes to the limit on their mean.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import hocsearch
from hocsearch.metrics.placed import Placed
from hocsearch.metrics.pose import SCAN2CAD_LIMITS, benchmark_errors, pose_errors, within
from hocsearch.pipeline.config import parse_overrides
from hocsearch.scan.annotations import read_annotations


def hits(placed, truth):
    boxes = [item.box for item in placed if item.category == truth.category]
    mean = [benchmark_errors(box, truth.box, truth.symmetry) for box in boxes]
    strict = [pose_errors(box, truth) for box in boxes]
    return [any(within(error, SCAN2CAD_LIMITS) for error in errors) for errors in (mean, strict)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("detector")
    parser.add_argument("--scenes", type=int)
    parser.add_argument("--set", action="append", default=[])
    given = parser.parse_args()
    library, changes, rows = hocsearch.open_library(given.library), parse_overrides(given.set), []
    annotations = read_annotations(given.data / "full_annotations.json")
    for name, truths in list(annotations.items())[: given.scenes]:
        start, scan = time.process_time(), hocsearch.load_scan(given.data / "scans" / name)
        found = hocsearch.fit_scan(scan, library, given.detector, settings=changes, threads=1)
        placed = [Placed(item, given.library, "auto") for item in found.objects if item.model]
        scored = [hits(placed, truth) for truth in truths]
        missed = [t.category for t, (hit, _) in zip(truths, scored, strict=True) if not hit]
        rows.append([len(truths), *np.sum(scored, axis=0), len(placed)])
        print(f"{name}: missed {missed}, {time.process_time() - start:.0f} CPU seconds", flush=True)
    objects, mean, strict, count = np.sum(rows, axis=0)
    print(f"{mean} of {objects} ({mean / objects:.1%}), {strict} strict; {count} models placed")


if __name__ == "__main__":
    main()
