"""Placed models as solid things that can be nudged."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

import numpy as np

from hocsearch.geometry.boxes import Box
from hocsearch.geometry.transforms import transform
from hocsearch.scene.contact import crosses
from hocsearch.scene.evidence import Evidence, Placement, remembered, rises
from hocsearch.search.library import Pool

UP = np.array([0.0, 0.0, 1.0])
SQUARE = 0.95  # least cosine between a side and a direction in which it may be moved alone
WALL_GAP = 0.001  # metres left before a wall
THROUGH_WALL = 0.26  # metres from which it is the wall that is in doubt
NOISE = 0.01  # metres by which any model may be moved to a wall
WALL_HARM = 0.04  # rise in loss that a wall may cause
MOST_TRIMMED = 0.45  # of a size


@dataclass(eq=False)
class Body:
    evidence: Evidence
    placed: Placement
    spares: list[Placement] = field(default_factory=list)  # other models that it may take
    sized: bool = False  # by its group or by the user
    support: Literal["floor", "wall", "object"] | None = None
    host: "Body | None" = None
    crossed: list["Body"] = field(default_factory=list)  # those that it could not be parted from
    trust: float = 1.0  # its confidence before anything was moved

    @property
    def rigid(self) -> bool:
        """Whether no side may be moved alone."""
        return self.sized or self.evidence.pool.scale != "free"

    @property
    def chosen(self) -> bool:
        """Whether the user gave its model. One of a group has its own fits as spares."""
        return self.sized and not self.spares

    @property
    def box(self) -> Box:
        return Box.from_matrix(self.placed.pose)

    @property
    def vertices(self) -> np.ndarray:  # (3 F, 3) the corners of its triangles
        return _placed_corners(self.evidence.pool, self.placed.model, self.placed.pose.tobytes())

    @property
    def bottom(self) -> float:
        """The simplified mesh may stop short of the original, which fills an upright box."""
        pose = self.placed.pose
        tilted = np.abs(pose[2, :2]).max() > 1e-6
        return float(self.vertices[:, 2].min() if tilted else pose[2, 3] - pose[2, 2] / 2)

    @property
    def wall_gaps(self) -> np.ndarray:  # (K,) metres; negative if it goes through
        walls = self.evidence.walls
        return (walls[:, :2] @ self.vertices[:, :2].T).min(axis=1) + walls[:, 2]

    def hits(self, other: "Body") -> bool:
        """Whether their surfaces cross."""
        a, b = self.placed.pose, other.placed.pose
        if (np.abs(a[:3, 3] - b[:3, 3]) > reach(a) + reach(b)).any():
            return False
        return crosses(self.vertices.reshape(-1, 3, 3), other.vertices.reshape(-1, 3, 3))

    def at(self, placed: Placement) -> "Body":
        return replace(self, placed=placed)

    def shifted(self, offset: np.ndarray) -> "Body":
        pose = self.placed.pose.copy()
        pose[:3, 3] += offset
        return self.at(self.placed._replace(pose=pose))

    def reaching(self, direction: np.ndarray, metres: float) -> "Body":
        """With the side that faces a unit `direction` moved that far along it.

        The far side stays, unless the body is rigid, too thin, or not square to the direction.
        """
        box = self.box
        along = direction @ box.rotation
        axis = np.abs(along).argmax()
        if self.rigid or abs(along[axis]) < SQUARE or metres < -MOST_TRIMMED * box.size[axis]:
            return self.shifted(direction * metres)
        moved = self.shifted(box.rotation[:, axis] * metres / along[axis] / 2)
        moved.placed.pose[:3, axis] *= 1 + metres / abs(along[axis]) / box.size[axis]
        return moved

    def out_of_walls(self) -> "Body":
        body = self
        for wall in range(len(self.evidence.walls)):
            if -THROUGH_WALL < body.wall_gaps[wall] < 0:
                body = body.against(wall) or body
        return body

    def against(self, wall: int) -> "Body | None":
        """With its side at that wall; None if this takes it off what was scanned of it."""
        toward, metres = (
            -np.append(self.evidence.walls[wall, :2], 0),
            self.wall_gaps[wall] - WALL_GAP,
        )
        options = [self.reaching(toward, metres), self.shifted(toward * metres)]
        if abs(metres) < NOISE:
            return options[0]
        harms = remembered(rises, self.evidence, self.placed, [one.placed for one in options])
        return next(
            (one for one, harm in zip(options, harms, strict=True) if harm < WALL_HARM), None
        )

    def with_bottom(self, height: float) -> "Body":
        moved = self.reaching(-UP, self.bottom - height)
        return moved.shifted(UP * (height - moved.bottom))  # A tilted one is not quite there yet.


def reach(poses: np.ndarray) -> np.ndarray:  # (..., 3) half the extent along the scan's axes
    return np.abs(poses[..., :3, :3]).sum(axis=-1) / 2


@lru_cache(32)
def _placed_corners(pool: Pool, model: int, pose: bytes) -> np.ndarray:
    return transform(np.frombuffer(pose).reshape(4, 4), _corners(pool, model))


@lru_cache(32)
def _corners(pool: Pool, model: int) -> np.ndarray:
    vertices, faces = pool.mesh(model)
    return vertices[faces.ravel()].astype(np.float64)
