"""The scan that no model replaced, as static colliders."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from hocsearch.export.decompose import Decomposition, main_axes, sample_for
from hocsearch.export.floor import Floor, lowered
from hocsearch.export.hulls import Hull, carve
from hocsearch.geometry.mesh import Mesh

VOXEL = 0.04  # metres
THICKNESS = 0.04  # metres; the least of a collider
TILE = 128  # voxels along the side of a cube that is split on its own, which bounds the memory
MOST_PARTS = 2000  # in one tile
LOWEST = 0.04  # metres over the floor from which the scan is an obstacle
GAP = 0.005  # metres kept free around the models
SCRAPS = 0.02  # metres around a model within which the scan is taken for its remains
WALL_HEIGHT = 0.2  # metres of a column at the scan's edge that must be seen to make it a wall
DOOR_HEIGHT = 1.9  # metres; what is seen only above this may be a lintel
EDGE = 4  # voxels from the scan's outline within which a column is at its edge


def static_parts(rest: Mesh, scan: Mesh, floor: Floor, models: Sequence[Hull]) -> list[Hull]:
    """Convex parts for `rest`, which is the scan less the objects that `models` replace."""
    parts = floor.ramps()
    if len(rest.faces):
        axes, points = main_axes(rest), sample_for(rest, VOXEL)
        points = points[floor.above(points) > LOWEST]
        footprint = sample_for(scan, VOXEL) @ axes
        walls = _whole_walls(points, footprint[:, :2], axes, floor)
        points = np.vstack([points[~_close_to(models, points)], walls])
        skirting = lowered(floor.plane, points[floor.above(points) < LOWEST + VOXEL])
        points = np.vstack([points, skirting])  # Nothing may roll under what stands on the floor.
        tiles = ((points @ axes - footprint.min(axis=0)) / (TILE * VOXEL)).astype(int)
        for rows in _groups(tiles):
            parts += Decomposition(points[rows], axes, VOXEL, THICKNESS, False).hulls(MOST_PARTS)
    return carve(parts, models, GAP)


def _groups(keys: np.ndarray) -> list[np.ndarray]:  # (N, K) int -> the rows of each distinct key
    order = np.lexsort(keys.T)
    starts = np.flatnonzero(np.diff(keys[order], axis=0, prepend=-2).any(axis=1))
    return np.split(order, starts)[1:]


def _close_to(models: Sequence[Hull], points: np.ndarray) -> np.ndarray:  # (N,) bool
    order = np.argsort(points[:, 0])
    ordered = points[order]
    along = ordered[:, 0].copy()
    close = np.zeros(len(points), dtype=bool)
    for hull in models:
        low, high = hull.bounds + [[-SCRAPS], [SCRAPS]]
        slab = slice(*np.searchsorted(along, [low[0], high[0]]))
        rows = order[slab][((ordered[slab] > low) & (ordered[slab] < high)).all(axis=1)]
        close[rows[hull.outside(points[rows]) < SCRAPS]] = True
    return close


def _whole_walls(
    points: np.ndarray,  # (N, 3) on what stands on the floor
    footprint: np.ndarray,  # (M, 2) of the whole scan, along the axes
    axes: np.ndarray,  # (3, 3)
    floor: Floor,
) -> np.ndarray:  # (K, 3)
    """Points that continue the walls down to the floor, where furniture hid them or glass is."""
    plan = footprint / VOXEL
    origin = plan.min(axis=0) - 2 * EDGE
    scanned = np.zeros((plan.max(axis=0) - origin).astype(int) + 2 * EDGE, dtype=bool)
    scanned[tuple((plan - origin).astype(int).T)] = True
    beyond = ndimage.label(ndimage.minimum_filter(~scanned, 3))[0] == 1
    at_edge = ndimage.maximum_filter(beyond, 2 * EDGE + 1)
    cells = (points @ axes[:, :2] / VOXEL - origin).astype(int)
    chosen = at_edge[tuple(cells.T)]
    points, filled = points[chosen], [np.empty((0, 3))]
    above = floor.above(points)
    for rows in _groups(cells[chosen]):
        height = above[rows]
        if VOXEL * len(np.unique(height[height < DOOR_HEIGHT] // VOXEL)) >= WALL_HEIGHT:
            levels = np.arange(LOWEST, height.max(), VOXEL)
            nearest = np.abs(levels[:, None] - height).argmin(axis=1)
            filled.append(points[rows[nearest]] + np.outer(levels - height[nearest], (0, 0, 1)))
    return np.vstack(filled)
