"""What every layout's reader returns: a scan as it stands in its files."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from hocsearch.errors import InputError
from hocsearch.geometry.mesh import Mesh

_PER_POINT = ("points", "colors", "normals", "instance", "classes")


@dataclass(frozen=True)
class Surface:
    points: np.ndarray  # (N, 3) float, in the file's frame
    faces: np.ndarray | None = None  # (F, 3) int; None for a point cloud
    colors: np.ndarray | None = None  # (N, 3) uint8
    normals: np.ndarray | None = None  # (N, 3) float; zero where unknown
    instance: np.ndarray | None = None  # (N,) int; negative = none
    classes: np.ndarray | None = None  # (N,) int, index into `class_names`; negative = none
    class_names: Sequence[str] = ()
    notes: list[str] = field(default_factory=list)
    wound: bool = True  # whether faces run counter-clockwise as seen from the scanned side

    @property
    def mesh(self) -> Mesh:
        return Mesh(self.points, np.empty((0, 3), np.int32) if self.faces is None else self.faces)

    def take(self, chosen: np.ndarray) -> "Surface":
        """The points with the given indices, and the faces that join only those."""
        arrays = {name: getattr(self, name) for name in _PER_POINT}
        taken = {name: array[chosen] for name, array in arrays.items() if array is not None}
        if self.faces is not None:
            renumbered = np.full(len(self.points), -1)
            renumbered[chosen] = np.arange(len(chosen))
            faces = renumbered[self.faces]
            taken["faces"] = faces[(faces >= 0).all(axis=1)]
        return replace(self, **taken)

    def noting(self, note: str) -> "Surface":
        return replace(self, notes=[*self.notes, note])


def check_length(path: Path, found: int, expected: int) -> None:
    if found != expected:
        raise InputError(
            f"{path} has {found} entries, but the scan has {expected} points. "
            "Use files from the same version of the scan."
        )


def color_bytes(colors: np.ndarray) -> np.ndarray:  # (N, 3) uint8
    """From bytes, 16-bit values, or floats that run to 1 or to 255."""
    if colors.dtype == np.uint8:
        return colors
    colors = np.nan_to_num(colors)
    brightest = colors.max(initial=0)
    white = 1 if brightest <= 1 else 255 if brightest <= 255 else 65535
    return (colors * np.float32(255 / white)).round().clip(0, 255).astype(np.uint8)
