"""What every reader of frames returns: a capture as it stands in its files."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hocsearch.geometry.transforms import affine, quaternion_rotation

Picture = Callable[[], np.ndarray]  # reads an image; safe to call from several threads
MILLIMETRES = 1000.0  # to the metre
NO_POSE = np.full((4, 4), np.nan)


class Pinhole(NamedTuple):
    fx: float
    fy: float
    cx: float  # The first pixel's centre is (0, 0).
    cy: float
    width: float = 0  # of the image for which those hold; 0 if the file does not say
    height: float = 0

    def from_corner(self) -> "Pinhole":
        """From COLMAP's and nerfstudio's convention, in which that centre is (0.5, 0.5)."""
        return self._replace(cx=self.cx - 0.5, cy=self.cy - 0.5)


View = tuple[np.ndarray, Pinhole]  # a (4, 4) pose and its camera
NO_CAMERA = Pinhole(np.nan, np.nan, np.nan, np.nan)


class Shot(NamedTuple):
    name: str
    pose: np.ndarray = NO_POSE  # (4, 4); not finite where tracking was lost
    camera: Pinhole = NO_CAMERA
    depth: Picture | None = None  # (H, W) integers or floats
    photo: Picture | None = None  # (H, W, 3) uint8
    confidence: Picture | None = None  # (H, W); 0 where the depth is not to be trusted


@dataclass(frozen=True)
class Recording:
    shots: list[Shot]
    inverted: bool = False  # whether poses take the world to the camera
    opengl: bool = False  # whether cameras have y up and look along -z
    depth_scale: float | None = None  # units to the metre; None for millimetres or float metres
    photo_camera: Pinhole | None = None  # None if it is the depth camera
    calibrated_on_photos: bool = False  # whether intrinsics that give no size are for the photos
    notes: tuple[str, ...] = ()


def pinhole(matrix: np.ndarray | list[float], width: float = 0, height: float = 0) -> Pinhole:
    """From the 9 or 16 numbers of a row-major camera matrix."""
    numbers = np.ravel(matrix).astype(float)
    if len(numbers) not in (9, 16):
        raise ValueError(f"a camera matrix has 9 or 16 numbers, not {len(numbers)}")
    rows = numbers.reshape(3 if len(numbers) == 9 else 4, -1).tolist()
    return Pinhole(rows[0][0], rows[1][1], rows[0][2], rows[1][2], float(width), float(height))


def rigid(numbers: np.ndarray | list[float]) -> np.ndarray:  # (4, 4)
    """From the 12 or 16 numbers of a row-major pose."""
    rows = np.array(numbers, float).reshape(-1, 4)
    if len(rows) not in (3, 4):
        raise ValueError(f"a pose has 12 or 16 numbers, not {rows.size}")
    if len(rows) == 4 and np.abs(rows[3, :3]).max() > 1e-4:  # It was written column by column.
        rows = rows.T
    return affine(rows[:3, :3], rows[:3, 3])


def quaternion_poses(xyzw: np.ndarray, shifts: np.ndarray) -> np.ndarray:  # (N, 4, 4)
    """From (N, 4) quaternions and (N, 3) translations; not finite if a quaternion is zero."""
    return affine(quaternion_rotation(xyzw), shifts)


def numbers_in(text: str) -> np.ndarray:  # (N,)
    lines = (line.partition("#")[0] for line in text.splitlines())
    return np.array(" ".join(lines).replace(",", " ").split(), float)


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig")
