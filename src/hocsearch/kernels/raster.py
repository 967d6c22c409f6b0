"""The CPU rasteriser: eight triangles, eight rows or eight pixels at a time."""

from typing import Any

import numpy as np

from hocsearch.kernels.jit import kernel, shared
from hocsearch.kernels.lanes import anywhere, greater, lane, load, ramp, select, store
from hocsearch.kernels.triangles import (
    ONE,
    ZERO,
    Vector,
    apply,
    inverse_depth,
    pixel_box,
    row_span,
    set_up,
)

WIDTH = 8  # Image rows are padded to a multiple of this, and canvases by this much at the end.


@kernel
def interleave(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Corner coordinates in blocks of eight triangles: (blocks, 9, 8), padded with points."""
    blocks = np.zeros(((len(faces) + WIDTH - 1) // WIDTH, 9, WIDTH), np.float32)
    for face in range(len(blocks) * WIDTH):
        for corner in range(3):
            vertex = faces[face, corner] if face < len(faces) else faces[-1, 0]
            for axis in range(3):
                blocks[face // WIDTH, 3 * corner + axis, face % WIDTH] = vertices[vertex, axis]
    return blocks


@shared
def load_vector(array: np.ndarray, at: int) -> Vector:
    """Three consecutive runs of eight values."""
    return (
        load(array, at, WIDTH),
        load(array, at + WIDTH, WIDTH),
        load(array, at + 2 * WIDTH, WIDTH),
    )


@shared
def _one_of(vector: Vector, k: int) -> Vector:
    return lane(vector[0], k), lane(vector[1], k), lane(vector[2], k)


@kernel
def rasterise(
    blocks: np.ndarray,  # from `interleave`
    pixel_from_mesh: Any,  # from `triangles.compose`
    height: int,
    width: int,
    stride: int,  # values from one row to the next
    canvas: np.ndarray,  # (height * stride + WIDTH,) float32 inverse depth, drawn into
    owner: np.ndarray | None,  # like `canvas`: receives the face seen at each pixel
    slopes: np.ndarray | None,  # (faces, 2): receives each drawn face's gradient in x and y
) -> tuple[int, int, int, int]:
    """Draw triangles, and return the left, top, right and bottom pixel they may have touched."""
    x_min, y_min, x_max, y_max = width, height, -1, -1
    last_x, last_y = np.float32(width - 1), np.float32(height - 1)
    for block in range(len(blocks)):
        at = block * 9 * WIDTH
        a = apply(pixel_from_mesh, load_vector(blocks, at))
        b = apply(pixel_from_mesh, load_vector(blocks, at + 3 * WIDTH))
        c = apply(pixel_from_mesh, load_vector(blocks, at + 6 * WIDTH))
        seen, lefts, tops, rights, bottoms = pixel_box(a, b, c, last_x, last_y)
        if not anywhere(seen):
            continue
        solid, all_edges, planes, all_largest = set_up(a, b, c, lefts, tops)
        drawn = select(seen & solid, ONE, ZERO)
        for k in range(WIDTH):
            if lane(drawn, k) == ZERO:
                continue
            left, top, bottom = int(lane(lefts, k)), int(lane(tops, k)), int(lane(bottoms, k))
            x_min, x_max = min(x_min, left), max(x_max, int(lane(rights, k)))
            y_min, y_max = min(y_min, top), max(y_max, bottom)
            edges = _one_of(all_edges[0], k), _one_of(all_edges[1], k), _one_of(all_edges[2], k)
            plane, largest = _one_of(planes, k), lane(all_largest, k)
            last = lane(rights, k) - lane(lefts, k)
            face = block * WIDTH + k
            if slopes is not None:
                slopes[face, 0], slopes[face, 1] = plane[0], plane[1]
            lows = highs = ramp(WIDTH)
            for row in range(bottom - top + 1):
                y = np.float32(row)
                if row & (WIDTH - 1) == 0:
                    lows, highs = row_span(edges, ramp(WIDTH) + y, last)
                low, high = lane(lows, row & (WIDTH - 1)), lane(highs, row & (WIDTH - 1))
                pixel = (top + row) * stride + left + int(low)
                while True:  # An empty row is masked out, which is cheaper than a branch.
                    x = ramp(WIDTH) + low
                    new = select(x <= high, inverse_depth(plane, largest, x, y), ZERO)
                    old = load(canvas, pixel, WIDTH)
                    store(canvas, pixel, greater(new, old))
                    if owner is not None:
                        store(owner, pixel, select(new > old, face, load(owner, pixel, WIDTH)))
                    low, pixel = low + np.float32(WIDTH), pixel + WIDTH
                    if not low <= high:
                        break
    return x_min, y_min, x_max, y_max
