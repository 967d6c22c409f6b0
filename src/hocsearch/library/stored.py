"""One model of a shard."""

from hocsearch.geometry.mesh import Mesh
from hocsearch.kernels.packing import ModelArrays


def stored_mesh(arrays: ModelArrays, row: int) -> Mesh:
    """Its simplified mesh, in the unit box."""
    faces = arrays.faces[arrays.face_start[row] : arrays.face_start[row + 1]]
    return Mesh(arrays.vertices[faces.min() : faces.max() + 1], faces - faces.min())
