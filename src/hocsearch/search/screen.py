"""The screen: a few cheap measures of every model in every pose, with no rendering.

They are the distance from the object's points to the model, and how much of the model lies where
the cameras saw nothing. Both are read off the 32^3 grids that the library stores.
"""

import numpy as np

from hocsearch.geometry.transforms import affine, transform
from hocsearch.kernels.packing import GRID, pack_bits
from hocsearch.kernels.screening import FEATURES, ScreenArrays
from hocsearch.objects.views import Views
from hocsearch.search.library import Pool
from hocsearch.search.poses import quarter_turned, sizes
from hocsearch.search.space import carve
from hocsearch.settings import Weights

UNIT_FROM_CELL = affine(np.eye(3) / GRID, 0.5 / GRID - 0.5)
LEVELS = np.array([0.1, 0.3, 0.6])  # of the price of a cell that every view sees to be empty
SLACK = 0.03  # metres before the object's surface at which a ray stops being empty
MASK_POINTS = 768
MISFIT = 2.0  # mean distances that a model is charged for the log of each side's misfit


class Screen:
    def __init__(self, pool: Pool, views: Views, points: np.ndarray, weights: Weights) -> None:
        self._pool, self._views = pool, views
        mask = views.mask
        share = 1 / np.maximum(mask.sum(axis=(1, 2)), 1)
        self._points = np.concatenate([points, _mask_points(views, share)])
        self._limit = np.where(mask, views.scan - SLACK, views.background)
        self._price = ~mask * (weights.silhouette * share)[:, None, None]
        valid = np.maximum(np.count_nonzero(views.scan, axis=(1, 2)), 1)
        self._slope = (weights.scan + weights.sensor) / valid

    def features(self, models: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """(M, 4 B, FEATURES) for each of B poses at its four quarter turns."""
        empty = []
        for box in boxes:
            pixel_from_cell = self._views.pixel_from_scan @ box @ UNIT_FROM_CELL
            price = carve(pixel_from_cell, (GRID,) * 3, self._limit, self._price, self._slope)
            levels = LEVELS * np.quantile(price[::3, ::3, ::3], 0.95)
            empty.append(price > levels[:, None, None, None])
        features = grid_sums(self._pool, models, boxes, self._points, empty)
        if self._pool.scale != "free":  # The grids stretch every model to fill the box.
            misfit = self._pool.misfit(models, sizes(quarter_turned(boxes)))
            features = features.astype(float)
            features[..., 0] += MISFIT * features[..., 0].mean() * misfit
        return features


def grid_sums(
    pool: Pool,
    models: np.ndarray,  # (M,)
    boxes: np.ndarray,  # (B, 4, 4) scan_from_unit
    points: np.ndarray,  # (N, 3) of the object
    empty: list[np.ndarray],  # for each box, (PLANES, GRID, GRID, GRID) cells seen to be empty
) -> np.ndarray:  # (M, 4 B, FEATURES) the points' distances, whole and capped, and cells filled
    cells, bits = [], []
    for box, planes in zip(boxes, empty, strict=True):
        for turns, pose in enumerate(quarter_turned(box[None])):
            bits.append(pack_bits(np.rot90(planes, -turns, (1, 2)).reshape(len(planes), -1)))
            cell = np.rint(transform(np.linalg.inv(pose @ UNIT_FROM_CELL), points))
            cells.append(np.sort(np.clip(cell, 0, GRID - 1) @ [GRID**2, GRID, 1]))
    seen = pool.device.hold(ScreenArrays(np.array(cells, dtype=np.uint16), np.array(bits)))
    return pool.device.run(
        "screen_sums", pool.models, models, None, (seen,), (len(cells), FEATURES)
    )


def _mask_points(views: Views, share: np.ndarray) -> np.ndarray:
    """Points of the object, spread over its silhouettes as the objective weighs them."""
    view, y, x = np.nonzero(views.mask)
    if not len(view):
        return np.empty((0, 3))
    weight = np.cumsum(share[view])
    chosen = np.searchsorted(weight, (np.arange(MASK_POINTS) + 0.5) / MASK_POINTS * weight[-1])
    return views.lifted(views.scan, (view[chosen], y[chosen], x[chosen]))
