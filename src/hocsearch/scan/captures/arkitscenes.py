"""The low-resolution frames of ARKitScenes, in its 3dod or its raw download."""

from pathlib import Path

import numpy as np

from hocsearch.scan.capture import Capture
from hocsearch.scan.captures.tables import as_table, nearest, read_rows
from hocsearch.scan.images import confidence_file, depth_file, photo_file
from hocsearch.scan.limits import reading
from hocsearch.scan.recording import NO_CAMERA, Pinhole, Recording, Shot, quaternion_poses

SAME_TIME = 0.005  # seconds


def read_arkitscenes(capture: Capture) -> Recording:
    (path,) = capture.files("poses")
    table = as_table(path, read_rows(path), 7)  # time, rotation vector, translation
    with np.errstate(all="ignore"):
        half = np.linalg.norm(table[:, 1:4], axis=1, keepdims=True) / 2
        quaternions = np.hstack([table[:, 1:4] * np.sinc(half / np.pi) / 2, np.cos(half)])
    roles = "intrinsics", "depth", "photos", "confidence"
    shots = [
        Shot(
            f"{time:.3f}",
            pose,
            _read_camera(camera),
            depth_file(depth),
            photo_file(photo),
            confidence_file(confidence),
        )
        for time, pose, camera, depth, photo, confidence in zip(
            table[:, 0],
            quaternion_poses(quaternions, table[:, 4:]),
            *(_taken_at(capture.files(role), table[:, 0]) for role in roles),
            strict=True,
        )
    ]
    return Recording(shots, inverted=True)


def _taken_at(files: list[Path], times: np.ndarray) -> list[Path | None]:
    own = []
    for file in files:
        with reading(file, "a frame named VIDEO_TIME"):
            own.append(float(file.stem.rpartition("_")[2]))
    return [None if n is None else files[n] for n in nearest(np.array(own), times, SAME_TIME)]


def _read_camera(path: Path | None) -> Pinhole:
    if path is None or not (rows := read_rows(path)):
        return NO_CAMERA
    width, height, fx, fy, cx, cy = as_table(path, rows, 6)[0].tolist()
    return Pinhole(fx, fy, cx, cy, width, height)
