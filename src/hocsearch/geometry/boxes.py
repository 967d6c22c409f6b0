"""Oriented boxes. A box is also a model's 9-DoF pose, since models are stored in the unit box."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hocsearch.geometry.transforms import affine, transform, yaw_rotation

STRAYS = 0.002  # share of scanned points that may lie beyond each face of their tightest box
UNIT_CORNERS = np.indices((2, 2, 2)).reshape(3, 8).T - 0.5


@dataclass(frozen=True)
class Box:
    center: np.ndarray  # (3,) metres
    rotation: np.ndarray  # (3, 3), columns are the box's axes
    size: np.ndarray  # (3,) full extent along each of those axes

    @classmethod
    def from_matrix(cls, world_from_unit: np.ndarray) -> "Box":
        size = np.linalg.norm(world_from_unit[:3, :3], axis=0)
        return cls(world_from_unit[:3, 3].copy(), world_from_unit[:3, :3] / size, size)

    @classmethod
    def around(cls, points: np.ndarray, yaw: float = 0.0, trim: float = 0.0) -> "Box":
        """The upright box of (N, 3) points, less the share `trim` of them beyond each face."""
        rotation = yaw_rotation(yaw)
        low, high = quantiles(rotation.T @ points.T, [trim, 1 - trim])
        return cls(rotation @ (low + high) / 2, rotation, high - low)

    @property
    def matrix(self) -> np.ndarray:  # (4, 4) world_from_unit, the unit box being [-0.5, 0.5]^3
        return affine(self.rotation * self.size, self.center)

    @property
    def corners(self) -> np.ndarray:  # (8, 3)
        return transform(self.matrix, UNIT_CORNERS)

    @property
    def yaw(self) -> float:  # radians
        return float(np.arctan2(self.rotation[1, 0], self.rotation[0, 0]))

    def local(self, points: np.ndarray) -> np.ndarray:  # (N, 3) metres along the box's axes
        return (points - self.center) @ self.rotation

    def contains(self, points: np.ndarray, margin: ArrayLike = 0.0) -> np.ndarray:  # (N,) bool
        local = np.abs(points @ self.rotation - self.center @ self.rotation)
        x, y, z = (local[..., axis] <= half for axis, half in enumerate(self.size / 2 + margin))
        return x & y & z  # NumPy is slow along a short last axis.

    def quarter_turned(self, turns: int) -> "Box":
        """The same volume, with its axes turned about its own Z."""
        return Box.from_matrix(self.matrix @ affine(yaw_rotation(turns * np.pi / 2)))


def quantiles(rows: np.ndarray, shares: ArrayLike) -> np.ndarray:  # (R, N) -> (*shares, R)
    """As `np.quantile`, whose partial sort is several times slower than NumPy's vectorised one."""
    ranked, place = np.sort(rows), np.asarray(shares) * (rows.shape[1] - 1)
    below, above = ranked.T[np.floor(place).astype(int)], ranked.T[np.ceil(place).astype(int)]
    return below + (above - below) * (place % 1)[..., None]


def tightest_box(points: np.ndarray) -> Box:
    """The upright box with the smallest footprint, to within a degree."""
    yaws = np.radians(np.arange(180))
    flat = (points[:, :2] - points[0, :2]).astype(np.float32)
    extents = np.stack([np.cos(yaws), np.sin(yaws)], axis=1, dtype=np.float32) @ flat.T
    extents.sort()
    skip = int(len(points) * 5 * STRAYS)
    widths = extents[:, -1 - skip] - extents[:, skip]
    return Box.around(points, yaws[np.argmin(widths[:90] * widths[90:])], STRAYS)
