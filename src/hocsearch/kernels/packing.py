"""The arrays that kernels read for CAD models. Every model fills the unit box [-0.5, 0.5]^3."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hocsearch.geometry.mesh import Mesh
from hocsearch.kernels.jit import kernel

LEAVES = 512  # of each model's balanced k-d tree
LEAF_POINTS = 20
MODEL_POINTS = LEAVES * LEAF_POINTS  # the paper's "10k" surface samples
POINT_STEPS = 65535  # A stored coordinate c stands for c / POINT_STEPS - 0.5.
GRID = 32  # cells along each side of the screening grids
DISTANCE_STEPS = 510  # distance-grid steps per side of the unit box


class ModelArrays(NamedTuple):
    """M models, side by side."""

    vertices: np.ndarray  # (N, 3) float32
    faces: np.ndarray  # (F, 3) int32 rows of `vertices`
    face_start: np.ndarray  # (M + 1,) int64 first face of each model
    points: np.ndarray  # (M, MODEL_POINTS, 3) uint16 surface samples in k-d order
    bounds: np.ndarray  # (M, 2 * LEAVES, 6) uint16 low and high corner; node n has 2n and 2n + 1
    distance: np.ndarray  # (M, GRID^3) uint8 from each cell's centre to the surface
    occupancy: np.ndarray  # (M, GRID^3 / 64) uint64, a bit per cell that holds surface


def pack_model(
    mesh: Mesh,  # in the unit box
    samples: np.ndarray,  # (MODEL_POINTS, 3) on its surface
    size: np.ndarray,  # (3,) the model's own proportions, along which its tree is split
) -> ModelArrays:
    samples = samples[kd_order((samples * size).astype(np.float32), LEAF_POINTS)]
    points = np.rint(np.clip(samples + 0.5, 0, 1) * POINT_STEPS).astype(np.uint16)
    cells = np.minimum(points // ((POINT_STEPS + 1) // GRID), GRID - 1).astype(np.int64)
    occupied = np.zeros((GRID, GRID, GRID), dtype=bool)
    occupied[tuple(cells.T)] = True
    distance = _cell_distances(points * np.float32(GRID / POINT_STEPS), cells)
    return ModelArrays(
        mesh.vertices.astype(np.float32),
        mesh.faces.astype(np.int32),
        np.array([0, len(mesh.faces)], dtype=np.int64),
        points[None],
        _node_bounds(points)[None],
        np.minimum(np.rint(distance * (DISTANCE_STEPS / GRID)), 255).astype(np.uint8)[None],
        pack_bits(occupied.reshape(1, -1)),
    )


def concatenate(parts: Sequence[ModelArrays]) -> ModelArrays:
    first_vertex = np.cumsum([0] + [len(part.vertices) for part in parts[:-1]])
    face_counts = np.concatenate([[0]] + [np.diff(part.face_start) for part in parts])
    return ModelArrays(*map(np.concatenate, zip(*parts, strict=True)))._replace(
        faces=np.concatenate(
            [part.faces + int(first) for part, first in zip(parts, first_vertex, strict=True)]
        ),
        face_start=np.cumsum(face_counts, dtype=np.int64),
    )


def unpack_points(points: np.ndarray) -> np.ndarray:  # (..., 3) float32 in the unit box
    return points.astype(np.float32) / POINT_STEPS - 0.5


def pack_bits(flags: np.ndarray) -> np.ndarray:  # (..., 64 n) bool -> (..., n) uint64
    return np.ascontiguousarray(np.packbits(flags, axis=-1)).view(np.uint64)


@kernel
def kd_order(points: np.ndarray, leaf: int) -> np.ndarray:
    """Order (N, 3) points by median splits, so that each run of `leaf` of them is compact."""
    order = np.arange(len(points))
    pending = [(0, len(points))]
    while pending:
        start, stop = pending.pop()
        if stop - start <= leaf:
            continue
        axis, widest = 0, -1.0
        for k in range(3):
            low = high = points[order[start], k]
            for i in range(start, stop):
                low, high = min(low, points[order[i], k]), max(high, points[order[i], k])
            if high - low > widest:
                axis, widest = k, high - low
        middle = start + (stop - start + leaf - 1) // leaf // 2 * leaf
        left, right = start, stop - 1
        while left < right:  # Hoare's selection of the element that belongs at `middle`
            pivot, i, j = points[order[middle], axis], left, right
            while i <= j:
                while points[order[i], axis] < pivot:
                    i += 1
                while points[order[j], axis] > pivot:
                    j -= 1
                if i <= j:
                    order[i], order[j] = order[j], order[i]
                    i, j = i + 1, j - 1
            left, right = i if j < middle else left, j if middle < i else right
        pending.append((start, middle))
        pending.append((middle, stop))
    return order


def _node_bounds(points: np.ndarray) -> np.ndarray:
    leaves = points.reshape(LEAVES, LEAF_POINTS, 3)
    levels = [np.hstack([leaves.min(axis=1), leaves.max(axis=1)])]
    while len(levels[0]) > 1:
        left, right = levels[0][::2], levels[0][1::2]
        levels.insert(
            0, np.hstack([np.minimum(left, right)[:, :3], np.maximum(left, right)[:, 3:]])
        )
    return np.vstack([levels[0], *levels])  # Row 0 is padding.


@kernel
def _cell_distances(points: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Distance, in cells, from each cell's centre to the samples, by passing on nearest samples."""
    nearest = np.zeros(GRID**3, np.int64)
    squared = np.full(GRID**3, np.inf)

    def offer(x: int, y: int, z: int, sample: int) -> None:
        cell = (x * GRID + y) * GRID + z
        dx, dy, dz = points[sample, 0] - x, points[sample, 1] - y, points[sample, 2] - z
        value = (dx - 0.5) ** 2 + (dy - 0.5) ** 2 + (dz - 0.5) ** 2
        if value < squared[cell]:
            squared[cell], nearest[cell] = value, sample

    for sample in range(len(points)):
        offer(cells[sample, 0], cells[sample, 1], cells[sample, 2], sample)
    for sweep in range(4):
        step = 1 if sweep % 2 else -1
        first, stop = (0, GRID) if step > 0 else (GRID - 1, -1)
        for x in range(first, stop, step):
            for y in range(first, stop, step):
                for z in range(first, stop, step):
                    cell = (x * GRID + y) * GRID + z
                    if x != first:
                        offer(x, y, z, nearest[cell - step * GRID * GRID])
                    if y != first:
                        offer(x, y, z, nearest[cell - step * GRID])
                    if z != first:
                        offer(x, y, z, nearest[cell - step])
    return np.sqrt(squared)
