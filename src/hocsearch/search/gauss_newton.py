"""Damped Gauss-Newton alignment of many candidates at once, with no rendering.

Three things pull on a pose: the object's points draw the model's surface to them, space that was
seen to be empty pushes it out, and the prior holds what neither sees. Both data terms are robust,
so that stray points in a mask and parts that the model lacks count for little.
"""

import numpy as np

from hocsearch.geometry.transforms import affine
from hocsearch.kernels.packing import MODEL_POINTS
from hocsearch.objects.views import Views
from hocsearch.search.library import Pool
from hocsearch.search.objective import PointDistance, relative
from hocsearch.search.poses import SIZE, sizes, stepped
from hocsearch.search.prior import Prior
from hocsearch.search.space import carve, distance_to

POINTS = 256  # of the object, and of the model
CORE = 0.01  # metres within which a residual is noise
REACH = 0.2, 0.06  # of the object's diagonal, beyond which one is an outlier: at first, at last
LOSS_PER_METRE = 4.0  # what a metre of mean distance counts against the prior
DAMPING = 0.25  # per metre
OVERSHOOT = 1.5  # Distances to samples understate how freely a surface slides, so steps are short.
CELLS, FINEST = 56, 0.015  # along the longest side of the grid of empty space; metres
RIGID = 1e6  # damping of a change of size that the library's scale forbids
UPRIGHT = [0, 1, 2, 3, 4, 5, 8]


class GaussNewton:
    def __init__(
        self, pool: Pool, views: Views, points: np.ndarray, bounds: np.ndarray, prior: Prior
    ) -> None:
        """`bounds` is any points that span where the object may be."""
        self._pool, self._prior = pool, prior
        self._surface = PointDistance(pool, points[np.arange(POINTS) * len(points) // POINTS])
        self._diagonal = float(np.linalg.norm(np.ptp(bounds, axis=0)))
        self._origin = bounds.min(axis=0) - self._diagonal / 8
        extent = np.ptp(bounds, axis=0) + self._diagonal / 4
        cell = max(extent.max() / CELLS, FINEST)
        shape = tuple(np.ceil(extent / cell).astype(int) + 1)
        pixel_from_cell = views.pixel_from_scan @ affine(np.eye(3) * cell, self._origin)
        allowed = carve(pixel_from_cell, shape, views.scan - cell, 1.0, 0.0) == 0
        allowed[tuple(np.rint((points - self._origin) / cell).astype(int).T)] = True
        self._cell_from_local = pool.device.hold(np.eye(3, 4, dtype=np.float32) / np.float32(cell))
        self._clearance = pool.device.hold(distance_to(allowed, CELLS // 4) * np.float32(cell))

    def align(self, models: np.ndarray, poses: np.ndarray, steps: int, upright: bool) -> np.ndarray:
        free = np.array(UPRIGHT if upright else range(9))
        poses = self._pool.conform(models, poses)
        for reach in np.geomspace(*REACH, steps) * self._diagonal:
            moments = self._surface.moments(models, poses, CORE, reach)
            moments += self._intrusion(models, poses, reach)
            moments += self._expectation(models, poses) / LOSS_PER_METRE
            lever = np.hstack(
                [np.ones((len(poses), 6)), sizes(poses).max(axis=1)[:, None] ** 2 * [1, 1, 1]]
            )
            normal = moments[:, :9, :9] + DAMPING * lever[:, None] * np.eye(9)
            if self._pool.scale != "free":
                normal[:, SIZE, SIZE] += RIGID * (np.eye(3) - self._pool.freedom(models))
            step = np.zeros((len(poses), 9))
            step[:, free] = -np.linalg.solve(normal[:, free][..., free], moments[:, free, 9:])[
                ..., 0
            ]
            poses = self._pool.stepped(models, poses, OVERSHOOT * step)
        return poses

    def _intrusion(self, models: np.ndarray, poses: np.ndarray, reach: float) -> np.ndarray:
        limits = MODEL_POINTS // (2 * POINTS), np.float32(CORE), np.float32(reach)
        return self._pool.device.run(
            "intrusion_moments",
            self._pool.models,
            models,
            relative(poses, self._origin),
            (self._cell_from_local, self._clearance, *limits),
            (1, 10, 10),
        )[:, 0] / (2 * POINTS)

    def _expectation(self, models: np.ndarray, poses: np.ndarray) -> np.ndarray:
        """The prior's moments, with derivatives by forward differences."""
        nudge = 1e-4
        nudged = stepped(
            np.repeat(poses, 10, axis=0), np.tile(np.eye(10, 9) * nudge, (len(poses), 1))
        )
        rows = self._prior.residuals(np.repeat(models, 10), nudged).reshape(len(poses), 10, -1)
        rows[:, :9] = (rows[:, :9] - rows[:, 9:]) / nudge
        return rows * self._prior.weights(rows[:, 9:]) @ rows.mT
