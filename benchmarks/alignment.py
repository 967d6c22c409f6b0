"""How many annotated objects end within the Scan2CAD limits, starting from rough boxes.

    python benchmarks/alignment.py LIBRARY DATA [--off 0.15] [--repeats N] [--set KEY=VALUE]...

DATA holds scans/ and full_annotations.json. Each object is given as the axis-aligned bound of its
annotated box, with no yaw. With --off, each size is wrong by up to that share and the centre by up
to half of it. Repeats after the first turn the scan about the vertical and move it.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import open_library, open_scan, settings, targets_of, timed_fit, turn

from hocsearch.geometry.boxes import Box
from hocsearch.metrics.pose import SCAN2CAD_LIMITS, benchmark_errors, pose_errors, within
from hocsearch.objects.types import Request, Target
from hocsearch.scan.annotations import read_annotations


def rough(box, off, rng):
    bound = Box.around(box.corners)
    shift, stretch = rng.uniform(-off, off, (2, 3)) * bound.size
    return replace(bound, center=bound.center + shift / 2, size=bound.size + stretch)


def scored(scan, target, truth, library, chosen):
    """Whether each axis's size is within the limits, whether their mean is, and the seconds."""
    if not isinstance(target, Target):
        return False, False, np.nan
    fits, _, seconds = timed_fit(scan, target, library, chosen)
    box = Box.from_matrix(fits.poses[0])
    errors = pose_errors(box, truth), benchmark_errors(box, truth.box, truth.symmetry)
    return *(within(error, SCAN2CAD_LIMITS) for error in errors), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--off", type=float, default=0.0)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--set", action="append", default=[])
    given = parser.parse_args()
    library, chosen = open_library(given.library), settings(*given.set)
    rng, rows = np.random.default_rng(0), []
    for name, annotations in read_annotations(given.data / "full_annotations.json").items():
        for move in map(turn, range(given.repeats)):
            scan, frames = open_scan(given.data / "scans" / name, move)
            truths = [replace(a, box=Box.from_matrix(move @ a.box.matrix)) for a in annotations]
            asked = [Request("", t.category, rough(t.box, given.off, rng)) for t in truths]
            pairs = zip(targets_of(scan, frames, asked, library, chosen), truths, strict=True)
            scene = [scored(scan, *pair, library, chosen) for pair in pairs]
            strict, mean, _ = np.sum(scene, axis=0)
            print(f"{name}: of {len(scene)}, {strict:.0f} by each axis, {mean:.0f} by mean scale")
            rows += scene
    strict, mean, seconds = np.nanmean(rows, axis=0)
    print(f"{len(rows)} objects: {strict:.1%} by each axis, {mean:.1%} by mean scale")
    print(f"{seconds:.2f} CPU seconds an object")


if __name__ == "__main__":
    main()
