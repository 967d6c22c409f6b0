"""What the readers hand to later stages: metres, Z up, OpenCV camera axes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hocsearch.errors import InputError
from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import UP_ROTATIONS, upright_from

UNLABELLED = "unlabelled"  # the label of an instance that has an id but no class


@dataclass(frozen=True)
class Scan:
    name: str
    mesh: Mesh  # Point clouds are triangulated, so there are always faces.
    colors: np.ndarray | None  # (N, 3) uint8 per vertex
    instance: np.ndarray  # (N,) int32 per vertex; -1 = none
    labels: dict[int, str]  # instance -> label; empty if the scan has no labels
    file_from_scan: np.ndarray  # (4, 4) back to the coordinates of the user's file
    notes: tuple[str, ...] = ()  # what the user should know about how it was read


class Photo(NamedTuple):
    """A colour image, taken from the pose of its depth frame."""

    pixels: np.ndarray  # (H, W, 3) uint8 RGB
    intrinsics: np.ndarray  # (4,) fx, fy, cx, cy for that size


@dataclass(frozen=True)
class Frames:
    """The tracked frames of a capture. Depth is read on demand."""

    names: list[str]
    scan_from_camera: np.ndarray  # (F, 4, 4)
    intrinsics: np.ndarray  # (F, 4) fx, fy, cx, cy; the first pixel's centre is (0, 0)
    shape: tuple[int, int]  # height and width of the depth maps
    read_depth: Callable[[int], np.ndarray]  # (H, W) float32 metres along camera z; 0 = missing
    skipped: int = 0  # frames left out for a bad pose or missing depth
    photos: Mapping[int, Callable[[], Photo]] = field(default_factory=dict)  # by frame


def scan_from_file(up: str) -> np.ndarray:  # (4, 4)
    """The rotation that stands a scan upright. Every layout has Z up unless the user says not."""
    if up != "auto" and up not in UP_ROTATIONS:
        raise InputError(f"'{up}' is not an up axis. Use auto, {', '.join(UP_ROTATIONS)}.")
    return upright_from("z" if up == "auto" else up)
