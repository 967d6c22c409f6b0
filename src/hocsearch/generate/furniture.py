"""Procedural pieces at their true size."""

from dataclasses import dataclass

import numpy as np

from hocsearch.generate import accessories, casework, seating
from hocsearch.generate.dice import Dice
from hocsearch.generate.parts import ROUND_SIDES, assemble
from hocsearch.geometry.boxes import Box
from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import yaw_rotation

DESIGNERS = {
    "chair": seating.chair,
    "table": casework.table,
    "cabinet": casework.cabinet,
    "bookshelf": casework.bookshelf,
    "sofa": seating.sofa,
    "bed": seating.bed,
    "trash bin": accessories.trash_bin,
    "display": accessories.display,
}
SYMMETRIES = {ROUND_SIDES: "__SYM_ROTATE_UP_INF", 4: "__SYM_ROTATE_UP_4", 2: "__SYM_ROTATE_UP_2"}
PROBE_WAVES = np.array([(17.0, 5.0, -29.0), (7.0, -23.0, 11.0), (3.0, 13.0, 19.0)])  # radians/m


@dataclass(frozen=True)
class Piece:
    category: str
    id: str
    label: str  # what a ScanNet annotator would call it
    mesh: Mesh  # metres, Z up, front +Y, its box centred on the Z axis and resting on z = 0
    size: np.ndarray  # (3,) metres


def make_piece(seed: int, category: str, index: int) -> Piece:
    dice = Dice("piece", seed, category, index)
    label, parts = DESIGNERS[category](dice)
    vertices, faces = assemble(parts)
    box = Box.around(vertices)
    foot = box.center - (0, 0, box.size[2] / 2)
    return Piece(category, dice.name, label, Mesh(vertices - foot, faces), box.size)


def symmetry(piece: Piece) -> str:
    """The Scan2CAD tag of the finest turn that maps the piece's vertices onto each other.

    Point sets are compared by a few Fourier coefficients, which ignore the order of the points.
    """

    def spectrum(radians: float) -> np.ndarray:
        return np.exp(1j * (piece.mesh.vertices @ yaw_rotation(radians) @ PROBE_WAVES)).sum(axis=0)

    for turns, tag in SYMMETRIES.items():
        if np.allclose(spectrum(0), spectrum(2 * np.pi / turns), rtol=0, atol=1e-6):
            return tag
    return "__SYM_NONE"
