"""The kernels that need no rendering: a thread for each point, sample or cell."""

import math
from typing import Any

import numpy as np
from numba import cuda

from hocsearch.cuda.blocks import WARP, first_output, inlined, kernel, put, this_block, write_sums
from hocsearch.kernels.loops import PACKET
from hocsearch.kernels.packing import MODEL_POINTS, ModelArrays
from hocsearch.kernels.points import (
    along,
    intrusion_row,
    nearest,
    robust_weight,
    split_pose,
    surface_row,
    unit_point,
)
from hocsearch.kernels.screening import FEATURES, ScreenArrays, cell_terms
from hocsearch.kernels.triangles import ONE, ZERO, Vector, apply, compose, minus

THREADS = 4 * WARP
ROW = 10  # nine derivatives and a residual
WEIGHTED_ROW, MOMENTS = ROW + 1, ROW * ROW


@inlined
def _point(packets: np.ndarray, index: int) -> Vector:
    packet, k = np.uint32(index // PACKET), np.uint32(index % PACKET)
    return packets[packet, 0, k], packets[packet, 1, k], packets[packet, 2, k]


@inlined
def _nearest(models: ModelArrays, model: int, local: Vector, size: Vector) -> Any:
    samples, bounds = models.points[model], models.bounds[model]
    if samples.shape[1] == 3 and bounds.shape[1] == 6:  # Always, but now the compiler knows it.
        return nearest(local, size, samples, bounds)
    return ZERO, ZERO


@kernel(THREADS)
def distance_sums(
    models: ModelArrays, candidates: np.ndarray, points: np.ndarray, out: np.ndarray
) -> None:
    scratch = cuda.shared.array((THREADS, 1), np.float32)
    model, pose, part = this_block(candidates)
    packets = points[part]
    axes, size, center = split_pose(pose)
    distances = ZERO
    for index in range(cuda.threadIdx.x, len(packets) * PACKET, THREADS):
        local = along(axes, minus(_point(packets, index), center))
        distances += np.float32(math.sqrt(_nearest(models, model, local, size)[0]))
    write_sums((distances,), scratch, out)


@inlined
def _add_moments(rows: np.ndarray, count: int, is_first: bool, out: np.ndarray) -> None:
    """Add the weighted outer products of the threads' rows. Each entry has one thread."""
    cuda.syncthreads()
    for entry in range(cuda.threadIdx.x, MOMENTS, THREADS):
        at, i, j = first_output(MOMENTS) + entry, entry // ROW, entry % ROW
        total = ZERO if is_first else out[at]
        k = 0
        while k < min(count, THREADS):
            total, k = total + rows[k, ROW] * rows[k, i] * rows[k, j], k + 1
        out[at] = total
    cuda.syncthreads()


@kernel(THREADS)
def surface_moments(
    models: ModelArrays,
    candidates: np.ndarray,
    points: np.ndarray,
    core: float,
    reach: float,
    out: np.ndarray,
) -> None:
    rows = cuda.shared.array((THREADS, WEIGHTED_ROW), np.float32)
    model, pose, part = this_block(candidates)
    packets = points[part]
    axes, size, center = split_pose(pose)
    count = len(packets) * PACKET
    for first in range(0, count, THREADS):
        if first + cuda.threadIdx.x < count:
            local = along(axes, minus(_point(packets, first + cuda.threadIdx.x), center))
            found = _nearest(models, model, local, size)[1]
            index = np.int32(found if found > ZERO else ZERO)  # in bounds even for a pose of NaN
            row = surface_row(local, size, unit_point(models.points[model], index))
            put((*row, robust_weight(row[9], core, reach)), rows[cuda.threadIdx.x])
        _add_moments(rows, count - first, first == 0, out)


@kernel(THREADS)
def intrusion_moments(
    models: ModelArrays,
    candidates: np.ndarray,
    cell_from_scan: np.ndarray,
    grid: np.ndarray,
    every: int,
    core: float,
    reach: float,
    out: np.ndarray,
) -> None:
    rows = cuda.shared.array((THREADS, WEIGHTED_ROW), np.float32)
    model, pose, _ = this_block(candidates)
    axes, size, _ = split_pose(pose)
    cell_from_unit, cell_size = compose(cell_from_scan, pose), ONE / cell_from_scan[0, 0]
    count = (MODEL_POINTS + every - 1) // every
    for first in range(0, count, THREADS):
        if first + cuda.threadIdx.x < count:
            unit = unit_point(models.points[model], (first + cuda.threadIdx.x) * every)
            row = intrusion_row(unit, axes, size, apply(cell_from_unit, unit), grid, cell_size)
            weight = robust_weight(row[9], core, reach) if row[9] > ZERO else ZERO
            put((*row, weight), rows[cuda.threadIdx.x])
        _add_moments(rows, count - first, first == 0, out)


@inlined
def _common_cells(occupancy: np.ndarray, empty: np.ndarray) -> np.float32:
    count = 0
    for word in range(cuda.threadIdx.x, len(occupancy), THREADS):
        count += int(np.int32(cuda.popc(occupancy[word] & empty[word])))
    return np.float32(count)


@kernel(THREADS)
def screen_sums(
    models: ModelArrays, candidates: np.ndarray, seen: ScreenArrays, out: np.ndarray
) -> None:
    scratch = cuda.shared.array((THREADS, FEATURES), np.float32)
    model, _, pose = this_block(candidates)
    occupancy, cells, empty = models.occupancy[model], seen.cells[pose], seen.empty[pose]
    whole = capped = 0
    for index in range(cuda.threadIdx.x, len(cells), THREADS):
        terms = cell_terms(models.distance[model], cells[index])
        whole, capped = whole + terms[0], capped + terms[1]
    sums = (
        np.float32(whole),
        np.float32(capped),
        _common_cells(occupancy, empty[0]),
        _common_cells(occupancy, empty[1]),
        _common_cells(occupancy, empty[2]),
    )
    write_sums(sums, scratch, out)
