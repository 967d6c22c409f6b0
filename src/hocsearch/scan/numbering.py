"""Class numbers are read as NYU40 ids. A scan's floor shows whether that is what they are."""

from pathlib import Path

import numpy as np

from hocsearch.errors import InputError
from hocsearch.geometry.mesh import Mesh, area_vectors
from hocsearch.scan.classes import NYU40
from hocsearch.scan.upright import FLOOR, FURNITURE, SQUARE

UNDERFOOT = ("floor", "floor mat", "otherstructure", "otherprop")
LEAST_AREA = 2.0  # square metres of floor
MOST = 0.8  # share of it


def confirm_nyu40(
    path: Path,
    mesh: Mesh,  # upright, in metres
    classes: np.ndarray,  # (N,) index into NYU40; negative = none
) -> None:
    heights = mesh.vertices[:, 2] - np.quantile(mesh.vertices[:, 2], 0.01)
    faces = mesh.faces[heights[mesh.faces[:, 0]] < FLOOR]
    vectors = area_vectors(Mesh(mesh.vertices, faces))
    areas = np.linalg.norm(vectors, axis=1)
    areas *= np.abs(vectors[:, 2]) > np.cos(SQUARE) * areas
    if areas.sum() < LEAST_AREA or heights.max() < FURNITURE[0]:
        return
    by_id = np.bincount(np.maximum(classes[faces[:, 0]], -1) + 1, areas)
    number = int(by_id.argmax())
    if number and by_id[number] > MOST * areas.sum() and NYU40[number - 1] not in UNDERFOOT:
        raise InputError(
            f"The floor of {path} has the class {number}, which as an NYU40 id means "
            f"{NYU40[number - 1]}, so its classes are numbered another way. Give each vertex's "
            "class by name, a line for each, in labels.txt beside it."
        )
