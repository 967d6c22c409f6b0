"""What the readers hand to later stages: metres, Z up, OpenCV camera axes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hocsearch.geometry.mesh import Mesh

if TYPE_CHECKING:
    from hocsearch.scan.tiles import TiledMesh

UNLABELLED = "unlabelled"  # the label of an instance that has an id but no class


class Corrections(NamedTuple):
    """How a capture's frames depart from what their layout says. The defaults change nothing."""

    inverted: bool = False  # Poses run the other way.
    flipped: bool = False  # Camera y and z point the other way.
    depth_factor: float = 1.0  # Depths are multiplied by this.
    pose_unit: float = 1.0  # metres
    intrinsics_width: int = 0  # of the image that the intrinsics are for; 0 = as stated
    intrinsics_height: int = 0


@dataclass(frozen=True, eq=False)
class Scan:
    name: str
    mesh: Mesh  # Point clouds are triangulated, so there are always faces.
    colors: np.ndarray | None  # (N, 3) uint8 per vertex
    instance: np.ndarray  # (N,) int32 per vertex; -1 = none
    labels: dict[int, str]  # instance -> label; empty if the scan has no labels
    file_from_scan: np.ndarray  # (4, 4) a rotation times a scale, back to the user's coordinates
    notes: tuple[str, ...] = ()  # what the user should know about how it was read
    corrections: Corrections | None = field(default_factory=Corrections)  # None: use no frames

    @property
    def unit(self) -> float:
        """The metres in one unit of the user's file."""
        return round(1 / float(np.linalg.norm(self.file_from_scan[:3, 0])), 12)

    @cached_property
    def tiles(self) -> "TiledMesh":
        from hocsearch.scan.tiles import TiledMesh  # loads Numba

        return TiledMesh(self.mesh)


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
