"""Labelled instances from per-vertex classes, instance ids or both."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from hocsearch.geometry.mesh import Mesh, face_areas
from hocsearch.scan.types import UNLABELLED

CRUMB_AREA = 0.05  # square metres; a smaller patch of one class is not an object
# Scans miss thin parts, such as the column between a chair's seat and its base.
STACK_GAP = 0.3  # metres; the most height that can be missing between two patches of one object
STACK_MARGIN = 0.1  # metres; how far a footprint extends beyond its vertices


def split_classes(mesh: Mesh, classes: np.ndarray) -> np.ndarray:  # (N,) instance; -1 = none
    """One instance for each connected patch of one class, with the patches stacked on it."""
    patch = _patches(mesh, classes)
    members = [np.flatnonzero(patch == number) for number in range(patch.max() + 1)]
    instance = np.full(len(classes), -1)
    mains: list[np.ndarray] = []  # the vertices of each instance's largest patch
    for part in sorted(members, key=len, reverse=True):
        for number, main in enumerate(mains):
            if classes[main[0]] == classes[part[0]] and _stacked(mesh, part, main):
                instance[part] = number
                break
        else:
            instance[part] = len(mains)
            mains.append(part)
    return instance


def _stacked(mesh: Mesh, part: np.ndarray, main: np.ndarray) -> bool:
    """Whether most of the vertices `part` lie just above or below the vertices `main`."""
    a, b = mesh.vertices[part], mesh.vertices[main]
    if np.maximum(a.min(axis=0) - b.max(axis=0), b.min(axis=0) - a.max(axis=0)).max() > STACK_GAP:
        return False
    return bool(np.median(cKDTree(b[:, :2]).query(a[:, :2])[0]) < STACK_MARGIN)


def _patches(mesh: Mesh, classes: np.ndarray) -> np.ndarray:  # (N,) -1 = unlabelled or a crumb
    """Number the connected patches of one class. Vertices that coincide are connected."""
    count = len(classes)
    order = np.lexsort((classes, *mesh.vertices.T))
    twins = np.column_stack([order[:-1], order[1:]])
    twins = twins[~np.diff(mesh.vertices[order], axis=0).any(axis=1)]
    edges = np.vstack([mesh.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), twins])
    edges = edges[classes[edges[:, 0]] == classes[edges[:, 1]]]
    graph = coo_array((np.ones(len(edges), bool), tuple(edges.T)), shape=(count, count))
    patches, patch = connected_components(graph, directed=False)
    corner_area = np.repeat(face_areas(mesh) / 3, 3)
    kept = np.bincount(patch[mesh.faces].ravel(), corner_area, patches) >= CRUMB_AREA
    kept[patch[classes < 0]] = False
    return np.where(kept, np.cumsum(kept) - 1, -1)[patch]


def name_instances(
    instance: np.ndarray,  # (N,) negative = none
    classes: np.ndarray | None,  # (N,) index into `names`; negative = none
    names: Sequence[str],
) -> dict[int, str]:
    """Call each instance by the commonest class among its labelled vertices."""
    labels = dict.fromkeys(np.unique(instance[instance >= 0]).tolist(), UNLABELLED)
    if classes is not None:
        voters = (instance >= 0) & (classes >= 0)
        pairs, votes = np.unique(
            instance[voters] * len(names) + classes[voters], return_counts=True
        )
        for pair in pairs[np.argsort(votes, kind="stable")].tolist():
            labels[pair // len(names)] = names[pair % len(names)]
    return labels
