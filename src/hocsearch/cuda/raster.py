"""The GPU's rasteriser. One block draws one model in one view, a band of rows at a time.

A band's z-buffer lies in shared memory. Positive floats are ordered like their bits, so an integer
atomic maximum keeps the nearest surface. Each thread sets up one triangle, which is then filled by
that thread, by a warp or by the whole block, according to its size.
"""

import math
from typing import Any

import numpy as np
from numba import cuda

from hocsearch.cuda.blocks import SIMULATED, WARP, inlined, put, real
from hocsearch.kernels.packing import ModelArrays
from hocsearch.kernels.triangles import (
    HALF,
    ONE,
    ZERO,
    Vector,
    apply,
    inverse_depth,
    pixel_box,
    row_span,
    set_up,
)

WARPS = 2 if SIMULATED else 8
THREADS = WARPS * WARP
RECORD = 18  # float32 values that describe a triangle; see `_record`
# Bytes of z-buffer. With the records it fills the 48 kB that a block may have on any card.
CANVAS = 640 if SIMULATED else 29_696
# Pixels of a triangle's box that one thread, and one warp, take on.
SMALL, LARGE = np.float32(WARP), np.float32(8 * THREADS)
LAST_FACE = 2**32 - 1


@inlined
def _vertex(mesh: Any, face: int, corner: int) -> Vector:
    vertices, faces, pixel_from_unit, _, _ = mesh
    row = np.uint32(faces[np.uint32(face), corner])
    return apply(pixel_from_unit, (vertices[row, 0], vertices[row, 1], vertices[row, 2]))


@inlined
def _project(mesh: Any, face: int) -> Any:
    """A face's corners, and its `pixel_box`."""
    a, b, c = _vertex(mesh, face, 0), _vertex(mesh, face, 1), _vertex(mesh, face, 2)
    return (a, b, c), pixel_box(a, b, c, mesh[3], mesh[4])


@inlined
def in_view(models: ModelArrays, model: int, pixel_from_unit: Any, height: int, width: int) -> Any:
    """The `mesh` that this module's functions take."""
    faces = models.faces[models.face_start[model] : models.face_start[model + 1]]
    return models.vertices, faces, pixel_from_unit, real(width - 1), real(height - 1)


@inlined
def extent(mesh: Any) -> tuple[int, int, int, int]:
    """The left, top, right and bottom pixel that the mesh may touch; top > bottom if none."""
    limits = cuda.shared.array(4, np.int32)
    left, top, right, bottom = np.int32(mesh[3]), np.int32(mesh[4]), np.int32(-1), np.int32(-1)
    if cuda.threadIdx.x == 0:
        limits[0], limits[1], limits[2], limits[3] = left, top, right, bottom
    cuda.syncthreads()
    for face in range(cuda.threadIdx.x, len(mesh[1]), THREADS):
        box = _project(mesh, face)[1]
        if box[0]:
            left, top = min(left, np.int32(box[1])), min(top, np.int32(box[2]))
            right, bottom = max(right, np.int32(box[3])), max(bottom, np.int32(box[4]))
    if bottom >= 0:
        cuda.atomic.min(limits, 0, left)
        cuda.atomic.min(limits, 1, top)
        cuda.atomic.max(limits, 2, right)
        cuda.atomic.max(limits, 3, bottom)
    cuda.syncthreads()
    return limits[0], limits[1], limits[2], limits[3]


@inlined
def band_shape(canvas: np.ndarray, left: int, right: int) -> tuple[int, np.int32]:
    """Values from one row to the next, and rows. An odd pitch spreads a column over the banks."""
    pitch = max(right - left + 1, 1) | 1
    return pitch, np.int32(np.uint32(len(canvas)) // np.uint32(pitch))


@inlined
def _record(corners: Any, box: Any, face: int) -> Any:
    """Whether a triangle has any area, and all that `_fill` needs."""
    _, left, top, right, bottom = box
    solid, edges, plane, largest = set_up(corners[0], corners[1], corners[2], left, top)
    rest = largest, left, top, right, bottom, real(face)
    return solid, edges[0] + edges[1] + edges[2] + plane + rest


@inlined
def _fill(r: Any, band: Any, canvas: np.ndarray, with_faces: bool, member: int, team: int) -> None:
    """One thread's share of a triangle. A team takes a row each, or several where rows are few."""
    edges = (r[0], r[1], r[2]), (r[3], r[4], r[5]), (r[6], r[7], r[8])
    plane, largest, left, top = (r[9], r[10], r[11]), r[12], r[13], r[14]
    band_left, band_top, band_right, band_bottom, pitch = band
    # `extent` is compiled apart and may round a corner differently, so clip on every side.
    first, last = band_left - left, min(r[15], band_right) - left
    y, bottom = max(band_top - top, ZERO), min(r[16], band_bottom) - top
    origin = (top - band_top) * pitch - first
    across, down, row = ONE, np.float32(team), real(member)
    while down * HALF > bottom - y and down > ONE:
        across, down, row = across + across, down * HALF, row * HALF
    y, offset = y + math.floor(row), (row - math.floor(row)) * across
    step, rank = np.uint32(across), LAST_FACE - np.int64(np.int32(r[17]))
    while y <= bottom:
        low, high = row_span(edges, y, last)
        x = max(low, first) + offset
        pixel = np.uint32(origin + y * pitch + x)
        while x <= high:
            bits = np.float32(inverse_depth(plane, largest, x, y)).view(np.int32)
            if with_faces:  # Of two faces at one depth the first wins, as on the CPU.
                cuda.atomic.max(canvas, pixel, np.int64(bits) << 32 | rank)
            else:
                cuda.atomic.max(canvas, pixel, bits)
            x, pixel = x + across, np.uint32(pixel + step)
        y += down


@inlined
def draw(
    mesh: Any,
    limits: tuple[int, int, int, int],  # the band's left, top, right and bottom pixel
    pitch: int,
    canvas: np.ndarray,  # int32, or int64 `with_faces`; cleared first
    with_faces: bool,
    records: np.ndarray,  # (THREADS, RECORD) scratch
) -> None:
    """Triangles for warps queue from the front of `records`, those for the block from its back."""
    queued = cuda.shared.array(2, np.int32)  # for warps and for the block, since the band began
    band = real(limits[0]), real(limits[1]), real(limits[2]), real(limits[3]), real(pitch)
    cuda.syncthreads()  # The last band has been read.
    thread = pixel = np.int64(cuda.threadIdx.x)
    while pixel < (limits[3] - limits[1] + 1) * pitch:
        canvas[np.uint32(pixel)] = 0
        pixel += THREADS
    if thread == 0:
        queued[0] = queued[1] = 0
    cuda.syncthreads()
    by_warps = by_block = 0
    for first in range(0, len(mesh[1]), THREADS):
        if first + thread < len(mesh[1]):
            corners, box = _project(mesh, first + thread)
            rows = min(box[4], band[3]) - max(box[2], band[1]) + ONE
            if box[0] and rows >= ONE:
                solid, record = _record(corners, box, first + thread)
                area = rows * (box[3] - box[1] + ONE)
                if solid and area <= SMALL:
                    _fill(record, band, canvas, with_faces, 0, 1)
                elif solid:
                    if area <= LARGE:
                        slot = cuda.atomic.add(queued, 0, 1) - by_warps
                    else:
                        slot = THREADS - 1 - (cuda.atomic.add(queued, 1, 1) - by_block)
                    put(record, records[np.uint32(slot)])
        cuda.syncthreads()
        for slot in range(thread // WARP, queued[0] - by_warps, WARPS):
            _fill(records[np.uint32(slot)], band, canvas, with_faces, thread % WARP, WARP)
        for slot in range(THREADS - (queued[1] - by_block), THREADS):
            _fill(records[np.uint32(slot)], band, canvas, with_faces, thread, THREADS)
        by_warps, by_block = queued[0], queued[1]
        cuda.syncthreads()


@inlined
def inverse_of(bits: int) -> np.float32:
    return np.int32(bits).view(np.float32)


@inlined
def slope_of(mesh: Any, value: int) -> tuple[float, float]:
    """The gradient of inverse depth on the face that a value of a canvas `with_faces` names."""
    face = LAST_FACE - (value & LAST_FACE)
    corners, box = _project(mesh, face)
    record = _record(corners, box, face)[1]
    return record[9], record[10]
