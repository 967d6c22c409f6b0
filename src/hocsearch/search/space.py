"""What the cameras saw to be empty, on voxel grids."""

import numpy as np

from hocsearch.kernels.jit import kernel
from hocsearch.kernels.triangles import FAR, HALF, ZERO


def carve(
    pixel_from_cell: np.ndarray,  # (V, 3, 4)
    shape: tuple[int, ...],  # of the grid
    limit: np.ndarray,  # (V, H, W) depth up to which each pixel's ray is empty
    price: np.ndarray | float,  # (V, H, W) of a cell on that part of the ray
    slope: np.ndarray | float,  # (V,) further price per metre before the limit
) -> np.ndarray:
    """Each cell's price, summed over the views."""
    grid = np.zeros(shape, dtype=np.float32)
    _carve(
        *(
            np.array(np.broadcast_to(array, like), dtype=np.float32, order="C")
            for array, like in (
                (pixel_from_cell, pixel_from_cell.shape),
                (limit, limit.shape),
                (price, limit.shape),
                (slope, len(limit)),
            )
        ),
        grid,
    )
    return grid


@kernel
def _carve(
    matrices: np.ndarray, limit: np.ndarray, price: np.ndarray, slope: np.ndarray, grid: np.ndarray
) -> None:
    _, height, width = limit.shape
    pixels, depths = np.empty(grid.shape[2], np.int32), np.empty(grid.shape[2], np.float32)
    for view in range(len(limit)):
        m, limits, prices = matrices[view], limit[view].ravel(), price[view].ravel()
        dx, dy, dz, per_metre = m[0, 2], m[1, 2], m[2, 2], slope[view]
        for i in range(grid.shape[0]):
            for j in range(grid.shape[1]):
                x0 = np.float32(m[0, 0] * i + m[0, 1] * j + m[0, 3])
                y0 = np.float32(m[1, 0] * i + m[1, 1] * j + m[1, 3])
                z0 = np.float32(m[2, 0] * i + m[2, 1] * j + m[2, 3])
                for k in range(len(pixels)):  # No branch and no look-up, so it is vectorised.
                    z = z0 + dz * np.float32(k)
                    x = (x0 + dx * np.float32(k)) / z + HALF
                    y = (y0 + dy * np.float32(k)) / z + HALF
                    seen = (z > 0) & (x >= 0) & (x < np.float32(width))
                    seen &= (y >= 0) & (y < np.float32(height))
                    pixel = np.floor(y) * np.float32(width) + np.floor(x)
                    pixels[k], depths[k] = np.int32(pixel if seen else ZERO), z if seen else FAR
                cells = grid[i, j]
                for k in range(len(pixels)):
                    at = np.uint32(pixels[k])
                    ahead = limits[at] - depths[k]
                    cells[k] += (prices[at] + per_metre * ahead) * np.float32(ahead > 0)


@kernel
def distance_to(allowed: np.ndarray, reach: int) -> np.ndarray:
    """Each cell's Euclidean distance, in cells and up to `reach`, to the nearest allowed one."""
    squared = np.full(allowed.size, np.float32(reach * reach))
    for cell, flag in enumerate(allowed.ravel()):
        if flag:
            squared[cell] = 0
    stride = 1
    for length in allowed.shape[::-1]:
        before = squared.copy()
        for cell in range(len(squared)):
            at, best, step = cell // stride % length, before[cell], 1
            while step * step < best:
                if at >= step:
                    best = min(best, before[cell - step * stride] + np.float32(step * step))
                if at + step < length:
                    best = min(best, before[cell + step * stride] + np.float32(step * step))
                step += 1
            squared[cell] = best
        stride *= length
    return np.sqrt(squared).reshape(allowed.shape)
