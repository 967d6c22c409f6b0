"""What every reader of frames returns: a capture as it stands in its files."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Recording:
    names: list[str]
    file_from_camera: np.ndarray  # (F, 4, 4) OpenCV axes; not finite where tracking was lost
    has_depth: np.ndarray  # (F,) bool
    camera_matrix: np.ndarray  # (4, 4) of the depth camera
    units_per_metre: float
    read_units: Callable[[int], np.ndarray]  # (H, W) integers; safe to call from several threads
