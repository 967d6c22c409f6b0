"""Turning a triangle soup into a mesh that has each vertex and each face once."""

from pathlib import Path

import numpy as np

from hocsearch.errors import InputError
from hocsearch.geometry.mesh import Mesh, face_areas
from hocsearch.library.read import read_mesh

WELD_STEPS = 2**20  # per longest side; three such coordinates fit one integer
LEAST_AREA = 1e-14  # of a face, in squares of the longest side


def read_clean(path: Path) -> Mesh:
    mesh = clean(read_mesh(path))
    if not len(mesh.faces):
        raise InputError(f"{path} has no face with an area. Export the model again.")
    return mesh


def clean(mesh: Mesh) -> Mesh:
    """Weld vertices; drop faces without area, repeats of either winding, and unused vertices."""
    vertices, faces = drop_unused(mesh)
    longest = np.ptp(vertices, axis=0).max() or 1.0
    scaled = (vertices - vertices.min(axis=0)) / longest
    cells = np.rint(scaled * WELD_STEPS).astype(np.int64) @ (1, 2**21, 2**42)
    _, first, cell = np.unique(cells, return_index=True, return_inverse=True)
    faces = np.sort(first[cell][faces], axis=1)
    faces = faces[np.lexsort(faces.T)]
    is_new = np.diff(faces, axis=0, prepend=-1).any(axis=1)
    has_area = face_areas(Mesh(scaled, faces)) > LEAST_AREA
    return drop_unused(Mesh(vertices, faces[is_new & has_area]))


def drop_unused(mesh: Mesh) -> Mesh:
    used = np.zeros(len(mesh.vertices), dtype=bool)
    used[mesh.faces] = True
    return Mesh(mesh.vertices[used], (np.cumsum(used) - 1)[mesh.faces])
