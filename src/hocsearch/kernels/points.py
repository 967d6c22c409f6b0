"""Per-point arithmetic: true nearest neighbours on a scaled model, and residuals for refinement.

Points are handled in a pose's own axes, where the model is only scaled. A pose is a (3, 4)
`scan_from_unit`. It is varied by nine parameters in those axes: translation, size and rotation.
"""

import math
from typing import Any

import numpy as np

from hocsearch.kernels.jit import shared
from hocsearch.kernels.lanes import Real, anywhere, greater, lesser, select, total
from hocsearch.kernels.packing import LEAF_POINTS, LEAVES, POINT_STEPS
from hocsearch.kernels.triangles import FAR, HALF, ONE, ZERO, Vector, column, cross, dot, minus

STEP = np.float32(1 / POINT_STEPS)
TOUCHING = np.float32(1e-7)  # metres; a shorter offset has no direction


@shared
def times(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@shared
def scaled(a: Vector, factor: Real) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@shared
def _length(a: Vector) -> Real:
    return np.float32(math.sqrt(dot(a, a)))


@shared
def split_pose(pose: np.ndarray) -> Any:
    """A pose's three axes, its size and its centre."""
    x, y, z = column(pose, 0), column(pose, 1), column(pose, 2)
    size = _length(x), _length(y), _length(z)
    axes = scaled(x, ONE / size[0]), scaled(y, ONE / size[1]), scaled(z, ONE / size[2])
    return axes, size, column(pose, 3)


@shared
def along(axes: Any, vector: Vector) -> Vector:
    return dot(axes[0], vector), dot(axes[1], vector), dot(axes[2], vector)


@shared
def _stored(array: np.ndarray, row: int, first: int) -> Vector:
    return (
        np.float32(array[row, first]),
        np.float32(array[row, first + 1]),
        np.float32(array[row, first + 2]),
    )


@shared
def unit_point(points: np.ndarray, index: int) -> Vector:
    """One of a model's stored samples, in the unit box."""
    return minus(scaled(_stored(points, index, 0), STEP), (HALF, HALF, HALF))


@shared
def _gap_to_node(query: Vector, step: Vector, bounds: np.ndarray, node: int) -> Real:
    low, high = times(_stored(bounds, node, 0), step), times(_stored(bounds, node, 3), step)
    x = query[0] - lesser(greater(query[0], low[0]), high[0])
    y = query[1] - lesser(greater(query[1], low[1]), high[1])
    z = query[2] - lesser(greater(query[2], low[2]), high[2])
    return x * x + y * y + z * z


@shared
def _after(node: int, top: int, anchor: int) -> tuple[int, int, int]:
    """The next node under `top`; once there is none, the sibling of `anchor`, which climbs."""
    while node != top and node & 1:
        node >>= 1
    if node != top:
        return node + 1, top, anchor
    return anchor ^ 1, anchor ^ 1, anchor >> 1


@shared
def nearest(local: Vector, size: Vector, points: np.ndarray, bounds: np.ndarray) -> Any:
    """Squared distance from a point to the nearest sample of a model of this size, and its index.

    Descends to a likely leaf, then climbs back and searches each sibling that could hold a nearer
    sample. The tree is implicit, so this needs no stack.
    """
    query, step = minus(local, scaled(size, -HALF)), scaled(size, STEP)
    anchor = 1
    while anchor < LEAVES:
        left = _gap_to_node(query, step, bounds, 2 * anchor)
        right = _gap_to_node(query, step, bounds, 2 * anchor + 1)
        anchor = 2 * anchor + (1 if total(right - left) < ZERO else 0)
    index = query[0] * ZERO
    best = index + FAR
    node = top = anchor
    while anchor > 0:
        # Finding a leaf has a loop of its own, so that a GPU's threads search theirs together.
        while anchor > 0:
            if not anywhere(_gap_to_node(query, step, bounds, node) < best):
                node, top, anchor = _after(node, top, anchor)
            elif node < LEAVES:
                node = 2 * node
            else:
                break
        if anchor > 0:
            k = 0
            while k < LEAF_POINTS:  # CUDA's compiler does not unroll a `range`.
                sample = (node & (LEAVES - 1)) * LEAF_POINTS + k  # plainly not negative
                offset = minus(query, times(_stored(points, sample, 0), step))
                squared = dot(offset, offset)
                index = select(squared < best, np.float32(sample), index)
                best, k = lesser(squared, best), k + 1
            node, top, anchor = _after(node, top, anchor)
    return best, index


@shared
def residual_row(unit: Vector, size: Vector, direction: Vector, value: float) -> Any:
    """A residual's derivatives by the nine parameters, followed by the residual itself.

    The residual grows by one as the model's point `unit` moves by one along `direction`.
    """
    return direction + times(direction, unit) + cross(times(unit, size), direction) + (value,)


@shared
def surface_row(local: Vector, size: Vector, unit: Vector) -> Any:
    """The distance from an object's point to the model's nearest sample `unit`."""
    offset = minus(times(unit, size), local)
    distance = _length(offset)
    return residual_row(unit, size, scaled(offset, ONE / greater(distance, TOUCHING)), distance)


@shared
def _blend(a: float, b: float, share: float) -> float:
    return a + (b - a) * share


@shared
def _bilinear(grid: np.ndarray, x: int, y: int, z: int, fy: float, fz: float) -> Vector:
    """Value, and slopes in y and z, within one slice of a grid."""
    a, b, c, d = grid[x, y, z], grid[x, y, z + 1], grid[x, y + 1, z], grid[x, y + 1, z + 1]
    low, high = _blend(a, b, fz), _blend(c, d, fz)
    return _blend(low, high, fy), high - low, _blend(b - a, d - c, fy)


@shared
def _locate(position: float, cells: int) -> tuple[int, float]:
    held = lesser(greater(position, ZERO), np.float32(cells - 1))
    cell = min(int(held), cells - 2)
    return cell, held - np.float32(cell)


@shared
def intrusion_row(
    unit: Vector,
    axes: Any,
    size: Vector,
    position: Vector,  # of `unit`, in cells of the grid
    grid: np.ndarray,  # metres from each cell to the nearest one that the object may occupy
    cell_size: float,
) -> Any:
    """How far one of the model's samples reaches into space that was seen to be empty."""
    x, fx = _locate(position[0], grid.shape[0])
    y, fy = _locate(position[1], grid.shape[1])
    z, fz = _locate(position[2], grid.shape[2])
    low, high = _bilinear(grid, x, y, z, fy, fz), _bilinear(grid, x + 1, y, z, fy, fz)
    slope = high[0] - low[0], _blend(low[1], high[1], fx), _blend(low[2], high[2], fx)
    direction = along(axes, scaled(slope, ONE / cell_size))
    return residual_row(unit, size, direction, _blend(low[0], high[0], fx))


@shared
def robust_weight(value: float, core: float, reach: float) -> float:
    """Reweighting that makes least squares quadratic up to `core`, linear beyond, and flat far
    beyond `reach`. With a tiny core and a huge reach it is the plain absolute value."""
    return ONE / (greater(value, core) * (ONE + (value / reach) * (value / reach)))
