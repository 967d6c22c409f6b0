"""Meshes and numbers as text."""

from pathlib import Path

import numpy as np

from hocsearch.geometry.mesh import Mesh


def write_obj(path: Path, mesh: Mesh, uv: np.ndarray | None = None) -> None:
    text = _lines("v %.6f %.6f %.6f\n", mesh.vertices)
    if uv is None:
        text += _lines("f %d %d %d\n", mesh.faces + 1)
    else:
        text += _lines("vt %.6f %.6f\n", uv)
        text += _lines("f %d/%d %d/%d %d/%d\n", np.repeat(mesh.faces + 1, 2, axis=1))
    path.write_text(text)


def _lines(pattern: str, rows: np.ndarray) -> str:
    return pattern * len(rows) % tuple(rows.ravel().tolist())
