"""What every retrieval system is given, and what it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Literal, NamedTuple

import numpy as np

from hocsearch.errors import InputError
from hocsearch.geometry.mesh import Mesh
from hocsearch.retrieval.gallery import Gallery

Preset = Literal["paper", "small"]


@dataclass(frozen=True, eq=False)
class Query:
    """One segmented, partial object. It has no label and no pose."""

    id: str
    mesh: Mesh  # metres, Z up, any heading and position; a point cloud has (0, 3) faces
    colors: np.ndarray | None = None  # (N, 3) uint8 per vertex
    normals: np.ndarray | None = None  # (N, 3) per vertex, towards the sensor

    def __post_init__(self) -> None:
        vertices = self.mesh.vertices
        if not np.isfinite(vertices).all():
            raise InputError(f"The query {self.id} has vertices that are not numbers. Remove them.")
        if not len(vertices) or not np.ptp(vertices, axis=0).any():
            raise InputError(
                f"The query {self.id} is empty: it has no two different points. "
                "Give a mesh or point cloud of one object."
            )

    @cached_property
    def digest(self) -> str:
        """Of its contents, for keys in the store."""
        arrays = (*self.mesh, self.colors, self.normals)
        return sha256(b"".join(a.tobytes() for a in arrays if a is not None)).hexdigest()[:32]


class Example(NamedTuple):
    query: Query
    category: str  # one of the gallery's `classes`
    subcategory: str


@dataclass(frozen=True, eq=False)
class Task:
    gallery: Gallery
    training: Sequence[Example] = ()
    validation: Sequence[Example] = ()
    preset: Preset = "paper"  # each system has its own sizes for it
    device: str = "cpu"  # auto, cpu or cuda
    threads: int = 1
    seed: int = 0
    backbone: str = "alexnet"  # or resnet18: under the view networks that had AlexNet in the paper


class Ranking(NamedTuple):
    models: np.ndarray  # (n,) distinct gallery indices, best first; n is 1 or more
    distances: np.ndarray  # (n,) on the system's own scale

    @classmethod
    def by(cls, distances: np.ndarray) -> "Ranking":  # (M,) of every model
        order = np.argsort(distances, kind="stable")
        return cls(order, distances[order])


Ranker = Callable[[Query], Ranking]
Runs = dict[str, Ranker]  # what `build` returns if the system has several, by each run's name
