"""Occupancy grids of one object, for the volumetric systems."""

import numpy as np

from hocsearch.geometry.mesh import sample_surface
from hocsearch.retrieval.views import Figure

SAMPLES_PER_CELL = 48  # of one side of the grid; a surface as large as a cube's gets 8 in a voxel


def surface_points(figure: Figure, side: int) -> np.ndarray:  # (N, 3) in the unit sphere
    """Enough to fill a grid of this side. N depends on nothing else."""
    return sample_surface(figure.mesh, SAMPLES_PER_CELL * side**2, np.random.default_rng(0))


def voxelise(points: np.ndarray, side: int) -> tuple[np.ndarray, float]:
    """The (side, side, side) bool grid, by x, y and z, of their bounding cube, and its edge."""
    axes = np.ascontiguousarray(points.T, dtype=np.float32)
    low, high = axes.min(axis=1, keepdims=True), axes.max(axis=1, keepdims=True)
    edge = float((high - low).max())
    cells = ((axes - (low + high) / 2) * (side / edge) + side / 2).astype(np.int32)
    grid = np.zeros((side, side, side), bool)
    grid[tuple(cells.clip(0, side - 1))] = True
    return grid, edge
