"""The TUM RGB-D benchmark, whose depth, colour and poses each keep their own times."""

import re
from pathlib import Path

import numpy as np

from hocsearch.scan.capture import Capture
from hocsearch.scan.captures.folders import PRIMESENSE, read_camera
from hocsearch.scan.captures.tables import as_table, nearest, read_rows
from hocsearch.scan.images import depth_file, photo_file
from hocsearch.scan.recording import NO_POSE, Pinhole, Recording, Shot, quaternion_poses

DEPTH_SCALE = 5000.0
SAME_TIME = 0.02  # seconds
CAMERAS = {  # by the digit after "freiburg" in a sequence's name
    "1": Pinhole(517.3, 516.5, 318.6, 255.3, 640, 480),
    "2": Pinhole(520.9, 521.0, 325.1, 249.7, 640, 480),
    "3": Pinhole(535.4, 539.2, 320.1, 247.6, 640, 480),
}


def read_tum(capture: Capture) -> Recording:
    (path,) = capture.files("poses")
    table = as_table(path, read_rows(path), 8)  # time, x, y, z, qx, qy, qz, qw
    poses = quaternion_poses(table[:, 4:], table[:, 1:4])
    times, depths = _listed(capture, "depth list")
    photo_times, photos = _listed(capture, "photo list")
    camera, notes = _camera(capture)
    shots = [
        Shot(
            depth.stem,
            NO_POSE if pose is None else poses[pose],
            camera,
            depth_file(depth),
            None if photo is None else photo_file(photos[photo]),
        )
        for depth, pose, photo in zip(
            depths,
            nearest(table[:, 0], times, SAME_TIME),
            nearest(photo_times, times, SAME_TIME),
            strict=True,
        )
    ]
    return Recording(shots, depth_scale=DEPTH_SCALE, notes=notes)


def _listed(capture: Capture, role: str) -> tuple[np.ndarray, list[Path]]:
    if (path := capture.file(role)) is None:
        return np.empty(0), []
    rows = read_rows(path)
    return as_table(path, rows, 1)[:, 0], [capture.source / row[-1] for row in rows]


def _camera(capture: Capture) -> tuple[Pinhole, tuple[str, ...]]:
    if path := capture.file("intrinsics"):
        return read_camera(path), ()
    heading = capture.files("poses")[0].read_bytes()[:300].decode(errors="replace")
    if found := re.search(r"(?:freiburg|fr)([123])", f"{capture.source.name} {heading}"):
        return CAMERAS[found[1]], ()
    return PRIMESENSE, ("There is no intrinsics.txt, so a Kinect's usual ones were used.",)
