"""A user's one segmented object, as points spread evenly over it."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from hocsearch.errors import InputError
from hocsearch.geometry.boxes import Box
from hocsearch.library.listing import USUAL_UP, format_of
from hocsearch.library.read import read_mesh
from hocsearch.objects.clouds import surface_points, thinned
from hocsearch.scan.frames import FARTHEST
from hocsearch.scan.layout import MESH_SUFFIXES
from hocsearch.scan.meshes import read_file
from hocsearch.scan.surface import Surface

LEAST_POINTS = 32  # of an object, once they are spread evenly
FLOATER = 0.05  # of the largest clump of points, up to which another is no part of the object
GAP, REACH = 0.15, 32  # diagonals between clumps; and how many such steps from the centre count


def read_object(path: Path) -> tuple[str, np.ndarray, str]:  # its name, points and usual up axis
    kind = format_of(path.name)
    if not path.is_file() or kind not in USUAL_UP:
        formats = ", ".join(USUAL_UP)
        raise InputError(f"{path} is not a file of one of these formats: {formats}. Give one.")
    if f".{kind}" in MESH_SUFFIXES:  # These may also be point clouds.
        surface = read_file({"surface": path})
    else:
        surface = Surface(*read_mesh(path))
    return str(path), points_of(str(path), surface), USUAL_UP[kind]


def points_of(name: str, surface: Surface) -> np.ndarray:  # (N, 3)
    mesh = surface.take(np.flatnonzero((abs(surface.points) < FARTHEST).all(axis=1))).mesh
    mesh = mesh._replace(vertices=mesh.vertices.astype(float))
    points = thinned(_without_floaters(surface_points(mesh))) if len(mesh.vertices) else np.empty(0)
    if len(points) < LEAST_POINTS:
        raise InputError(
            f"Too little to go by in {name}: it is empty, or has fewer than {LEAST_POINTS} "
            "distinct points and no surface. Give a mesh or point cloud of one object."
        )
    return points


def _without_floaters(points: np.ndarray) -> np.ndarray:
    """Less the small clumps that lie apart, which would stretch the object's box."""
    core = Box.around(points, trim=FLOATER)
    cells = core.local(points) / max(GAP * np.linalg.norm(core.size), 1e-9)
    at = tuple((cells.clip(-REACH, REACH) + REACH).astype(int).T)
    filled = np.zeros((2 * REACH + 1,) * 3, bool)
    filled[at] = True
    clump = ndimage.label(filled, np.ones((3, 3, 3)))[0][at]
    counts = np.bincount(clump)
    return points[counts[clump] > FLOATER * counts.max()]
