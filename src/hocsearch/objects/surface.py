"""Measurements of a scan's surface that all its objects share."""

from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from hocsearch.geometry.boxes import Box
from hocsearch.geometry.mesh import area_vectors, sample_surface
from hocsearch.objects.patches import Patches, cut_into_patches
from hocsearch.objects.sight import REACH, Obstacles
from hocsearch.objects.walls import BAND, walls_near
from hocsearch.scan.tiles import TiledMesh, TiledPoints
from hocsearch.scan.types import Scan

SAMPLE_SPACING = 0.025  # metres between the samples that stand for the surface as an obstacle
MOST_SAMPLES = 5_000_000
LEVEL = 0.9  # least |z| of a level face's unit normal
FLOOR_BAND = 0.03  # metres within which a face counts as part of a level plane
FLOOR_AREA = 0.2  # square metres of floor that must be seen around an object
WALLS_AROUND = 0.7  # metres from a box: a kitchen cabinet's front is nearly this far from its wall
FLOOR_AROUND, FLOOR_BELOW = 1.2, 2.2  # metres from a box within which the floor is sought


class Surface:
    def __init__(self, tiles: TiledMesh) -> None:
        self.tiles, self.mesh = tiles, (mesh := tiles.mesh)
        self.extent = np.ptp(mesh.vertices, axis=0)
        self.area_vectors = area_vectors(mesh)
        self.areas = np.linalg.norm(self.area_vectors, axis=1)
        self._centers = mesh.vertices[mesh.faces.T].mean(axis=0)
        self._level = np.abs(self.area_vectors[:, 2]) > LEVEL * self.areas

    @cached_property
    def patches(self) -> Patches:
        return cut_into_patches(self.mesh)

    @cached_property
    def _samples(self) -> TiledPoints:  # spread evenly, however large the faces
        count = min(int(self.areas.sum() / SAMPLE_SPACING**2) + 1, MOST_SAMPLES)
        points = sample_surface(self.mesh, count, np.random.default_rng(0)).astype(np.float64)
        return TiledPoints(points)

    def obstacles(self, box: Box, own: np.ndarray) -> Obstacles:  # own: (N, 3) on the object
        near = self._samples.near(Box(box.center, np.eye(3), 2 * REACH))
        return Obstacles(box.center, self._samples.points.take(near, axis=0), own)

    def floor_height(self, box: Box) -> float | None:
        """The lowest sizeable level plane around a box. Real floors warp, so this is local."""
        faces = self.tiles.near(box, np.array([FLOOR_AROUND, FLOOR_AROUND, FLOOR_BELOW]))
        faces = faces[self._level[faces]]
        local = box.local(self._centers[faces])
        outside = (np.abs(local[:, :2]) - box.size[:2] / 2).max(axis=1)
        near = (outside > 0) & (outside < FLOOR_AROUND)
        near &= (local[:, 2] < 0) & (local[:, 2] > -box.size[2] / 2 - FLOOR_BELOW)
        faces = faces[near][np.argsort(self._centers[faces[near], 2])]
        heights, areas = self._centers[faces, 2], self.areas[faces]
        below = np.concatenate([[0], np.cumsum(areas)])
        band_end = np.searchsorted(heights, heights + 2 * FLOOR_BAND)
        planes = np.flatnonzero(below[band_end] - below[:-1] >= FLOOR_AREA)
        if not len(planes):
            return None
        lowest = heights[planes[0]]
        return float(np.median(heights[(heights >= lowest) & (heights < lowest + 4 * FLOOR_BAND)]))

    def walls(self, box: Box, own_faces: np.ndarray, points: np.ndarray) -> np.ndarray:  # (K, 3)
        """The walls near an object that do not cut through it, as `walls_near` gives them."""
        near = self.tiles.near(box, WALLS_AROUND)
        near = near[box.contains(self._centers.take(near, axis=0), WALLS_AROUND)]
        near = near[~np.isin(near, own_faces) & (self.areas[near] > 0)]
        centers, areas = self._centers[near], self.areas[near]
        normals = self.area_vectors[near] / areas[:, None]
        lines = np.reshape(list(walls_near(box, centers, normals, areas, areas > 0)), (-1, 3))
        return lines[
            np.quantile(points[:, :2] @ lines[:, :2].T + lines[:, 2], 0.02, axis=0) > -BAND
        ]


_MEASURED = WeakKeyDictionary[Scan, Surface]()


def measured(scan: Scan) -> Surface:
    """Kept as long as the scan is, since a program may ask for its objects one at a time."""
    if scan not in _MEASURED:
        _MEASURED[scan] = Surface(scan.tiles)
    return _MEASURED[scan]
