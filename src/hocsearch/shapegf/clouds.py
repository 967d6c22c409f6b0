"""Point clouds as ShapeGF reads them."""

import numpy as np

from hocsearch.geometry.transforms import upright_from

ENCODER_POINTS = 2048  # per embedded cloud, as the authors'
Y_UP_FROM_Z_UP = upright_from("y")[:3, :3].T


def to_network_frame(points: np.ndarray) -> np.ndarray:  # (N, 3) Z up, any scale -> float32
    """Turn to Y up, centre the box, and make its longest side span [-1, 1]. Proportions stay."""
    turned = Y_UP_FROM_Z_UP @ points.T  # (3, N)
    low, high = turned.min(axis=1), turned.max(axis=1)
    half_side = (high - low).max() / 2 or 1.0
    return np.ascontiguousarray((turned.T - (low + high) / 2) / half_side, np.float32)
