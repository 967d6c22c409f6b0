"""A PLY mesh or point cloud, with whichever per-vertex properties it has."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from hocsearch.errors import InputError
from hocsearch.library.ply import read_elements
from hocsearch.library.polygons import Polygons, triangulate
from hocsearch.scan.classes import NYU40
from hocsearch.scan.limits import reading
from hocsearch.scan.ply_header import PLY_CLASS, PLY_INSTANCE, vertex_types
from hocsearch.scan.surface import Surface, color_bytes


def read_ply(path: Path) -> Surface:
    types = vertex_types(path)
    with reading(path, "a PLY file"), np.errstate(all="ignore"):
        return _surface(path, types, *_load(path))


def _surface(
    path: Path, types: dict[str, str], columns: dict[str, np.ndarray], faces: np.ndarray | None
) -> Surface:
    def stacked(names: Sequence[str]) -> np.ndarray | None:
        present = all(name in columns for name in names)
        return np.column_stack([columns[name] for name in names]) if present else None

    colors = stacked(("red", "green", "blue"))
    surface = Surface(
        np.column_stack([columns[axis] for axis in "xyz"]),
        faces,
        None if colors is None else color_bytes(colors),
        stacked(("nx", "ny", "nz")),
    )
    if name := next((name for name in PLY_INSTANCE if name in columns), None):
        instance = np.nan_to_num(columns[name], nan=-1).astype(np.int64)
        if types[name].startswith("u"):
            instance[instance == 0] = -1
            surface = surface.noting(f"`{name}` is unsigned, so 0 was taken to mean no instance.")
        surface = replace(surface, instance=instance)
    if PLY_CLASS not in columns:
        return surface
    ids = np.nan_to_num(columns[PLY_CLASS]).astype(np.int32)
    if ids.max() > len(NYU40):
        return surface.noting(
            f"Ignored `{PLY_CLASS}` in {path.name}: it reaches {ids.max()}, so it is no NYU40 id."
        )
    return replace(surface, classes=ids - 1, class_names=NYU40)


def _load(path: Path) -> tuple[dict[str, np.ndarray], np.ndarray | None]:
    """Each vertex property as an (N,) array, and the triangles if there are any."""
    vertex, faces = read_elements(path.read_bytes())
    columns = {name: column for name, column in vertex.items() if isinstance(column, np.ndarray)}
    if not columns.keys() >= {*"xyz"}:
        raise InputError(f"{path} has no vertices with x, y and z. Export the scan again.")
    if faces is None:
        return columns, None
    corners = faces.items.astype(np.int64)
    if len(corners) and not 0 <= corners.min() <= corners.max() < len(columns["x"]):
        raise InputError(f"{path} has faces that name missing vertices. Export the scan again.")
    if (faces.lengths == 3).all():
        return columns, corners.astype(np.int32).reshape(-1, 3)
    points = np.nan_to_num(np.column_stack([columns[axis] for axis in "xyz"]), posinf=0, neginf=0)
    return columns, corners[triangulate(Polygons(points, corners, faces.lengths))]
