"""An object as it is asked for, and as it is handed to the search."""

from dataclasses import dataclass, field

import numpy as np

from hocsearch.alignments import Alignment
from hocsearch.geometry.boxes import Box


@dataclass(frozen=True)
class Request:
    """A labelled instance has `vertices` and gets its box from them; otherwise the reverse."""

    id: str
    label: str | None
    box: Box | None = None
    oriented: bool = False  # whether the box follows the object's own axes
    vertices: np.ndarray | None = None  # indices into the scan's


@dataclass(frozen=True)
class Cameras:
    camera_from_scan: np.ndarray  # (V, 4, 4)
    intrinsics: np.ndarray  # (V, 4) fx, fy, cx, cy
    shape: tuple[int, int]  # height, width
    sensor: np.ndarray | None  # (V, H, W) uint16 millimetres, 0 = missing; None if virtual
    silhouettes: np.ndarray | None = None  # (V, H, W) int8: 1 object, -1 not, 0 unknown


@dataclass(frozen=True)
class Target:
    id: str
    label: str | None
    category: str | None  # None searches the whole library
    box: Box
    oriented: bool
    box_is_given: bool  # If not, it bounds only what was scanned.
    vertices: np.ndarray  # the scan's vertices that belong to the object
    floor: float | None  # height of the floor around it
    walls: np.ndarray  # (K, 3) a x + b y + c is metres from a wall, positive on the object's side
    cameras: Cameras


@dataclass(frozen=True)
class SceneTargets:
    targets: list[Target | Alignment]  # in the order asked for; an Alignment has already failed
    virtual: bool  # whether the cameras are
    unmatched_labels: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def located(self) -> list[Target]:
        return [target for target in self.targets if isinstance(target, Target)]
