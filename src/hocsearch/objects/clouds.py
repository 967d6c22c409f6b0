"""Objects as points spread evenly over their surface, so that scans and models are drawn alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from hocsearch.geometry.boxes import Box
from hocsearch.geometry.images import direction
from hocsearch.geometry.mesh import Mesh, area_vectors, sample_surface
from hocsearch.geometry.transforms import look_at
from hocsearch.kernels.render import projection

SAMPLES = 16_384
CELLS = 64  # along an object's diagonal; each keeps one point
THINNEST = 0.02  # of the diagonal
STRAYS = 0.005  # share of the points beyond each face of an object's box
YAWS = np.radians(np.arange(0, 180, 3))
STRIPS = 96  # across the plan, when the heading is sought
DISTANCE, FAR = 4.0, 5.0  # diagonals from a camera to the object, and to the empty background
Degrees = Sequence[float] | np.ndarray


class Shape(NamedTuple):
    points: np.ndarray  # (N, 3) in random order, along the axes of a box whose diagonal is 1
    size: np.ndarray  # (3,) of that box, in the object's own unit


def even_points(mesh: Mesh) -> np.ndarray:  # (N, 3) in random order
    return thinned(surface_points(mesh))


def surface_points(mesh: Mesh) -> np.ndarray:  # likewise
    """Of a mesh, or of a cloud, which has no faces."""
    rng, points = np.random.default_rng(0), mesh.vertices
    if area_vectors(mesh).any():
        points = sample_surface(mesh, SAMPLES, rng)
    return points[rng.permutation(len(points))[: 4 * SAMPLES]].astype(float)


def thinned(points: np.ndarray) -> np.ndarray:
    """The first point of each cell."""
    box = Box.around(points[:SAMPLES], trim=STRAYS)
    cells = np.floor((points - box.center) / max(np.linalg.norm(box.size), 1e-9) * CELLS)
    first = np.unique(cells @ (1, 4 * CELLS, 16 * CELLS**2), return_index=True)[1]
    return points[np.sort(first)]


def squared_up(points: np.ndarray) -> Shape:
    box = Box.around(points, _heading(points[:1500, :2]), STRAYS)
    size = np.maximum(box.size, THINNEST * np.linalg.norm(box.size) + 1e-12)
    return Shape(box.local(points) / np.linalg.norm(size), size)


def _heading(plan: np.ndarray) -> float:  # radians
    """That along and across which the points bunch most, as they do on plumb sides and legs.

    The tightest box of a partly seen chair or table often lies askew.
    """
    plan = plan - np.median(plan, axis=0)
    along = np.column_stack([np.cos(YAWS), np.sin(YAWS)]) @ plan.T
    reach = 3 * max(np.quantile(np.hypot(*plan.T), 0.98), 1e-9)
    strips = ((along / reach + 0.5) * STRIPS).clip(0, STRIPS - 1).astype(int)
    counts = np.array([np.bincount(row, minlength=STRIPS) for row in strips], float)
    bunching = np.square(ndimage.gaussian_filter1d(counts, 1)).sum(axis=1)
    return float(YAWS[bunching.reshape(2, -1).prod(axis=0).argmax()])


def cameras(around: Degrees, up: Degrees, pixels: int) -> np.ndarray:  # (V, 3, 4)
    """Projections from (V,) directions in degrees; a ball of diameter 1 fills each picture."""
    directions = direction(np.radians(around), np.radians(up))
    intrinsics = DISTANCE * pixels, DISTANCE * pixels, (pixels - 1) / 2, (pixels - 1) / 2
    poses = np.linalg.inv(look_at(DISTANCE * directions, np.zeros(3)))
    return np.array([projection(pose, intrinsics) for pose in poses])


def splat(points: np.ndarray, views: np.ndarray, pixels: int) -> tuple[np.ndarray, np.ndarray]:
    """(V, S, S) depths, FAR where there is no point, and (V, N) how far behind them each one is."""
    x, y, z = (views[:, :, :3] @ points.T + views[:, :, 3:]).swapaxes(0, 1)
    z = z.clip(1, FAR)  # A stray point may be anywhere.
    column, row = (np.rint(axis / z).clip(0, pixels - 1).astype(int) for axis in (x, y))
    at = (np.arange(len(views))[:, None] * pixels + row) * pixels + column
    depth = np.full(len(views) * pixels**2, FAR)
    np.minimum.at(depth, at.ravel(), z.ravel())
    depth = ndimage.grey_opening(depth.reshape(-1, pixels, pixels), (1, 3, 3))  # fills pinholes
    return depth, z - depth.ravel()[at]
