"""Nearest neighbours among points."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.spatial import KDTree


def neighbours(points: np.ndarray) -> "KDTree":
    """On surfaces, this plain tree answers up to twice as fast as SciPy's default one."""
    from scipy.spatial import KDTree  # not needed when everything is in the store

    return KDTree(points, balanced_tree=False, compact_nodes=False)
