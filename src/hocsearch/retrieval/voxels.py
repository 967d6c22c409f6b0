"""Occupancy grids of one object, for the volumetric systems."""

import numpy as np
import torch
from torch import Tensor

from hocsearch.geometry.mesh import sample_surface
from hocsearch.geometry.transforms import yaw_rotation
from hocsearch.retrieval.views import Figure

SAMPLES = 48  # times the grid's side squared: a cube's surface gets 8 in each of its voxels


def voxelise(
    figure: Figure,
    side: int,  # voxels
    headings: int = 1,  # spread over a quarter turn; `randomly_turned` adds the other quarters
) -> tuple[np.ndarray, np.ndarray]:
    """(headings, x, y, z) uint8 occupancy of its bounding cube, and that cube's real edge."""
    points = sample_surface(figure.mesh, SAMPLES * side**2, np.random.default_rng(0))
    grids, edges = np.zeros((headings, side, side, side), np.uint8), np.zeros(headings, np.float32)
    for n, turn in enumerate(yaw_rotation(np.arange(headings) * np.pi / 2 / headings)):
        axes = turn @ points.T
        low, high = axes.min(axis=1, keepdims=True), axes.max(axis=1, keepdims=True)
        edge = (high - low).max()
        cells = ((axes - (low + high) / 2) * (side / edge) + side / 2).astype(np.int32)
        grids[n][tuple(cells.clip(0, side - 1))] = 1
        edges[n] = edge * figure.radius
    return grids, edges


def randomly_turned(grids: Tensor) -> Tensor:  # (B, headings, x, y, z) -> (B, 1, x, y, z)
    """One of each object's headings, and then some quarter turns about Z."""
    choices = torch.randint(4 * grids.shape[1], (len(grids),)).tolist()
    turned = [each[n // 4].rot90(n % 4) for each, n in zip(grids, choices, strict=True)]
    return torch.stack(turned)[:, None]
