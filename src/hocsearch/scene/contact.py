"""Whether two triangle meshes cross."""

import numpy as np

from hocsearch.kernels.jit import kernel, shared
from hocsearch.kernels.triangles import Vector, cross, dot, minus


def crosses(first: np.ndarray, second: np.ndarray) -> bool:  # each (F, 3, 3) float64 triangles
    return bool(_any_crossing(first, _bounds(first), second, _bounds(second)))


@kernel
def _bounds(triangles: np.ndarray) -> np.ndarray:  # (F + 1, 2, 3); the last bounds them all
    bounds = np.empty((len(triangles) + 1, 2, 3))
    for axis in range(3):
        least, most = np.inf, -np.inf
        for n in range(len(triangles)):
            a, b, c = triangles[n, 0, axis], triangles[n, 1, axis], triangles[n, 2, axis]
            bounds[n, 0, axis], bounds[n, 1, axis] = min(a, b, c), max(a, b, c)
            least, most = min(least, a, b, c), max(most, a, b, c)
        bounds[-1, 0, axis], bounds[-1, 1, axis] = least, most
    return bounds


@shared
def _meet(a: np.ndarray, i: int, b: np.ndarray, j: int) -> bool:
    apart = False
    for axis in range(3):
        apart |= a[i, 0, axis] > b[j, 1, axis] or b[j, 0, axis] > a[i, 1, axis]
    return not apart


@shared
def _corner(triangles: np.ndarray, n: int, k: int) -> Vector:
    return triangles[n, k, 0], triangles[n, k, 1], triangles[n, k, 2]


@shared
def _pierces(edges: np.ndarray, i: int, faces: np.ndarray, j: int) -> bool:
    """Whether an edge of one triangle passes through the other (Moeller and Trumbore)."""
    origin = _corner(faces, j, 0)
    along, across = minus(_corner(faces, j, 1), origin), minus(_corner(faces, j, 2), origin)
    for k in range(3):
        start = _corner(edges, i, k)
        ray, offset = minus(_corner(edges, i, (k + 1) % 3), start), minus(start, origin)
        p, q = cross(ray, across), cross(offset, along)
        scale = dot(along, p)
        if abs(scale) > 1e-15:
            u, v, t = dot(offset, p) / scale, dot(ray, q) / scale, dot(across, q) / scale
            if u >= 0 and v >= 0 and u + v <= 1 and 0 <= t <= 1:
                return True
    return False


@kernel
def _any_crossing(a: np.ndarray, a_bounds: np.ndarray, b: np.ndarray, b_bounds: np.ndarray) -> bool:
    near = [j for j in range(len(b)) if _meet(a_bounds, len(a), b_bounds, j)]
    for i in range(len(a)):
        if _meet(a_bounds, i, b_bounds, len(b)):
            for j in near:
                if _meet(a_bounds, i, b_bounds, j) and (
                    _pierces(a, i, b, j) or _pierces(b, j, a, i)
                ):
                    return True
    return False
