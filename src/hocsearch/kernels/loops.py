"""The CPU's loops over the shared arithmetic. Each fills items `start` to `stop` of its output."""

import math
from typing import Any

import numpy as np

from hocsearch.kernels.jit import kernel, shared
from hocsearch.kernels.lanes import anywhere, gather, lane, load, ramp, select, store, total
from hocsearch.kernels.packing import MODEL_POINTS, ModelArrays
from hocsearch.kernels.pixels import ViewArrays, pixel_gradient, pixel_terms
from hocsearch.kernels.points import (
    along,
    intrusion_row,
    nearest,
    robust_weight,
    split_pose,
    surface_row,
    unit_point,
)
from hocsearch.kernels.raster import WIDTH, interleave, rasterise
from hocsearch.kernels.screening import PLANES, ScreenArrays, cell_terms, count_bits
from hocsearch.kernels.triangles import ZERO, Vector, apply, compose, minus

PACKET = 16  # neighbouring points that walk a model's tree together


@shared
def _blocks_of(models: ModelArrays, model: int) -> np.ndarray:
    first, stop = models.face_start[model], models.face_start[model + 1]
    return interleave(models.vertices, models.faces[first:stop])


@shared
def _depths_at(views: ViewArrays, pixel: int) -> Vector:
    return (
        load(views.scan, pixel, WIDTH),
        load(views.background, pixel, WIDTH),
        load(views.sensor, pixel, WIDTH),
    )


@shared
def _packet(points: np.ndarray, packet: int) -> Vector:
    at = packet * 3 * PACKET
    return (
        load(points, at, PACKET),
        load(points, at + PACKET, PACKET),
        load(points, at + 2 * PACKET, PACKET),
    )


@kernel
def view_sums(
    models: ModelArrays,
    chosen: np.ndarray,  # (N,) models
    poses: np.ndarray,  # (N, 3, 4)
    views: ViewArrays,
    out: np.ndarray,  # (N, V, 4) sums of `pixel_terms`
    start: int,
    stop: int,
) -> None:
    count, height, stride = views.scan.shape
    canvas = np.zeros(height * stride + WIDTH, np.float32)
    nothing = ramp(WIDTH) * ZERO
    blocks = _blocks_of(models, chosen[start // count])
    for item in range(start, stop):
        n, view = item // count, item % count
        if view == 0 and item > start and chosen[n] != chosen[n - 1]:
            blocks = _blocks_of(models, chosen[n])
        pixel_from_unit = compose(views.pixel_from_scan[view], poses[n])
        left, top, right, bottom = rasterise(
            blocks, pixel_from_unit, height, views.width, stride, canvas, None, None
        )
        a = b = c = d = nothing
        for y in range(top, bottom + 1):
            for pixel in range(y * stride + left // WIDTH * WIDTH, y * stride + right + 1, WIDTH):
                inverse = load(canvas, pixel, WIDTH)
                if anywhere(inverse > ZERO):
                    store(canvas, pixel, nothing)
                    scan, background, sensor = _depths_at(views, view * height * stride + pixel)
                    terms = pixel_terms(inverse, scan, background, sensor)
                    a, b, c, d = a + terms[0], b + terms[1], c + terms[2], d + terms[3]
        for k, value in enumerate((a, b, c, d)):
            out[n, view, k] = total(value)


@kernel
def view_gradients(
    models: ModelArrays,
    chosen: np.ndarray,
    poses: np.ndarray,
    views: ViewArrays,
    weights: np.ndarray,  # (V, 2) of one pixel's error to scan and to sensor
    out: np.ndarray,  # (N, V, 16): `pixel_terms`, then the (3, 4) sum of pull times (point, 1)
    start: int,
    stop: int,
) -> None:
    count, height, stride = views.scan.shape
    canvas = np.zeros(height * stride + WIDTH, np.float32)
    owner = np.zeros_like(canvas)
    nothing = ramp(WIDTH) * ZERO
    for item in range(start, stop):
        n, view = item // count, item % count
        blocks = _blocks_of(models, chosen[n])
        slopes = np.zeros((len(blocks) * WIDTH, 2), np.float32)
        pixel_from_unit = compose(views.pixel_from_scan[view], poses[n])
        left, top, right, bottom = rasterise(
            blocks, pixel_from_unit, height, views.width, stride, canvas, owner, slopes
        )
        sums = np.zeros((16, WIDTH), np.float32)
        for y in range(top, bottom + 1):
            for x in range(left // WIDTH * WIDTH, right + 1, WIDTH):
                pixel = y * stride + x
                inverse = load(canvas, pixel, WIDTH)
                if not anywhere(inverse > ZERO):
                    continue
                store(canvas, pixel, nothing)
                row = select(inverse > ZERO, load(owner, pixel, WIDTH), ZERO)
                depths = _depths_at(views, view * height * stride + pixel)
                pull, point = pixel_gradient(
                    inverse,
                    (gather(slopes[:, 0], row), gather(slopes[:, 1], row)),
                    ramp(WIDTH) + np.float32(x),
                    np.float32(y),
                    depths,
                    (weights[view, 0], weights[view, 1]),
                )
                for k, value in enumerate(pixel_terms(inverse, depths[0], depths[1], depths[2])):
                    _add(sums, k, value)
                for i in range(3):
                    for j in range(3):
                        _add(sums, 4 + 4 * i + j, pull[i] * point[j])
                    _add(sums, 7 + 4 * i, pull[i])
        for k in range(16):
            out[n, view, k] = total(load(sums, k * WIDTH, WIDTH))


@shared
def _add(sums: np.ndarray, row: int, value: Any) -> None:
    store(sums, row * WIDTH, load(sums, row * WIDTH, WIDTH) + value)


@kernel
def distance_sums(
    models: ModelArrays,
    chosen: np.ndarray,
    poses: np.ndarray,
    points: np.ndarray,  # (parts, packets, 3, PACKET) the object's points
    out: np.ndarray,  # (N, parts) summed distances to the model
    start: int,
    stop: int,
) -> None:
    for item in range(start, stop):
        n, part = item // len(points), item % len(points)
        samples, bounds, packets = models.points[chosen[n]], models.bounds[chosen[n]], points[part]
        axes, size, center = split_pose(poses[n])
        distances = ramp(PACKET) * ZERO
        for packet in range(len(packets)):
            local = along(axes, minus(_packet(packets, packet), center))
            distances = distances + math.sqrt(nearest(local, size, samples, bounds)[0])
        out[n, part] = total(distances)


@shared
def _add_moments(moments: np.ndarray, row: Any, weight: float) -> None:
    for i in range(10):
        for j in range(10):
            moments[i, j] += weight * row[i] * row[j]


@kernel
def surface_moments(
    models: ModelArrays,
    chosen: np.ndarray,
    poses: np.ndarray,
    points: np.ndarray,
    core: float,
    reach: float,
    out: np.ndarray,  # (N, parts, 10, 10) weighted outer products of `surface_row`
    start: int,
    stop: int,
) -> None:
    for item in range(start, stop):
        n, part = item // len(points), item % len(points)
        samples, bounds, packets = models.points[chosen[n]], models.bounds[chosen[n]], points[part]
        axes, size, center = split_pose(poses[n])
        moments = np.zeros((10, 10), np.float32)
        for packet in range(len(packets)):
            local = along(axes, minus(_packet(packets, packet), center))
            index = nearest(local, size, samples, bounds)[1]
            for k in range(PACKET):
                point = lane(local[0], k), lane(local[1], k), lane(local[2], k)
                row = surface_row(point, size, unit_point(samples, int(lane(index, k))))
                _add_moments(moments, row, robust_weight(row[9], core, reach))
        _copy(moments, out[n, part])


@shared
def _copy(moments: np.ndarray, out: np.ndarray) -> None:
    for i in range(10):
        for j in range(10):
            out[i, j] = moments[i, j]


@kernel
def intrusion_moments(
    models: ModelArrays,
    chosen: np.ndarray,
    poses: np.ndarray,
    cell_from_scan: np.ndarray,  # (3, 4), a scaling and a shift
    grid: np.ndarray,
    every: int,  # one in this many of the model's samples is used
    core: float,
    reach: float,
    out: np.ndarray,  # (N, 1, 10, 10) weighted outer products of `intrusion_row`
    start: int,
    stop: int,
) -> None:
    cell_size = np.float32(1) / cell_from_scan[0, 0]
    for n in range(start, stop):
        samples = models.points[chosen[n]]
        axes, size, _ = split_pose(poses[n])
        cell_from_unit = compose(cell_from_scan, poses[n])
        moments = np.zeros((10, 10), np.float32)
        for sample in range(0, MODEL_POINTS, every):
            unit = unit_point(samples, sample)
            row = intrusion_row(unit, axes, size, apply(cell_from_unit, unit), grid, cell_size)
            if row[9] > ZERO:
                _add_moments(moments, row, robust_weight(row[9], core, reach))
        _copy(moments, out[n, 0])


@kernel
def screen_sums(
    models: ModelArrays,
    chosen: np.ndarray,
    seen: ScreenArrays,
    out: np.ndarray,  # (N, P, FEATURES)
    start: int,
    stop: int,
) -> None:
    for item in range(start, stop):
        n, pose = item // len(seen.cells), item % len(seen.cells)
        distance, occupancy = models.distance[chosen[n]], models.occupancy[chosen[n]]
        whole = capped = 0
        for cell in seen.cells[pose]:
            terms = cell_terms(distance, cell)
            whole, capped = whole + terms[0], capped + terms[1]
        out[n, pose, 0], out[n, pose, 1] = whole, capped
        for plane in range(PLANES):
            empty, count = seen.empty[pose, plane], np.uint64(0)
            for word in range(len(occupancy)):
                count += count_bits(occupancy[word] & empty[word])
            out[n, pose, 2 + plane] = count
