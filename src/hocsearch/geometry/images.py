"""What every picture of a mesh needs: a camera's place and size, and light."""

import numpy as np
from numpy.typing import ArrayLike

HEADLAMP = np.array([0.35, 0.55, 0.76])  # in camera axes: from above the viewer's left shoulder
HALF_PIXEL = np.array([0, 0, 0.5, 0.5])  # from an image's corner to its first pixel's centre


def direction(
    azimuth: ArrayLike,  # (...) radians, counter-clockwise from +X
    elevation: ArrayLike,  # (...) radians above the level
) -> np.ndarray:  # (..., 3) unit
    around, up = np.broadcast_arrays(azimuth, elevation)
    return np.stack([np.cos(around) * np.cos(up), np.sin(around) * np.cos(up), np.sin(up)], -1)


def rescaled(
    intrinsics: np.ndarray,  # (..., 4) fx, fy, cx, cy
    factors: np.ndarray,  # (..., 2) by which the image's width and height grow
) -> np.ndarray:  # (..., 4)
    return (intrinsics + HALF_PIXEL) * np.tile(factors, 2) - HALF_PIXEL


def brightness(
    normals: np.ndarray,  # (F, 3) of any length; both sides are lit alike
    light: np.ndarray,  # (3,) unit
    ambient: float,  # where no light falls
) -> np.ndarray:  # (F,) up to 1
    facing = np.abs(normals @ light) / (np.linalg.norm(normals, axis=1) + np.finfo("f4").tiny)
    return ambient + (1 - ambient) * facing.clip(0, 1)
