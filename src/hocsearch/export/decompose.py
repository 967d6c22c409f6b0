"""Splitting a surface into convex parts, guided by a voxel grid.

Parts are cut in two, the worst first, until no hull takes in a voxel that is clear of the surface.
Each cut is the grid plane that best separates surface from clear voxels, as in a decision tree.
"""

import heapq
from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage

from hocsearch.export.hulls import DIRECTIONS, Hull, hull_of
from hocsearch.geometry.mesh import Mesh, area_vectors, face_areas, sample_surface
from hocsearch.geometry.transforms import yaw_rotation

SAMPLES_PER_VOXEL = 3
MOST_SAMPLES = 3_000_000
MARGIN = 2  # voxels around the surface, so that the clear ones outside it are connected
PROBES = 1000  # points in a hull that are looked up in the grid, each a mix of three corners
PROBE_CORNERS = np.random.default_rng(0).integers(len(DIRECTIONS), size=(3, PROBES))
PROBE_WEIGHTS = np.random.default_rng(0).dirichlet(np.ones(3), PROBES).T


def sample_for(mesh: Mesh, voxel: float) -> np.ndarray:  # (N, 3)
    """Points that leave few of the surface's voxels empty."""
    area = face_areas(mesh).sum()
    count = min(int(SAMPLES_PER_VOXEL * area / voxel**2) + 1, MOST_SAMPLES)
    return sample_surface(mesh, count, np.random.default_rng(0))


def main_axes(mesh: Mesh) -> np.ndarray:  # (3, 3) a turn about Z; columns are the axes
    """The axes that most upright faces are normal to."""
    sideways = area_vectors(mesh)[:, :2] @ (1, 1j)
    return yaw_rotation(np.angle(np.sum(np.abs(sideways) * np.exp(4j * np.angle(sideways)))) / 4)


@dataclass(order=True)
class _Part:
    priority: float  # minus about the clear voxels in its hull
    rows: np.ndarray = field(compare=False)  # of its points
    window: tuple[slice, ...] = field(compare=False)  # of the grid
    corners: np.ndarray = field(compare=False)  # (K, 3) of its hull


class Decomposition:
    def __init__(
        self,
        points: np.ndarray,  # (N, 3) metres, on the surface
        axes: np.ndarray,  # (3, 3) columns are the grid's axes
        voxel: float,  # metres; a hull lies within about two voxels of the surface
        thickness: float,  # metres; thinner parts are padded to it
        solid: bool,  # whether hulls may take in what the surface encloses
    ) -> None:
        self._axes, self._voxel, self._thickness = axes, voxel, thickness / voxel
        turned = np.ascontiguousarray(axes.T @ points.T) / voxel
        self._origin = turned.min(axis=1) - MARGIN - 0.5
        self._points = turned - self._origin[:, None]  # (3, N) voxels
        self._cells = self._points.astype(np.int32)
        self._surface = np.zeros(self._cells.max(axis=1) + MARGIN + 1, dtype=bool)
        self._surface[tuple(self._cells)] = True
        near = self._surface
        for axis in range(3):
            near = near | np.roll(near, 1, axis) | np.roll(near, -1, axis)
        self._clear = ndimage.label(~near)[0] == 1 if solid else ~near

    def hulls(self, most: int) -> list[Hull]:
        parts = [self._part(np.arange(self._points.shape[1]))]
        while parts[0].priority < 0 and len(parts) < most:
            worst = heapq.heappop(parts)
            axis, place = self._best_cut(worst.window)
            below = self._cells[axis, worst.rows] < place
            heapq.heappush(parts, self._part(worst.rows[below]))
            heapq.heappush(parts, self._part(worst.rows[~below]))
        corners = ((part.corners + self._origin) * self._voxel @ self._axes.T for part in parts)
        return [hull for points in corners for hull in hull_of(points)]

    def _part(self, rows: np.ndarray) -> _Part:
        points = self._points.take(rows, axis=1)
        low, high = points.min(axis=1).astype(int), points.max(axis=1).astype(int) + 1
        window = tuple(map(slice, low, high))
        corners, volume = _corners(points, self._thickness)
        probes = (corners.T.take(PROBE_CORNERS, axis=1) * PROBE_WEIGHTS).sum(axis=1).astype(int)
        clear = self._clear[tuple(np.clip(probes, low[:, None], high[:, None] - 1))]
        return _Part(-clear.mean() * volume, rows, window, corners)

    def _best_cut(self, window: tuple[slice, ...]) -> tuple[int, int]:
        """The axis and the grid plane along it that leave the least Gini impurity."""
        both = np.stack([self._surface[window], self._clear[window]])
        columns = both.sum(axis=3, dtype=np.int32)
        slices = columns.sum(axis=2), columns.sum(axis=1), both.sum(axis=(1, 2), dtype=np.int32)
        cuts = []
        for axis, counts in enumerate(slices):
            if counts.shape[1] > 1:
                below = np.cumsum(counts, axis=1, dtype=float)
                sides = np.stack([below[:, :-1], below[:, -1:] - below[:, :-1]])
                impurity = (sides.prod(axis=1) / sides.sum(axis=1)).sum(axis=0)
                cuts.append((impurity.min(), axis, window[axis].start + 1 + impurity.argmin()))
        return min(cuts)[1:]


def _corners(points: np.ndarray, thickness: float) -> tuple[np.ndarray, float]:
    """The (K, 3) outermost of (3, N) points, padded if thin, and roughly the voxels they span."""
    centred = points - points.mean(axis=1, keepdims=True)
    axes = np.linalg.eigh(centred @ centred.T)[1]
    local = axes.T @ centred
    extent = np.ptp(local, axis=1)
    scaled = (local / np.maximum(extent, thickness)[:, None]).astype(np.float32)
    outermost = (DIRECTIONS.astype(np.float32) @ scaled).argmax(axis=1)
    padding = np.sign(DIRECTIONS) * np.maximum(thickness - extent, 0) / 2
    return points.T[outermost] + padding @ axes.T, (extent + 1).prod()
