"""A scan that a program hands over as arrays."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from hocsearch.errors import InputError
from hocsearch.scan.surface import Surface, color_bytes


def surface_of(
    points: ArrayLike,
    faces: ArrayLike | None,
    colors: ArrayLike | None,
    instances: ArrayLike | None,
    labels: Mapping[int, str],
) -> Surface:
    vertices = _checked("points", points, "iuf", None, 3)
    count = len(vertices)
    triangles = None if faces is None else _checked("faces", faces, "iu", None, 3)
    if triangles is not None and ((triangles < 0) | (triangles >= count)).any():
        raise InputError(f"`faces` must hold indices from 0 to {count - 1}.")
    instance = classes = None
    if instances is not None:
        instance = _checked("instances", instances, "iu", count).astype(np.int64)
        classes = np.full(count, -1)
        for number, id in enumerate(labels):
            classes[instance == id] = number
    if unknown := [id for id in labels if instance is None or id not in instance]:
        raise InputError(f"`labels` names the instance {unknown[0]!r}, which `instances` lacks.")
    return Surface(
        vertices,
        triangles,
        None if colors is None else color_bytes(_checked("colors", colors, "iuf", count, 3)),
        instance=instance,
        classes=classes if labels else None,
        class_names=list(labels.values()),
    )


def _checked(name: str, value: ArrayLike, kinds: str, rows: int | None, *rest: int) -> np.ndarray:
    array = np.asarray(value)
    if array.dtype.kind not in kinds or array.shape != (rows or array.size // 3, *rest):
        wanted = f"{'numbers' if 'f' in kinds else 'integers'} of shape {(rows or 'N', *rest)}"
        raise InputError(f"`{name}` holds {array.dtype} of shape {array.shape}. Give {wanted}.")
    return array
