"""Open3D's and Redwood's trajectories, whose nth pose belongs to the nth depth map."""

from pathlib import Path

import numpy as np

from hocsearch.errors import InputError
from hocsearch.files import read_json
from hocsearch.scan.capture import Capture
from hocsearch.scan.captures.folders import PRIMESENSE, read_camera
from hocsearch.scan.images import depth_file, photo_file
from hocsearch.scan.limits import reading
from hocsearch.scan.recording import Pinhole, Recording, Shot, numbers_in, pinhole, read_text, rigid

LOG_ENTRY = 3 + 16  # three integers and a matrix


def read_redwood(capture: Capture) -> Recording:
    path = capture.file("poses") or capture.source
    notes: tuple[str, ...] = ()
    with reading(path, "a trajectory"):
        if path.suffix == ".json":
            views = [
                (rigid(np.reshape(entry["extrinsic"], (4, 4)).T), _camera(entry["intrinsic"]))
                for entry in read_json(path)["parameters"]
            ]
        else:
            camera = _read_intrinsics(file) if (file := capture.file("intrinsics")) else PRIMESENSE
            notes = () if file else ("There is no intrinsic.json, so Open3D's default was used.",)
            entries = numbers_in(read_text(path)).reshape(-1, LOG_ENTRY)
            views = [(rigid(entry[3:]), camera) for entry in entries]
    depths, photos = capture.files("depth"), capture.files("photos")
    if len(depths) != len(views):
        raise InputError(
            f"{path} has {len(views)} poses for {len(depths)} depth maps, so they cannot be "
            "paired. Restore what is missing."
        )
    paired = len(photos) == len(depths)
    shots = [
        Shot(depth.stem, *views[n], depth_file(depth), photo_file(photos[n]) if paired else None)
        for n, depth in enumerate(depths)
    ]
    return Recording(shots, inverted=path.suffix == ".json", notes=notes)


def _read_intrinsics(path: Path) -> Pinhole:
    with reading(path, "Open3D's intrinsics"):
        return _camera(read_json(path)) if path.suffix == ".json" else read_camera(path)


def _camera(entry: dict) -> Pinhole:
    return pinhole(np.reshape(entry["intrinsic_matrix"], (3, 3)).T, entry["width"], entry["height"])
