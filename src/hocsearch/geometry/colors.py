"""Between sRGB, as screens and image files have it, and the linear light of glTF and USD."""

import numpy as np

KNEE, SLOPE = 0.0031308, 12.92  # of the straight part, in linear light (IEC 61966-2-1)
OFFSET, GAMMA = 0.055, 2.4


def to_linear(rgba: np.ndarray) -> np.ndarray:  # (4,) from 0 to 1
    rgb = rgba[:3]
    curve = ((rgb + OFFSET) / (1 + OFFSET)) ** GAMMA
    return np.append(np.where(rgb <= KNEE * SLOPE, rgb / SLOPE, curve), rgba[3])


def to_srgb(rgba: np.ndarray) -> np.ndarray:  # (4,)
    rgb = rgba[:3].clip(0, 1)
    curve = 1 + (1 + OFFSET) * (rgb ** (1 / GAMMA) - 1)
    return np.append(np.where(rgb <= KNEE, rgb * SLOPE, curve), rgba[3])
