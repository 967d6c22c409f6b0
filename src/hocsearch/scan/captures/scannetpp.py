"""The iPhone frames of ScanNet++, with poses in the frame of its laser mesh."""

import re
from pathlib import Path

from hocsearch.files import read_json
from hocsearch.scan.capture import Capture
from hocsearch.scan.captures.depth_bin import depth_stream
from hocsearch.scan.captures.tables import as_table, read_rows
from hocsearch.scan.images import depth_file, photo_file
from hocsearch.scan.limits import reading
from hocsearch.scan.recording import (
    Pinhole,
    Recording,
    Shot,
    View,
    pinhole,
    quaternion_poses,
    rigid,
)
from hocsearch.scan.video import Video

ONE_FOCAL = ("SIMPLE_PINHOLE", "SIMPLE_RADIAL", "RADIAL")  # COLMAP's models


def read_scannetpp(capture: Capture) -> Recording:
    (path,) = capture.files("poses")
    with reading(path, "ScanNet++ poses"):
        views = _aligned(path) if path.suffix == ".json" else _colmap(path)
    depths, photos = map(capture.numbered, ("depth", "photos"))
    first = next(iter(depths.values()))
    stream = depth_stream(first) if first.suffix == ".bin" else []
    video = Video(film) if not photos and (film := capture.file("video")) else None
    shots = [
        Shot(
            str(n),
            *views[n],
            stream[n] if n < len(stream) else depth_file(depths.get(str(n))),
            video.photo(n) if video else photo_file(photos.get(str(n))),
        )
        for n in sorted(views)
    ]
    return Recording(shots, inverted=path.suffix != ".json", calibrated_on_photos=True)


def _number(name: str) -> int:
    return int(re.findall(r"\d+", name)[-1])


def _aligned(path: Path) -> dict[int, View]:
    return {
        _number(name): (rigid(record["aligned_pose"]), pinhole(record["intrinsic"]))
        for name, record in read_json(path).items()
    }


def _colmap(path: Path) -> dict[int, View]:
    cameras = {}
    with reading(listed := path.with_name("cameras.txt"), "COLMAP's cameras"):
        for number, model, width, height, *rest in read_rows(listed):
            fx, fy, cx, cy = map(float, [rest[0], *rest[:3]] if model in ONE_FOCAL else rest[:4])
            cameras[number] = Pinhole(fx, fy, cx, cy, float(width), float(height)).from_corner()
    rows = [row for row in read_rows(path) if len(row) == 10]  # The others list points in threes.
    table = as_table(path, rows, 8)  # id, qw, qx, qy, qz, x, y, z
    poses = quaternion_poses(table[:, [2, 3, 4, 1]], table[:, 5:])
    return {_number(row[9]): (pose, cameras[row[8]]) for row, pose in zip(rows, poses, strict=True)}
