"""A generated CAD library in the layout of ShapeNetCore v2."""

from pathlib import Path

import numpy as np

from hocsearch.errors import InputError
from hocsearch.export.obj import write_obj
from hocsearch.files import atomic
from hocsearch.generate.furniture import DESIGNERS, Piece, make_piece
from hocsearch.geometry.transforms import affine, transform, upright_from
from hocsearch.library.categories import SYNSETS
from hocsearch.validation import suggestion

SYNSET_OF = {name: synset for synset, name in SYNSETS.items()}


def check_counts(counts: dict[str, int]) -> None:
    if not counts:
        raise InputError(f"No furniture to generate. Ask for some of: {', '.join(DESIGNERS)}.")
    if unknown := min(counts.keys() - DESIGNERS, default=None):
        raise InputError(f"Cannot generate {unknown!r}. {suggestion(unknown, DESIGNERS)}")


def model_from_piece(piece: Piece) -> np.ndarray:  # (4, 4)
    """ShapeNet's normalisation: Y up, front -Z, diagonal 1, the mean vertex at the origin."""
    linear = upright_from("y")[:3, :3].T / np.linalg.norm(piece.size)
    return affine(linear, -linear @ piece.mesh.vertices.mean(axis=0))


def write_model(folder: Path, piece: Piece) -> None:
    vertices = transform(model_from_piece(piece), piece.mesh.vertices)
    path = folder / SYNSET_OF[piece.category] / piece.id / "models" / "model_normalized.obj"
    with atomic(path) as partial:
        write_obj(partial, piece.mesh._replace(vertices=vertices))


def write_library(folder: Path, counts: dict[str, int], seed: int) -> None:
    """Write `counts[category]` models of each category. Smaller counts give a subset."""
    check_counts(counts)
    for category, count in counts.items():
        for index in range(count):
            write_model(folder, make_piece(seed, category, index))
