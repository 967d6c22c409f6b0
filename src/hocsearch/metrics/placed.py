"""The models of a result, where it put them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hocsearch.alignments import Alignment
from hocsearch.geometry.boxes import Box
from hocsearch.geometry.mesh import moved
from hocsearch.geometry.transforms import UP_ROTATIONS
from hocsearch.library.categories import is_synset
from hocsearch.library.read import read_mesh
from hocsearch.scan.annotations import model_box

Z_UP = 0.0, 0.0, 1.0


class Placed:
    """An alignment whose status is "ok", with its model's geometry in the scan file's frame."""

    def __init__(
        self, alignment: Alignment, library: Path, library_up: str, scan_up: Sequence[float] = Z_UP
    ) -> None:
        if alignment.model is None or alignment.scan_from_model is None:
            raise ValueError(f"object {alignment.id} has no model")
        self.alignment = alignment
        self.category = alignment.category
        self.model = alignment.model
        self.front = "stated"  # or how `fronts.facing_alike` found it
        self.scan_from_model = np.array(alignment.scan_from_model)
        self.up = library_up if library_up != "auto" else self._likely_up(scan_up)
        mesh = read_mesh(library / self.model)
        self.mesh = moved(mesh, self.scan_from_model)
        used = mesh.vertices[np.unique(mesh.faces)]
        low, high = used.min(axis=0), used.max(axis=0)
        self.box: Box = model_box(self.scan_from_model, (low + high) / 2, high - low, self.up)

    def _likely_up(self, scan_up: Sequence[float]) -> str:
        """ShapeNet states it. Any other model's is the axis that the search stood upright."""
        if is_synset(self.model.partition("/")[0]):
            return "y"
        rising = np.array(scan_up) @ Box.from_matrix(self.scan_from_model).rotation
        return max(UP_ROTATIONS, key=lambda name: rising @ UP_ROTATIONS[name][2])
