"""Triangle meshes as plain arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hocsearch.geometry.transforms import transform


class Mesh(NamedTuple):
    vertices: np.ndarray  # (N, 3) float
    faces: np.ndarray  # (F, 3) int


def moved(mesh: Mesh, a_from_b: np.ndarray) -> Mesh:
    return Mesh(transform(a_from_b, mesh.vertices), mesh.faces)


def joined(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes[:-1]])
    faces = [mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)]
    return Mesh(np.concatenate([mesh.vertices for mesh in meshes]), np.concatenate(faces))


def area_vectors(mesh: Mesh) -> np.ndarray:  # (F, 3) normals, as long as the face's area
    a, b, c = (mesh.vertices.take(corner, axis=0) for corner in mesh.faces.T)  # faster than []
    return np.cross(b - a, c - a) / 2


def face_areas(mesh: Mesh) -> np.ndarray:  # (F,)
    return np.linalg.norm(area_vectors(mesh), axis=1)


def sample_surface(mesh: Mesh, count: int, rng: np.random.Generator) -> np.ndarray:  # (count, 3)
    """Points spread uniformly by area, stratified over the faces, in face order."""
    area = np.cumsum(face_areas(mesh), dtype=np.float64)
    chosen = np.searchsorted(area, (np.arange(count) + rng.random(count)) / count * area[-1])
    a, b, c = (mesh.vertices[mesh.faces[chosen, corner]] for corner in range(3))
    along, across = np.sqrt(rng.random((count, 1))), rng.random((count, 1))
    return a + along * (b - a + across * (c - b))
