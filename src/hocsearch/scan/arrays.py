"""A point cloud stored as one NumPy file per property, with one row per point."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hocsearch.errors import InputError
from hocsearch.scan.classes import SCANNET20, SCANNET200
from hocsearch.scan.limits import check_limit, reading
from hocsearch.scan.surface import Surface, check_length, color_bytes

VECTORS = ("coord", "color", "normal")
CLASS_LISTS = {"segment20": SCANNET20, "segment200": SCANNET200}  # The finer one comes last.


def read_arrays(parts: dict[str, Path]) -> Surface:
    arrays = {name: _load(path, name in VECTORS) for name, path in parts.items()}
    count = len(arrays["coord"])
    for name, array in arrays.items():
        check_length(parts[name], len(array), count)
    surface = Surface(
        arrays["coord"],
        colors=color_bytes(arrays["color"]) if "color" in arrays else None,
        normals=arrays.get("normal"),
        instance=arrays.get("instance"),
    )
    classes = np.full(count, -1, np.int32)
    class_names: list[str] = []
    for name, names in CLASS_LISTS.items():
        if (index := arrays.get(name)) is not None:
            if index.max(initial=0) >= len(names):
                raise InputError(
                    f"{parts[name]} reaches {index.max()}, but it indexes {len(names)} classes. "
                    "Count them from 0, with -1 for unlabelled points."
                )
            classes[index >= 0] = index[index >= 0] + len(class_names)
            class_names += names
    return replace(surface, classes=classes, class_names=class_names) if class_names else surface


def map_array(path: Path) -> np.ndarray:
    """Mapping runs no pickle, and allocates nothing on the word of a damaged header."""
    with reading(path, "a NumPy array of plain values"):
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))


def _load(path: Path, vectors: bool) -> np.ndarray:  # (N, 3) numbers, or (N,) integers
    array = map_array(path)
    if array.ndim and array.dtype.kind in "iuf":
        check_limit(path, len(array), "points")
        if vectors and array.shape[1:] == (3,):
            return array
        if not vectors and array.shape[1:] in ((), (1,)):
            return np.nan_to_num(array.ravel(), nan=-1).astype(np.int64, copy=False)
    raise InputError(
        f"{path} holds {array.dtype} of shape {array.shape}. "
        f"Save it as numbers of shape {'(N, 3)' if vectors else '(N,)'}."
    )
