"""Whatever stands on the floor by itself, for libraries whose models have no names to look for."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from hocsearch.detect.types import Detection, Detections
from hocsearch.objects.patches import Patches, cut_into_patches
from hocsearch.objects.surface import FLOOR_AREA, LEVEL, Surface
from hocsearch.scan.types import Scan

UNEVEN = 0.2  # metres above the lowest level patch within which another is floor too
ABOVE_FLOOR = 0.05  # metres, from which a point is not the floor's
WALL_AREA, WALL_TOP = 2.0, 1.5  # square metres, and metres above the floor, that a wall exceeds
CELL = 0.04  # metres; points in one cell are joined, though the mesh may be torn there
STANDING = 0.3  # metres above the floor within which a cluster must begin
SMALLEST, LARGEST = 0.2, 3.0  # metres along a cluster's longest side
THINNEST = 0.1  # metres across; what is thinner is a scrap of wall
LEAST_AREA = 0.1  # square metres
NAMED = 0.3  # share of a cluster's area from which it counts as a detector's
CONFIDENCE = 0.3  # Only a model that fits can vouch for it.


def with_clusters(scan: Scan, detections: Detections) -> Detections:
    """Add the free-standing clusters that are no part of any detection."""
    patches = cut_into_patches(Surface(scan.mesh))
    named = np.zeros(len(patches.points), dtype=bool)
    for item in detections.found:
        named[patches.node[item.vertices]] = True
    height = _height_above_floor(patches)
    loose = (height > ABOVE_FLOOR) & ~_walls(patches, height)
    cluster = _connect(patches, loose)
    areas = np.bincount(cluster, patches.areas * loose)
    unnamed = np.bincount(cluster, patches.areas * named) < NAMED * areas
    added = []
    for number in np.flatnonzero(unnamed & (areas > LEAST_AREA)):
        own = (cluster == number) & ~named
        points = patches.points[own]
        across = 4 * np.sqrt(np.linalg.eigvalsh(np.cov(points[:, :2].T))[0])
        sized = SMALLEST < np.ptp(points, axis=0).max() < LARGEST and across > THINNEST
        if sized and height[own].min() < STANDING:
            added.append(Detection(np.flatnonzero(own[patches.node]), [], CONFIDENCE))
    found = [*detections.found, *added]
    counts = detections.counts | {"with unnamed clusters": len(found)}
    return replace(detections, found=found, counts=counts)


def _patch_means(patches: Patches, values: np.ndarray) -> np.ndarray:  # (N,) -> (N,)
    total = np.bincount(patches.patch, patches.areas)
    return (np.bincount(patches.patch, patches.areas * values) / (total + 1e-12))[patches.patch]


def _patch_areas(patches: Patches) -> np.ndarray:  # (N,)
    return np.bincount(patches.patch, patches.areas)[patches.patch]


def _height_above_floor(patches: Patches) -> np.ndarray:  # (N,) metres
    z, tilt = patches.points[:, 2], np.abs(patches.normals[:, 2])
    level = (_patch_means(patches, tilt) > LEVEL) & (_patch_areas(patches) > FLOOR_AREA)
    if not level.any():
        return z - z.min()
    middle = _patch_means(patches, z)
    floor = patches.points[level & (middle < middle[level].min() + UNEVEN) & (tilt > LEVEL)]
    floor = floor[:: 1 + len(floor) // 5000]
    nearest = cKDTree(floor[:, :2]).query(patches.points[:, :2], min(5, len(floor)))[1]
    return z - np.median(floor[nearest.reshape(len(z), -1), 2], axis=1)


def _walls(patches: Patches, height: np.ndarray) -> np.ndarray:  # (N,) bool
    sheer = _patch_means(patches, np.abs(patches.normals[:, 2])) < 0.2
    tall = _patch_means(patches, height > WALL_TOP) > 0.05
    return sheer & tall & (_patch_areas(patches) > WALL_AREA)


def _connect(patches: Patches, loose: np.ndarray) -> np.ndarray:  # (N,) each node's cluster
    nodes = np.flatnonzero(loose)
    cells = np.floor((patches.points[nodes] - patches.points.min(axis=0)) / CELL).astype(np.int64)
    _, first, cell = np.unique(cells @ [2**42, 2**21, 1], return_index=True, return_inverse=True)
    along = patches.edges[loose[patches.edges].all(axis=1)]
    edges = np.vstack([along, np.column_stack([nodes, nodes[first[cell]]])])
    graph = coo_array((np.ones(len(edges), bool), tuple(edges.T)), shape=(len(loose),) * 2)
    return connected_components(graph, directed=False)[1]
