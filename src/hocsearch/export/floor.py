"""A floor without holes: a plane, and ramps where the scanned floor rises well above it."""

from itertools import product

import numpy as np
from scipy import ndimage

from hocsearch.export.hulls import Hull, heights, hull_of
from hocsearch.geometry.boxes import STRAYS, Box
from hocsearch.geometry.mesh import Mesh, area_vectors, sample_surface
from hocsearch.objects.surface import FLOOR_AREA, FLOOR_BAND, LEVEL

SPACING = 0.05  # metres between samples of the level surfaces
BAND = 0.06  # metres to either side of the plane that are fitted
SHARE = 0.1  # of the largest level area, from which a lower one is the floor
SUNKEN = 0.05  # share of the scan; with more than this under it, a plane is not the floor
WARP = 0.15  # metres by which a scanned floor may leave its plane
SLACK = 0.025  # metres by which it may do so without a ramp
CELL = 0.4  # metres between the nodes of the height map
LEAST_SAMPLES = 10  # around a node
STEEPEST = 0.1  # slope of a ramp
REACH = 3  # cells that the map reaches into holes
SLAB, APRON = 0.2, 1.0  # metres: the floor's thickness, and its reach beyond the scan


class Floor:
    def __init__(self, scan: Mesh) -> None:
        self._bounds = Box.around(scan.vertices.astype(float))
        self._origin = (self._bounds.center - self._bounds.size / 2)[:2]
        points = _level_points(scan)
        self.plane = _plane(points, scan.vertices)  # (4,) a x + b y + c z + d is metres above it
        self._rise = self._height_map(points[np.abs(heights(self.plane, points)) < WARP])

    def above(self, points: np.ndarray) -> np.ndarray:  # (N, 3) -> (N,) metres
        """Heights over the scanned floor, or over the plane where that is higher."""
        nodes = (points[:, :2] - self._origin).T / CELL
        rise = ndimage.map_coordinates(self._rise, nodes, order=1, mode="nearest")
        return heights(self.plane, points) - rise

    def slab(self) -> Box:
        """A box under the whole scan, whose top is the plane."""
        middle, up = self._bounds.center, self.plane[:3]
        along = np.cross((0, 1, 0), up) / np.hypot(up[0], up[2])
        center = middle - (heights(self.plane, middle) + SLAB / 2) * up
        size = np.append(self._bounds.size[:2] + 2 * APRON, SLAB)
        return Box(center, np.transpose([along, np.cross(up, along), up]), size)

    def ramps(self) -> list[Hull]:
        square = np.array(list(product((0, 1), repeat=2)))
        ramps = []
        for cell in np.argwhere(ndimage.maximum_filter(self._rise, 2)[1:, 1:] > SLACK):
            base = lowered(self.plane, np.pad(self._origin + CELL * (cell + square), (0, 1))[:-1])
            rise = np.maximum(self._rise[tuple((cell + square).T)] - SLACK, 0)
            ramps += hull_of(np.vstack([base - (0, 0, SLAB), base + rise[:, None] * (0, 0, 1)]))
        return ramps

    def _height_map(self, points: np.ndarray) -> np.ndarray:
        """The median height around each node, but no steeper than a ramp: steps stay obstacles."""
        shape = (self._bounds.size[:2] / CELL).astype(int) + 2
        if not len(points):
            return np.zeros(shape)
        nodes = np.rint((points[:, :2] - self._origin) / CELL).astype(int)
        labels = np.ravel_multi_index(tuple(nodes.T), shape)
        seen = np.flatnonzero(np.bincount(labels) >= LEAST_SAMPLES)
        rise = np.full(shape, np.nan)
        rise.flat[seen] = ndimage.median(heights(self.plane, points), labels, seen)
        distance, nearest = ndimage.distance_transform_edt(np.isnan(rise), return_indices=True)
        rise = np.where(distance <= REACH, np.fmax(rise[tuple(nearest)], 0), 0)
        cone = -STEEPEST * CELL * np.hypot(*np.indices((2 * REACH + 1,) * 2) - REACH)
        return ndimage.grey_erosion(rise, structure=cone, mode="nearest")


def lowered(plane: np.ndarray, points: np.ndarray) -> np.ndarray:  # (N, 3)
    """The points of the plane that lie straight above or below these."""
    return points - heights(plane, points)[:, None] * (0, 0, 1 / plane[2])


def _level_points(scan: Mesh) -> np.ndarray:  # (N, 3)
    vectors = area_vectors(scan)
    areas = np.linalg.norm(vectors, axis=1)
    level = np.abs(vectors[:, 2]) > LEVEL * areas
    if not (count := int(areas[level].sum() / SPACING**2)):
        return np.empty((0, 3))
    return sample_surface(Mesh(scan.vertices, scan.faces[level]), count, np.random.default_rng(0))


def _plane(points: np.ndarray, vertices: np.ndarray) -> np.ndarray:
    """The lowest large level surface, or else the scan's bottom. It is level if it nearly is."""
    bottom = np.array([0, 0, 1, -np.quantile(vertices[:, 2], STRAYS)], dtype=float)
    bands = np.bincount((heights(bottom, points).clip(0) / BAND).astype(int), minlength=1)
    large = np.flatnonzero(bands >= max(FLOOR_AREA / SPACING**2, SHARE * bands.max()))
    if not len(large):
        return bottom
    plane = bottom - [0, 0, 0, (large[0] + 0.5) * BAND]
    for _ in range(8):  # Each fit reaches further along a sloping floor.
        on_it = points[np.abs(heights(plane, points)) < BAND]
        if len(on_it) < LEAST_SAMPLES:
            return bottom
        center = on_it.mean(axis=0)
        normal = np.linalg.eigh(np.cov(on_it.T))[1][:, 0]
        rise = np.abs((on_it - center)[:, :2] @ normal[:2]).max()
        if rise < FLOOR_BAND / 2 or abs(normal[2]) < LEVEL:
            normal = np.array([0.0, 0.0, 1.0])
        plane = np.append(normal, -normal @ center) * np.sign(normal[2])
    return bottom if np.mean(heights(plane, vertices) < -WARP) > SUNKEN else plane
