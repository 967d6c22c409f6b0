"""The views in which a 2D model found boxes, and where pieces of the scan fall in them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hocsearch.detect.pieces import Pieces

HIDDEN = 0.05  # metres behind the visible surface from which a sample is hidden
NEAREST, FARTHEST = 0.2, 6.0  # metres from a camera between which it sees
SLACK, SLACK_PIXELS = 0.04, 3  # share of a box's size, and more, by which a piece may stick out


class Sighting(NamedTuple):
    pixel_from_scan: np.ndarray  # (3, 4) to (x z, y z, z)
    depth: np.ndarray  # (H, W) metres, of the scan; 0 = empty
    boxes: np.ndarray  # (K, 4) pixels: left, top, right, bottom
    scores: np.ndarray  # (K, L) 0 to 1, for each label


def box_overlaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:  # (..., 4) each -> (...) IoU
    shared = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    common = shared.clip(0).prod(axis=-1)
    return common / (box_sizes(a).prod(axis=-1) + box_sizes(b).prod(axis=-1) - common + 1e-9)


def box_sizes(boxes: np.ndarray) -> np.ndarray:  # (..., 4) -> (..., 2)
    return (boxes[..., 2:] - boxes[..., :2]).clip(0)


class Projection:
    """Where the S samples of some P pieces fall in V views."""

    def __init__(self, pieces: Pieces, chosen: np.ndarray, views: Sequence[Sighting]) -> None:
        samples, self._starts = pieces.samples_of(chosen)
        matrices = np.array([view.pixel_from_scan for view in views])
        image = matrices[..., :3] @ pieces.samples[samples].T + matrices[..., 3:]
        depths = image[:, 2].clip(NEAREST / 2).astype(np.float32)  # (V, S)
        self._xy = image[:, :2].astype(np.float32) / depths[:, None]  # (V, 2, S)
        limits = np.array([view.depth.shape[::-1] for view in views])[..., None] - 1
        seen = ((self._xy > 0) & (self._xy < limits)).all(axis=1)
        seen &= (depths > NEAREST) & (depths < FARTHEST)
        for row, xy, z, view in zip(seen, self._xy, depths, views, strict=True):
            x, y = np.rint(xy[:, row]).astype(int)
            row[row] = (z[row] < view.depth[y, x] + HIDDEN) | (view.depth[y, x] == 0)
        self._weights = seen * pieces.weights[samples].astype(np.float32)
        self.shown = np.add.reduceat(self._weights, self._starts, axis=1)  # (V, P) square metres
        self.depths = np.minimum.reduceat(depths, self._starts, axis=1)  # (V, P) metres
        ends = np.where(seen[:, None], np.hstack([self._xy, -self._xy]), limits.max())
        self._ends = np.minimum.reduceat(ends.astype(np.float32), self._starts, axis=2)

    def bounds(self, members: np.ndarray) -> np.ndarray:  # (P,) bool -> (V, 4)
        """The boxes around what is visible of these pieces."""
        return self._ends[..., members].min(axis=2) * [1, 1, -1, -1]

    def held(self, views: np.ndarray, boxes: np.ndarray) -> np.ndarray:  # (K,), (K, 4) -> (K, P)
        """The visible area of each piece that lies in each of these views' boxes."""
        slack = SLACK * box_sizes(boxes) + SLACK_PIXELS
        low, high = (boxes[:, :2] - slack)[..., None], (boxes[:, 2:] + slack)[..., None]
        inside = ((self._xy[views] > low) & (self._xy[views] < high)).all(axis=1)
        return np.add.reduceat(inside * self._weights[views], self._starts, axis=1)
