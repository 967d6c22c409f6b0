"""Merging the points that share a cube of a grid."""

import numpy as np

CUBES = 2**21  # along each axis, so that three indices fit one integer; the grid then repeats


def cubes_of(
    points: np.ndarray,  # (N, 3)
    side: float,
    corner: np.ndarray,  # (3,) of any one cube
) -> tuple[np.ndarray, np.ndarray]:  # each point's cube, numbered from 0; each cube's first point
    key = np.zeros(len(points), np.int64)
    for axis, start in zip(points.T, corner, strict=True):
        key = key * CUBES + np.floor((axis - start) / side).astype(np.int64) % CUBES
    _, first, cube = np.unique(key, return_index=True, return_inverse=True)
    return cube, first


def means(group: np.ndarray, values: np.ndarray) -> np.ndarray:  # (N,), (N, D) -> (groups, D)
    sums = np.column_stack([np.bincount(group, column) for column in values.T])
    return sums / np.bincount(group)[:, None]


def members(group: np.ndarray, count: int) -> list[np.ndarray]:  # (N,) -1 = none
    """The ascending indices of each of `count` groups."""
    held = np.flatnonzero(group >= 0)
    ends = np.cumsum(np.bincount(group[held], minlength=count))
    return np.split(held[np.argsort(group[held], kind="stable")], ends)[:-1]
