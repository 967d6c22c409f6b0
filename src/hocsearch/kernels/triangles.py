"""Per-triangle arithmetic of the rasteriser.

Triangles are set up in homogeneous pixel coordinates (x z, y z, z), so one that crosses the near
plane needs no clipping. Images hold inverse depth, which is linear across a triangle; 0 is empty.
Pixel centres are at whole coordinates, and no face is culled for its winding.
"""

import math
from typing import Any

import numpy as np

from hocsearch.kernels.jit import shared
from hocsearch.kernels.lanes import Real, greater, lesser, select

ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)
FAR = np.float32(1e30)
NEAR = np.float32(0.05)  # metres; nothing closer to a camera is drawn
SEAM = np.float32(2e-4)  # pixels by which triangles overlap, so that rounding leaves no cracks
ROUNDING = np.float32(1e-6)  # a little more than float32's relative error
FLAT = np.float32(1e-6)  # the least slope that an edge is given
Vector = tuple[Real, Real, Real]


@shared
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@shared
def dot(a: Vector, b: Vector) -> Real:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@shared
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@shared
def column(matrix: np.ndarray, k: int) -> Vector:
    return matrix[0, k], matrix[1, k], matrix[2, k]


@shared
def _composed_row(a: np.ndarray, b: np.ndarray, k: int) -> Any:
    row = a[k, 0], a[k, 1], a[k, 2]
    linear = dot(row, column(b, 0)), dot(row, column(b, 1)), dot(row, column(b, 2))
    return linear, dot(row, column(b, 3)) + a[k, 3]


@shared
def compose(a_from_b: np.ndarray, b_from_c: np.ndarray) -> Any:
    """The product of two (3, 4) transforms, held in registers for `apply`."""
    return (
        _composed_row(a_from_b, b_from_c, 0),
        _composed_row(a_from_b, b_from_c, 1),
        _composed_row(a_from_b, b_from_c, 2),
    )


@shared
def apply(rows: Any, point: Vector) -> Vector:
    x, y, z = rows
    return dot(x[0], point) + x[1], dot(y[0], point) + y[1], dot(z[0], point) + z[1]


@shared
def _pixel_range(a: Vector, b: Vector, c: Vector, axis: int, last: float) -> tuple[Real, Real]:
    """First and last pixel that a triangle can cover along an axis; first > last if none."""
    p, q, r = a[axis] * (ONE / a[2]), b[axis] * (ONE / b[2]), c[axis] * (ONE / c[2])
    whole = lesser(lesser(a[2], b[2]), c[2]) >= NEAR
    low = select(whole, greater(math.ceil(lesser(lesser(p, q), r) - SEAM), ZERO), ZERO)
    high = select(whole, lesser(math.floor(greater(greater(p, q), r) + SEAM), last), last)
    after_first = greater(greater(a[axis], b[axis]), c[axis]) >= -SEAM
    beyond = lesser(lesser(a[axis] - a[2] * last, b[axis] - b[2] * last), c[axis] - c[2] * last)
    in_front = greater(greater(a[2], b[2]), c[2]) >= NEAR
    return low, select(after_first & (beyond <= SEAM) & in_front, high, -ONE)


@shared
def pixel_box(a: Vector, b: Vector, c: Vector, last_x: float, last_y: float) -> Any:
    """Whether a triangle can cover a pixel, and its left, top, right and bottom pixel."""
    left, right = _pixel_range(a, b, c, 0, last_x)
    top, bottom = _pixel_range(a, b, c, 1, last_y)
    return (left <= right) & (top <= bottom), left, top, right, bottom


@shared
def _edge(start: Vector, end: Vector, volume: Real) -> Vector:
    """An edge as a bound on x: its slope in y, and its offset as a left and as a right bound."""
    a, b, c = cross(start, minus(end, start))
    sign = select(volume > ZERO, ONE, -ONE)
    inward = a * sign > ZERO
    scale = select(inward, -sign, sign) / greater(abs(a), FLAT * abs(b))
    offset = (c + sign * SEAM * (abs(a) + abs(b))) * scale
    return b * scale, select(inward, offset, -FAR), select(inward, FAR, offset)


@shared
def set_up(a: Vector, b: Vector, c: Vector, left: Real, top: Real) -> Any:
    """Whether a triangle has any area, its three edges, its plane, and its largest inverse depth.

    Coordinates are relative to the pixel (left, top), which keeps float32 accurate.
    """
    a = a[0] - left * a[2], a[1] - top * a[2], a[2]
    b = b[0] - left * b[2], b[1] - top * b[2], b[2]
    c = c[0] - left * c[2], c[1] - top * c[2], c[2]
    u, v = minus(b, a), minus(c, a)
    normal = cross(u, v)
    volume = dot(normal, a)
    noise = ROUNDING * (abs(u[1] * v[2] * a[0]) + abs(u[2] * v[0] * a[1]) + abs(u[0] * v[1] * a[2]))
    scale = ONE / volume
    return (
        abs(volume) > noise + ONE / FAR,
        (_edge(a, b, volume), _edge(b, c, volume), _edge(c, a, volume)),
        (normal[0] * scale, normal[1] * scale, normal[2] * scale),
        ONE / greater(lesser(lesser(a[2], b[2]), c[2]), NEAR),
    )


@shared
def row_span(edges: Any, y: Real, last: float) -> tuple[Real, Real]:
    """First and last covered x of a row, relative like `y`; first > last if there is none."""
    p, q, r = edges
    low = greater(greater(p[0] * y + p[1], q[0] * y + q[1]), r[0] * y + r[1])
    high = lesser(lesser(p[0] * y + p[2], q[0] * y + q[2]), r[0] * y + r[2])
    return math.ceil(lesser(greater(low, ZERO), last + ONE)), lesser(high, last)


@shared
def inverse_depth(plane: Vector, largest: float, x: Real, y: float) -> Real:
    """A triangle's inverse depth at a covered pixel. The cap holds slivers to their corners."""
    value = plane[0] * x + (plane[1] * y + plane[2])
    return select(value <= ONE / NEAR, lesser(value, largest), ZERO)
