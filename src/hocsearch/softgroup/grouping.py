"""Soft grouping: from the point heads' outputs to proposals."""

from itertools import product

import numpy as np

from hocsearch.kernels.jit import kernel, shared
from hocsearch.softgroup.architecture import Architecture
from hocsearch.softgroup.cloud import nearest

LEAST_SCORE = 0.2  # for a point to be grouped with a class
LEAST_SHARE = 0.05  # of its class's mean size, for a group to be proposed
LEAST_CORE = 0.08  # the same, for a core of sure points to get a proposal of its own
REACH = 2  # cells, whose diagonal is the radius


@shared
def _root(parent: np.ndarray, cell: int) -> int:
    while parent[cell] != cell:
        parent[cell] = parent[parent[cell]]
        cell = parent[cell]
    return cell


@shared
def _touch(first: np.ndarray, second: np.ndarray, radius: float) -> bool:
    for i in range(len(first)):
        for j in range(len(second)):
            x, y, z = (
                first[i, 0] - second[j, 0],
                first[i, 1] - second[j, 1],
                first[i, 2] - second[j, 2],
            )
            if x * x + y * y + z * z < radius * radius:
                return True
    return False


@kernel
def _join(
    points: np.ndarray,  # (N, 3) sorted by cell
    starts: np.ndarray,  # (cells + 1,)
    pairs: np.ndarray,  # (M, 2) cells
    radius: float,
    parent: np.ndarray,  # (cells,) a union-find forest, which is left flat
) -> None:
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        root_a, root_b = _root(parent, a), _root(parent, b)
        if root_a != root_b and _touch(
            points[starts[a] : starts[a + 1]], points[starts[b] : starts[b + 1]], radius
        ):
            parent[root_a] = root_b
    for cell in range(len(parent)):
        parent[cell] = _root(parent, cell)


def components(points: np.ndarray, radius: float) -> np.ndarray:  # (N, 3) -> (N,) labels
    """The exact connected components of points less than `radius` apart.

    Shifted points pile up by the thousand, so listing neighbours would be quadratic. All the points
    of a cell are linked, and two cells are joined by the first close pair that is found.
    """
    points = points.astype(np.float64)
    cells = ((points - points.min(axis=0)) * 3**0.5 / radius).astype(np.int64)
    _, length, height = cells.max(axis=0) + REACH + 1
    strides = np.array([length * height, height, 1])
    keys, cell, counts = np.unique(cells @ strides, return_inverse=True, return_counts=True)
    points, starts = points[np.argsort(cell)], np.append(0, counts.cumsum())
    parent = np.arange(len(keys))
    offsets = [each for each in product(range(-REACH, REACH + 1), repeat=3) if each < (0, 0, 0)]
    for step in np.array(sorted(offsets, key=np.linalg.norm)) @ strides:
        found = np.searchsorted(keys, keys + step).clip(max=len(keys) - 1)
        here = np.flatnonzero(keys[found] == keys + step)
        _join(points, starts, np.column_stack([here, found[here]]), radius, parent)
    return parent[cell]


def propose(
    shifted: np.ndarray,  # (N, 3) points plus their offsets
    scores: np.ndarray,  # (N, classes) probabilities
    architecture: Architecture,
    core_score: float = 1.0,  # above which a point is sure; the authors have no such step
) -> list[np.ndarray]:  # the sorted points of each proposal
    proposals = []
    for column, mean in enumerate(architecture.things.values(), len(architecture.stuff)):
        members = np.flatnonzero(scores[:, column] > LEAST_SCORE)
        if len(members) >= architecture.least_points:
            label = components(shifted[members], architecture.radius)
            large = np.flatnonzero(np.bincount(label) >= LEAST_SHARE * mean)
            for group in (members[label == each] for each in large):
                sure = group[scores[group, column] > core_score]
                parts = _by_cores(shifted, group, sure, architecture.radius, LEAST_CORE * mean)
                proposals += [group, *parts]
    return proposals


def _by_cores(
    shifted: np.ndarray, group: np.ndarray, sure: np.ndarray, radius: float, least: float
) -> list[np.ndarray]:
    """The group's parts, if its sure points fall into several large cores.

    Doubtful points under a table chain the chairs round it together, but their backs stay apart.
    """
    if len(sure) < 2 * least:
        return []
    core = components(shifted[sure], radius)
    large = np.bincount(core) >= least
    if large.sum() < 2:
        return []
    owner = core[large[core]][nearest(shifted[sure[large[core]]], shifted[group])]
    return [group[owner == each] for each in np.flatnonzero(large)]
