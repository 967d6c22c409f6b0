"""The kernels that render: a block for each candidate in each view."""

from typing import Any

import numpy as np
from numba import cuda

from hocsearch.cuda.blocks import WARP, inlined, kernel, real, this_block, write_sums
from hocsearch.cuda.raster import (
    CANVAS,
    RECORD,
    THREADS,
    WARPS,
    band_shape,
    draw,
    extent,
    in_view,
    inverse_of,
    slope_of,
)
from hocsearch.kernels.packing import ModelArrays
from hocsearch.kernels.pixels import ViewArrays, pixel_gradient, pixel_terms
from hocsearch.kernels.points import scaled
from hocsearch.kernels.triangles import ZERO, Vector, compose

DEPTHS, DEPTHS_WITH_FACES = CANVAS // 4, CANVAS // 8
WIDEST = DEPTHS_WITH_FACES - 1  # pixels; a band holds at least one row


@inlined
def _mesh_and_view(models: ModelArrays, candidates: np.ndarray, views: ViewArrays) -> Any:
    model, pose, view = this_block(candidates)
    pixel_from_unit = compose(views.pixel_from_scan[view], pose)
    return in_view(models, model, pixel_from_unit, views.scan.shape[1], views.width), view


@inlined
def _depths_at(views: ViewArrays, view: int, y: int, x: int) -> Vector:
    at = view, np.uint32(y), np.uint32(x)
    return views.scan[at], views.background[at], views.sensor[at]


@inlined
def _plus(a: Any, b: Any) -> Any:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]


@kernel(THREADS)
def view_sums(
    models: ModelArrays, candidates: np.ndarray, views: ViewArrays, out: np.ndarray
) -> None:
    canvas = cuda.shared.array(DEPTHS, np.int32)
    records = cuda.shared.array((THREADS, RECORD), np.float32)
    mesh, view = _mesh_and_view(models, candidates, views)
    left, top, right, bottom = extent(mesh)
    pitch, rows = band_shape(canvas, left, right)
    sums = ZERO, ZERO, ZERO, ZERO
    while top <= bottom:
        stop = min(top + rows, bottom + 1)
        draw(mesh, (left, top, right, stop - 1), pitch, canvas, False, records)
        for y in range(top + cuda.threadIdx.x // WARP, stop, WARPS):
            x = left + cuda.threadIdx.x % WARP
            while x <= right:
                inverse = inverse_of(canvas[np.uint32((y - top) * pitch + x - left)])
                if inverse > ZERO:
                    scan, background, sensor = _depths_at(views, view, y, x)
                    sums = _plus(sums, pixel_terms(inverse, scan, background, sensor))
                x += WARP
        top = stop
    write_sums(sums, records, out)


@kernel(THREADS)
def view_gradients(
    models: ModelArrays,
    candidates: np.ndarray,
    views: ViewArrays,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    canvas = cuda.shared.array(DEPTHS_WITH_FACES, np.int64)
    records = cuda.shared.array((THREADS, RECORD), np.float32)
    mesh, view = _mesh_and_view(models, candidates, views)
    left, top, right, bottom = extent(mesh)
    pitch, rows = band_shape(canvas, left, right)
    sums = a = b = c = ZERO, ZERO, ZERO, ZERO
    while top <= bottom:
        stop = min(top + rows, bottom + 1)
        draw(mesh, (left, top, right, stop - 1), pitch, canvas, True, records)
        for y in range(top + cuda.threadIdx.x // WARP, stop, WARPS):
            x = left + cuda.threadIdx.x % WARP
            while x <= right:
                value = canvas[np.uint32((y - top) * pitch + x - left)]
                inverse = inverse_of(value >> 32)
                if inverse > ZERO:
                    depths = _depths_at(views, view, y, x)
                    pull, point = pixel_gradient(
                        inverse,
                        slope_of(mesh, value),
                        real(x),
                        real(y),
                        depths,
                        (weights[view, 0], weights[view, 1]),
                    )
                    sums = _plus(sums, pixel_terms(inverse, depths[0], depths[1], depths[2]))
                    a = _plus(a, scaled(point, pull[0]) + pull[:1])
                    b = _plus(b, scaled(point, pull[1]) + pull[1:2])
                    c = _plus(c, scaled(point, pull[2]) + pull[2:])
                x += WARP
        top = stop
    write_sums(sums + a + b + c, records, out)
