"""A scan's targets in one HDF5 file.

Only cameras, vertex lists, sensor depth and any silhouettes from photos are stored. Rendering the
scan again takes less time than reading it would, and leaves the views uncropped.
"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import h5py
import lz4.block
import numpy as np

from hocsearch.alignments import Alignment, parse_alignment
from hocsearch.files import atomic, check_format
from hocsearch.geometry.boxes import Box
from hocsearch.objects.types import Cameras, SceneTargets, Target

FORMAT = 2
PLAIN_FIELDS = ("id", "label", "category", "oriented", "box_is_given", "floor")
IMAGES = ("sensor", "silhouettes")


def write_targets(path: Path, scene: SceneTargets) -> None:
    with atomic(path) as partial, h5py.File(partial, "w", locking=False) as file:
        file.attrs["format"] = FORMAT
        file["scene"] = json.dumps([scene.virtual, scene.unmatched_labels, scene.notes])
        objects = file.create_group("objects")
        for index, target in enumerate(scene.targets):
            group = objects.create_group(str(index))
            if isinstance(target, Alignment):
                group["failed"] = json.dumps(asdict(target))
                continue
            cameras = target.cameras
            group["fields"] = json.dumps({name: getattr(target, name) for name in PLAIN_FIELDS})
            group.update(asdict(target.box))
            group.update(vertices=target.vertices, walls=target.walls, shape=cameras.shape)
            group["camera_from_scan"] = cameras.camera_from_scan
            group["intrinsics"] = cameras.intrinsics
            for name in IMAGES:
                if (images := getattr(cameras, name)) is not None:
                    group[name] = _packed(images)
                    group[name].attrs.update(shape=images.shape, type=images.dtype.str)


def read_targets(path: Path) -> SceneTargets:
    with h5py.File(path, "r", locking=False) as file:
        check_format(path, file.attrs["format"], FORMAT)
        objects = file["objects"]
        targets = [_read_target(objects[str(index)]) for index in range(len(objects))]
        return SceneTargets(targets, *json.loads(file["scene"][()]))


def _packed(images: np.ndarray) -> np.ndarray:
    """Low bytes, then high ones, in LZ4: as small as with HDF5's filters, and far quicker."""
    planes = images.ravel().view(np.uint8).reshape(-1, images.itemsize).T
    return np.frombuffer(lz4.block.compress(planes.tobytes()), np.uint8)


def _unpacked(packed: h5py.Dataset) -> np.ndarray:
    kind = np.dtype(packed.attrs["type"])
    planes = np.frombuffer(lz4.block.decompress(packed[()]), np.uint8).reshape(kind.itemsize, -1)
    return np.stack([*planes], axis=1).view(kind).reshape(packed.attrs["shape"])


def _read_target(group: h5py.Group) -> Target | Alignment:
    data: dict[str, Any] = {
        name: _unpacked(held) if name in IMAGES else held[()] for name, held in group.items()
    }
    if "failed" in data:
        return parse_alignment(json.loads(data["failed"]))
    height, width = data["shape"].tolist()
    return Target(
        **json.loads(data["fields"]),
        box=Box(data["center"], data["rotation"], data["size"]),
        vertices=data["vertices"],
        walls=data["walls"],
        cameras=Cameras(
            data["camera_from_scan"], data["intrinsics"], (height, width), *map(data.get, IMAGES)
        ),
    )
