"""The render-and-compare objective (equations 5 to 8 of the paper) for one object.

    L = mean over views [w_scan E_scan + w_sensor E_sensor + w_silhouette (1 - IoU)] + w_chamfer CD

E is the mean absolute depth error over an image's valid pixels once the candidate has replaced the
object, and CD the mean distance from the object's points to the model's nearest sample. A virtual
camera's sensor depth is the rendered scan.

A batch of candidates is (N,) models and (N, 4, 4) poses, each a `scan_from_unit`.
"""

from typing import Protocol

import numpy as np

from hocsearch.geometry.transforms import affine
from hocsearch.kernels.loops import PACKET
from hocsearch.kernels.packing import kd_order
from hocsearch.kernels.pixels import ViewArrays
from hocsearch.kernels.raster import WIDTH
from hocsearch.objects.views import Views
from hocsearch.search.library import Pool
from hocsearch.settings import Weights

PART_PACKETS = 25  # about this many packets of points make one item of work


class Objective(Protocol):
    """All that a search strategy needs in order to score candidates."""

    @property
    def pool(self) -> Pool: ...

    def losses(self, models: np.ndarray, poses: np.ndarray) -> np.ndarray: ...


def relative(poses: np.ndarray, origin: np.ndarray) -> np.ndarray:  # (N, 3, 4) float32
    """Poses for the kernels, whose float32 is accurate only near the object."""
    moved = poses[:, :3].copy()
    moved[:, :, 3] -= origin
    return moved.astype(np.float32)


class PointDistance:
    """Equation 8, which on its own is also the baseline MSCD (equation 9)."""

    def __init__(self, pool: Pool, points: np.ndarray, in_order: bool = False) -> None:
        """Takes a multiple of PACKET points, `in_order` if neighbours already stand together."""
        self.pool, self._count = pool, len(points)
        packets = len(points) // PACKET
        self._parts = max(n for n in range(1, packets // PART_PACKETS + 2) if packets % n == 0)
        self._origin = points.mean(axis=0)
        local = (points - self._origin).astype(np.float32)
        local = local if in_order else local[kd_order(local, PACKET)]
        grouped = local.reshape(self._parts, -1, PACKET, 3)
        self._points = pool.device.hold(np.ascontiguousarray(grouped.swapaxes(2, 3)))

    def losses(self, models: np.ndarray, poses: np.ndarray) -> np.ndarray:
        return self._mean("distance_sums", models, poses, (), ())

    def moments(
        self, models: np.ndarray, poses: np.ndarray, core: float, reach: float
    ) -> np.ndarray:  # (N, 10, 10)
        """The mean of w [J r]^T [J r] over the points; see `kernels.points`."""
        limits = np.float32(core), np.float32(reach)
        return self._mean("surface_moments", models, poses, limits, (10, 10))

    def far_losses(self, models: np.ndarray, poses: np.ndarray, reach: float) -> np.ndarray:
        """What points beyond about `reach` of the model add to `losses`."""
        return self.losses(models, poses) - self.moments(models, poses, 1e-7, reach)[:, 9, 9]

    def _mean(
        self, kernel: str, models: np.ndarray, poses: np.ndarray, limits: tuple, shape: tuple
    ) -> np.ndarray:
        sums = self.pool.device.run(
            kernel,
            self.pool.models,
            models,
            relative(poses, self._origin),
            (self._points, *limits),
            (self._parts, *shape),
        )
        return sums.sum(axis=1, dtype=np.float64) / self._count


class RenderAndCompare:
    def __init__(self, pool: Pool, views: Views, points: np.ndarray, weights: Weights) -> None:
        self.pool, self._weights = pool, weights
        self._distance = PointDistance(pool, points)
        self._origin = points.mean(axis=0)
        self._pixel_from_local = views.pixel_from_scan @ affine(np.eye(3), self._origin)
        self._mask_pixels = np.count_nonzero(views.mask, axis=(1, 2))
        scan, background = _padded(views.scan), _padded(views.background)
        sensor = scan if views.sensor is None else _padded(views.sensor)
        to_scan = _empty_slot(scan, background)
        to_sensor = to_scan if sensor is scan else _empty_slot(sensor, background)
        valid, error = np.stack([to_scan, to_sensor], axis=-1)
        self._pixel_weights = [weights.scan, weights.sensor] / np.maximum(valid, 1) / len(scan)
        self._held_weights = pool.device.hold(self._pixel_weights.astype(np.float32))
        self._empty_loss = float((self._pixel_weights * error).sum())
        self._views = pool.device.hold(
            ViewArrays(
                self._pixel_from_local.astype(np.float32),
                scan,
                background,
                sensor,
                views.scan.shape[2],
            )
        )

    def losses(self, models: np.ndarray, poses: np.ndarray) -> np.ndarray:
        sums = self._run("view_sums", models, poses, (), 4)
        return self._image_loss(sums) + self._weights.chamfer * self._distance.losses(models, poses)

    def gradients(self, models: np.ndarray, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Losses, and their (N, 9) derivatives by the steps of `poses.stepped`.

        As with any hard rasteriser, the derivatives hold every pixel's face fixed, so the
        silhouette term contributes none.
        """
        sums = self._run("view_gradients", models, poses, (self._held_weights,), 16)
        local = affine(poses[:, :3, :3], poses[:, :3, 3] - self._origin)
        pixel_from_unit = affine(self._pixel_from_local[..., :3], self._pixel_from_local[..., 3])
        pixel_from_unit = pixel_from_unit @ local[:, None]
        size = np.linalg.norm(local[:, :3, :3], axis=1)
        axes = pixel_from_unit[..., :3, :3] / size[:, None, None]
        pulls = sums[..., 4:].reshape(*sums.shape[:2], 3, 4)
        # Force along each of the pose's axes, times the point (in the unit box, and 1) it acts on.
        force = (axes.mT @ pulls @ np.linalg.inv(pixel_from_unit).mT).sum(axis=1)
        lever = force[..., :3] * size[:, None]
        torque = (lever - lever.mT)[:, (2, 0, 1), (1, 2, 0)]
        depth = np.hstack([force[..., 3], force.diagonal(axis1=1, axis2=2), torque])
        chamfer = self._weights.chamfer * self._distance.moments(models, poses, 1e-7, 1e9)[:, 9]
        return self._image_loss(sums) + chamfer[:, 9], depth + chamfer[:, :9]

    def _run(
        self, kernel: str, models: np.ndarray, poses: np.ndarray, extra: tuple, values: int
    ) -> np.ndarray:
        return self.pool.device.run(
            kernel,
            self.pool.models,
            models,
            relative(poses, self._origin),
            (self._views, *extra),
            (len(self._mask_pixels), values),
        )

    def _image_loss(self, sums: np.ndarray) -> np.ndarray:
        depth = self._empty_loss + (sums[..., :2] * self._pixel_weights).sum(axis=(1, 2))
        union = self._mask_pixels + sums[..., 2] - sums[..., 3]
        mismatch = (union - sums[..., 3]) / np.maximum(union, 1)
        return depth + self._weights.silhouette * mismatch.mean(axis=1)


def _padded(images: np.ndarray) -> np.ndarray:
    extra = -images.shape[2] % WIDTH
    return np.pad(images, ((0, 0), (0, 0), (0, extra))) if extra else np.ascontiguousarray(images)


def _empty_slot(measured: np.ndarray, background: np.ndarray) -> np.ndarray:  # (2, V)
    """Valid pixels, and their summed depth error with no model in the object's place."""
    valid = measured > 0
    error = (np.abs(background - measured) * valid).sum(axis=2).sum(axis=1, dtype=np.float64)
    return np.array([np.count_nonzero(valid, axis=(1, 2)), error])
