"""Opening a scanned room like a doll's house, so that its furniture can be seen from outside."""

from collections.abc import Sequence

import numpy as np

from hocsearch.geometry.boxes import Box
from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import yaw_rotation

HEADROOM = 1.9  # metres above the floor at which the room is cut off
SKIRTING = 0.15  # metres of a near wall that are left standing
CELL = 0.05  # metres, of the floor plan
WALL_DEPTH = 4  # cells from the plan's edge within which a surface belongs to the wall


class Room:
    """A scan reduced to what decides how to look into it. Nothing relies on the faces' winding."""

    def __init__(self, mesh: Mesh, normals: np.ndarray) -> None:  # (F, 3) as long as the area
        self._corners = mesh.vertices[mesh.faces[:, 0]]
        height = self._corners[:, 2] - np.quantile(self._corners[:, 2], 0.02)
        self._raised = height > SKIRTING
        self.below_ceiling = height < HEADROOM  # (F,) bool
        level = normals[:, 0] + 1j * normals[:, 1]
        # Radians; four times the angle is the same for all four walls.
        self.yaw = float(np.angle(np.sum(level**4 / (np.abs(level) ** 3 + 1e-30))) / 4)

    def open_towards(self, viewer: np.ndarray, spared: Sequence[Mesh]) -> np.ndarray:  # (F,) bool
        """The faces below the ceiling, less the walls that hide the room from direction `viewer`.

        Furniture against such a wall is cut with it, except where a `spared` mesh stands.
        """
        axes = yaw_rotation(self.yaw)[:2, :2]
        plan = self._corners[:, :2] @ axes * np.sign(viewer[:2] @ axes)
        cells = np.floor(plan / CELL).astype(np.int64)
        near = np.zeros(len(cells), bool)
        for along, across in (cells.T, cells.T[::-1]):
            _, strip = np.unique(across, return_inverse=True)
            edge = np.full(strip.max() + 1, along.min())
            np.maximum.at(edge, strip, along)
            near |= along > edge[strip] - WALL_DEPTH
        cut = near & self._raised
        for mesh in spared:
            cut[cut] = ~Box.around(mesh.vertices, self.yaw).contains(self._corners[cut])
        return self.below_ceiling & ~cut
