"""Polycam's raw export of a LiDAR capture."""

from pathlib import Path

import numpy as np

from hocsearch.files import read_json
from hocsearch.scan.capture import Capture
from hocsearch.scan.captures.folders import numbered_shots
from hocsearch.scan.limits import reading
from hocsearch.scan.recording import Pinhole, Recording, View, rigid


def read_polycam(capture: Capture) -> Recording:
    """Poses are given in the frame of `raw.glb`, if that is there."""
    mesh_from_world = np.eye(4)
    if (info := capture.file("alignment")) and info.with_name("raw.glb").exists():
        with reading(info, "Polycam's mesh information"):
            mesh_from_world = rigid(np.reshape(read_json(info)["alignmentTransform"], (4, 4)).T)

    def read_view(path: Path) -> View:
        record = read_json(path)
        pose = rigid([record[f"t_{row}{column}"] for row, column in np.ndindex(3, 4)])
        return mesh_from_world @ pose, Pinhole(*(float(record[key]) for key in Pinhole._fields))

    return Recording(numbered_shots(capture, read_view), opengl=True)
