"""How an object looks: the answers of fixed random filters to four shaded pictures of it."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from hocsearch.objects.clouds import FAR, Shape, cameras, splat

PIXELS = 64  # as drawn; the filters see half as many
CORNERS = cameras(range(45, 360, 90), [30] * 4, PIXELS)
AMBIENT, LIGHT = 0.25, (0.2, -0.3, 0.55)  # from the right, from above and from the camera
FILTERS, SIDE, BLUR, STRIDE = 192, 8, 0.7, 2  # how many; then pixels
FAINT = 0.2  # contrast to which a filter does not answer
HEIGHTS = 4


def looks_of(shape: Shape) -> np.ndarray:  # (HEIGHTS * FILTERS,)
    """Each filter's strength at each height, averaged over views from above its box's corners."""
    shade = _shaded(shape).astype(np.float32)
    halved = sum(shade[:, row::2, column::2] for row in (0, 1) for column in (0, 1)) / 4
    padded = np.pad(halved, [(0, 0), *[((SIDE - STRIDE) // 2,) * 2] * 2])
    windows = sliding_window_view(padded, (SIDE, SIDE), (1, 2))[:, ::STRIDE, ::STRIDE]
    answers = windows.reshape(-1, SIDE**2) @ _filters()
    answers -= FAINT  # In place, since fresh memory of this size costs more than the sums.
    np.maximum(answers, 0, out=answers)
    bands = answers.reshape(len(CORNERS), HEIGHTS, -1, FILTERS).mean(axis=2)
    return np.sqrt(bands).mean(axis=0).ravel()


def _shaded(shape: Shape) -> np.ndarray:  # (4, PIXELS, PIXELS) from 0 to 1
    depth = ndimage.minimum_filter(splat(shape.points, CORNERS, PIXELS)[0], (1, 2, 2))
    mask = depth < FAR
    total, weight = ndimage.gaussian_filter(np.array([depth * mask, mask]), (0, 0, 1, 1))
    across, down = np.gradient(total / weight.clip(1e-6) * PIXELS, axis=(2, 1))
    lit = (LIGHT[0] * across + LIGHT[1] * down + LIGHT[2]) / np.sqrt(across**2 + down**2 + 1)
    return (AMBIENT + lit).clip(0, 1) * mask


@cache
def _filters() -> np.ndarray:  # (SIDE^2, FILTERS), each of mean 0 and length 1
    noise = np.random.default_rng(0).normal(size=(FILTERS, SIDE, SIDE))
    filters = ndimage.gaussian_filter(noise, (0, BLUR, BLUR)).reshape(FILTERS, -1).T
    filters -= filters.mean(axis=0)
    return (filters / np.linalg.norm(filters, axis=0)).astype(np.float32)
