"""Whatever stands on the floor by itself, for libraries whose models have no names to look for."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from hocsearch.detect.room import Room, cells_of
from hocsearch.detect.types import Detection, Detections
from hocsearch.objects.patches import Patches

CELL = 0.04  # metres; points in one cell are joined, though the mesh may be torn there
STANDING = 0.3  # metres above the floor within which a cluster must begin
SMALLEST, LARGEST = 0.2, 3.0  # metres along a cluster's longest side
THINNEST = 0.1  # metres across; what is thinner is a scrap of wall
LEAST_AREA = 0.1  # square metres
NAMED = 0.3  # share of a cluster's area from which it counts as a detector's
CONFIDENCE = 0.3  # Only a model that fits can vouch for it.


def with_clusters(room: Room, detections: Detections) -> Detections:
    """Add the free-standing clusters that are no part of any detection."""
    patches, named = room.patches, np.zeros(len(room.height), dtype=bool)
    for item in detections.found:
        named[room.node[item.vertices]] = True
    cluster = _connect(patches, room.loose)
    areas = np.bincount(cluster, patches.areas * room.loose)
    unnamed = np.bincount(cluster, patches.areas * named) < NAMED * areas
    added = []
    for number in np.flatnonzero(unnamed & (areas > LEAST_AREA)):
        own = (cluster == number) & ~named
        points = patches.points[own]
        variance = np.linalg.eigvalsh(np.cov(points[:, :2].T, bias=True))[0]
        sized = SMALLEST < np.ptp(points, axis=0).max() < LARGEST and variance > (THINNEST / 4) ** 2
        if sized and room.height[own].min() < STANDING:
            added.append(Detection(np.flatnonzero(own[room.node]), [], CONFIDENCE))
    found = [*detections.found, *added]
    counts = detections.counts | {"with unnamed clusters": len(found)}
    return replace(detections, found=found, counts=counts)


def _connect(patches: Patches, loose: np.ndarray) -> np.ndarray:  # (N,) each node's cluster
    nodes = np.flatnonzero(loose)
    _, first, cell = np.unique(
        cells_of(patches.points, CELL)[nodes], return_index=True, return_inverse=True
    )
    along = patches.edges[loose[patches.edges].all(axis=1)]
    edges = np.vstack([along, np.column_stack([nodes, nodes[first[cell]]])])
    graph = coo_array((np.ones(len(edges), bool), tuple(edges.T)), shape=(len(loose),) * 2)
    return connected_components(graph, directed=False)[1]
