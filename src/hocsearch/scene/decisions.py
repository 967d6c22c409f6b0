"""Placing the model that a user chose."""

import numpy as np

from hocsearch.errors import InputError
from hocsearch.geometry.boxes import Box
from hocsearch.scene.evidence import Placement
from hocsearch.search.library import Library

SKEW = 0.03  # largest cosine between two axes of a matrix, which may be typed with two decimals


def category_holding(library: Library, model: str, id: str) -> str:
    pool = library.pool(None)
    if model not in pool.names:
        raise InputError(
            f"The override for object {id} asks for the model {model!r}, which is not in "
            f"{library.folder}. Choose another model, or remove that override."
        )
    return pool.categories[pool.names.index(model)]


def without_shear(placed: Placement, id: str) -> Placement:
    """Right angles are those of the model's own axes, which need not be its file's."""
    with np.errstate(all="ignore"):
        box = Box.from_matrix(placed.pose)
    axes = box.rotation
    if not (np.abs(axes.T @ axes - np.eye(3)).max() < SKEW and np.linalg.det(axes) > 0):
        raise InputError(
            f"The override for object {id} shears, flattens or mirrors its model. "
            "Give a scan_from_model that only scales it along its own axes, turns and moves it."
        )
    left, _, right = np.linalg.svd(axes)
    return placed._replace(pose=Box(box.center, left @ right, box.size).matrix)
