"""Whether silhouettes from photos help to fit objects of which the scan lacks a part.

    python benchmarks/silhouettes.py LIBRARY DATA [--rooms N] [--views N] [--lost SHARE]

DATA holds scans/ with photos, and full_annotations.json. The top SHARE of each annotated chair's
height is cut out of the mesh and blanked in the depth frames, as if it were black or shiny.
"""

import argparse
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
from alignment import scored
from harness import open_library, open_scan, settings, targets_of

from hocsearch.detect.masks import with_silhouettes
from hocsearch.detect.sam import EXAMPLE
from hocsearch.objects.requests import from_labels
from hocsearch.objects.types import SceneTargets, Target
from hocsearch.scan.annotations import read_annotations


def damaged(scan, frames, truths, share):
    def lost(points):
        return np.any(
            [
                t.box.contains(points, 0.04)
                & (t.box.local(points)[..., 2] > t.box.size[2] * (0.5 - share))
                for t in truths
            ],
            axis=0,
        )

    def read_depth(frame):
        depth, pose = frames.read_depth(frame), frames.scan_from_camera[frame]
        (fx, fy, cx, cy), (y, x) = frames.intrinsics[frame], np.indices(depth.shape)
        local = np.stack([(x - cx) / fx * depth, (y - cy) / fy * depth, depth], axis=-1)
        return depth * ~lost(local @ pose[:3, :3].T + pose[:3, 3])

    gone = lost(scan.mesh.vertices)
    mesh = scan.mesh._replace(faces=scan.mesh.faces[~gone[scan.mesh.faces].any(axis=1)])
    scan = replace(scan, mesh=mesh, instance=np.where(gone, -1, scan.instance))
    return scan, replace(frames, read_depth=cache(read_depth))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rooms", type=int, default=2)
    parser.add_argument("--views", type=int, default=5)
    parser.add_argument("--lost", type=float, default=0.3)
    given = parser.parse_args()
    library, chosen, rows = open_library(given.library), settings(), []
    rooms = read_annotations(given.data / "full_annotations.json")
    for name, truths in islice(rooms.items(), given.rooms):
        scan, frames = open_scan(given.data / "scans" / name, np.eye(4))
        chairs = [truth for truth in truths if truth.category == "chair"]
        if given.lost and chairs:
            scan, frames = damaged(scan, frames, chairs, given.lost)
        targets = targets_of(scan, frames, from_labels(scan), library, chosen)
        plain = [t for t in targets if isinstance(t, Target) and t.category == "chair"]
        scene = SceneTargets(plain, False)
        outlined = with_silhouettes(scan, frames, scene, given.views, EXAMPLE, "cpu", 1)
        for pair in zip(plain, outlined.targets, strict=True):
            truth = min(chairs, key=lambda t: np.linalg.norm(t.box.center - pair[0].box.center))
            rows.append([scored(scan, target, truth, library, chosen)[0] for target in pair])
        print(name, *outlined.notes, flush=True)
    before, after = np.sum(rows, axis=0)
    print(f"Of {len(rows)} chairs, within the limits: {before} without silhouettes, {after} with")


if __name__ == "__main__":
    main()
