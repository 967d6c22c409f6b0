"""Polycam's raw export of a LiDAR capture."""

from contextlib import suppress

import numpy as np

from hocsearch.errors import InputError
from hocsearch.files import read_json
from hocsearch.scan.capture import Capture
from hocsearch.scan.images import confidence_file, depth_file, photo_file
from hocsearch.scan.limits import reading
from hocsearch.scan.recording import Pinhole, Recording, Shot, rigid


def read_polycam(capture: Capture) -> Recording:
    """Poses are given in the frame of `raw.glb`, if that is there."""
    mesh_from_world = np.eye(4)
    if (info := capture.file("alignment")) and info.with_name("raw.glb").exists():
        with reading(info, "Polycam's mesh information"):
            mesh_from_world = rigid(np.reshape(read_json(info)["alignmentTransform"], (4, 4)).T)
    depths, photos, confidences = map(capture.numbered, ("depth", "photos", "confidence"))
    shots = []
    for name, path in capture.numbered("poses").items():
        shot = Shot(name)
        with suppress(InputError), reading(path, "a camera"):
            record = read_json(path)
            pose = rigid([record[f"t_{row}{column}"] for row, column in np.ndindex(3, 4)])
            shot = Shot(
                name,
                mesh_from_world @ pose,
                Pinhole(*(float(record[key]) for key in Pinhole._fields)),
                depth_file(depths.get(name)),
                photo_file(photos.get(name)),
                confidence_file(confidences.get(name)),
            )
        shots.append(shot)
    return Recording(shots, opengl=True)
