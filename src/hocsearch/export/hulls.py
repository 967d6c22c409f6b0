"""Convex parts: making them, cutting them, and keeping them out of each other."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from hocsearch.geometry.mesh import Mesh, area_vectors

DIRECTIONS = np.array([d for d in product(range(-2, 3), repeat=3) if 1 in np.abs(d)], dtype=float)
THINNEST = 0.001  # metres; simulators reject flatter parts
TOUCHING = 1e-4  # metres of overlap that count as none
SHAVING = 0.03  # metres by which one cut may set back any side or edge of a part
SMALL = 0.15  # metres; a part this long is cut however deep the overlap


class Hull:
    def __init__(self, qhull: ConvexHull) -> None:
        self._qhull = qhull
        self.vertices = qhull.points[qhull.vertices]  # (N, 3)
        self.planes = qhull.equations  # (F, 4) a x + b y + c z + d is metres outside a face
        self.bounds = np.array([qhull.min_bound, qhull.max_bound])  # (2, 3)

    @cached_property
    def mesh(self) -> Mesh:
        """Its faces are counter-clockwise from outside."""
        faces = np.searchsorted(self._qhull.vertices, self._qhull.simplices)
        along = (area_vectors(Mesh(self.vertices, faces)) * self.planes[:, :3]).sum(axis=1)
        return Mesh(self.vertices, np.where(along[:, None] < 0, faces[:, ::-1], faces))

    def outside(self, points: np.ndarray) -> np.ndarray:  # (N,) metres beyond the farthest face
        return (self.planes[:, :3] @ points.T + self.planes[:, 3:]).max(axis=0)


def hull_of(points: np.ndarray) -> list[Hull]:
    """The hull of (N, 3) points, or nothing if it would be flat."""
    try:
        qhull = ConvexHull(points)
    except (QhullError, ValueError):
        return []
    return [Hull(qhull)] if qhull.volume > THINNEST * qhull.area / 6 else []


def heights(plane: np.ndarray, points: np.ndarray) -> np.ndarray:  # (4,), (N, 3) -> (N,)
    return points @ plane[:3] + plane[3]


def cut(hull: Hull, plane: np.ndarray) -> list[Hull]:
    """What lies on the plane's positive side."""
    height = heights(plane, hull.vertices)
    if height.min() > -TOUCHING:
        return [hull]
    edges = hull.mesh.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    a, b = edges[(height[edges[:, 0]] < 0) != (height[edges[:, 1]] < 0)].T
    share = (height[a] / (height[a] - height[b]))[:, None]
    crossings = hull.vertices[a] + share * (hull.vertices[b] - hull.vertices[a])
    return hull_of(np.vstack([hull.vertices[height >= 0], crossings]))


def carve(parts: Sequence[Hull], obstacles: Sequence[Hull], gap: float) -> list[Hull]:
    """The parts, less what comes within `gap` metres of an obstacle."""
    bounds = np.reshape([obstacle.bounds for obstacle in obstacles], (-1, 2, 3))
    carved = []
    for part in parts:
        pieces = [part]
        for index in np.flatnonzero(_near(part.bounds, bounds, gap)).tolist():
            pieces = [rest for piece in pieces for rest in _avoid(piece, obstacles[index], gap)]
        carved += pieces
    return carved


def _near(bounds: np.ndarray, others: np.ndarray, gap: float) -> np.ndarray:
    apart = np.maximum(bounds[0] - others[..., 1, :], others[..., 0, :] - bounds[1])
    return apart.max(axis=-1) < gap - TOUCHING


def _avoid(part: Hull, obstacle: Hull, gap: float) -> list[Hull]:
    """Shave the part if that costs little. Otherwise halve it first, to keep the loss local."""
    if not _near(part.bounds, obstacle.bounds, gap):
        return [part]
    normals = np.vstack([obstacle.planes[:, :3], -part.planes[:, :3]])
    normal, apart = _best_axis(normals, part, obstacle)
    if apart < gap - TOUCHING:  # The best axis may also be normal to an edge of each.
        difference = (obstacle.vertices[:, None] - part.vertices).reshape(-1, 3)
        exact = ConvexHull(difference, qhull_options="QJ").equations
        normal, apart = _best_axis(
            np.array([normal, exact[exact[:, 3].argmax(), :3]]), part, obstacle
        )
    if apart >= gap - TOUCHING:
        return [part]
    size = part.bounds[1] - part.bounds[0]
    shaved = cut(part, np.append(normal, -(obstacle.vertices @ normal).max() - gap))
    if size.max() < SMALL or any((_reach(part) - _reach(s)).max() < SHAVING for s in shaved):
        return shaved
    middle = np.append(np.eye(3)[size.argmax()], -part.bounds[:, size.argmax()].mean())
    halves = cut(part, middle) + cut(part, -middle)
    return [rest for half in halves for rest in _avoid(half, obstacle, gap)]


def _reach(hull: Hull) -> np.ndarray:
    """How far it extends in each of the directions."""
    return (hull.vertices @ DIRECTIONS.T).max(axis=0) / np.linalg.norm(DIRECTIONS, axis=1)


def _best_axis(normals: np.ndarray, part: Hull, obstacle: Hull) -> tuple[np.ndarray, float]:
    """The normal along which the part lies farthest beyond the obstacle, and that distance."""
    apart = (part.vertices @ normals.T).min(axis=0) - (obstacle.vertices @ normals.T).max(axis=0)
    return normals[apart.argmax()], float(apart.max())
