"""A PLY mesh or point cloud, with whichever per-vertex properties it has."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from hocsearch.errors import InputError
from hocsearch.scan.classes import NYU40
from hocsearch.scan.ply_header import PLY_CLASS, PLY_INSTANCE
from hocsearch.scan.surface import Surface, color_bytes


def read_ply(path: Path) -> Surface:
    columns, faces = _load(path)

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
        if columns[name].dtype.kind == "u":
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
    from trimesh.exchange.ply import load_ply  # Slow to import, and arrays do not need it.
    from trimesh.geometry import triangulate_quads

    try:
        with path.open("rb") as file:
            loaded = load_ply(file, fix_texture=False, skip_materials=True)
        elements = loaded["metadata"]["_ply_raw"]
        vertex = elements["vertex"]
        if not vertex["length"]:
            raise InputError(f"{path} has no vertices. Export the scan again.")
        scalars = [name for name, kind in vertex["properties"].items() if "," not in kind]
        columns = {name: vertex["data"][name].ravel() for name in scalars}
        faces = triangulate_quads(loaded.get("faces", [])).astype(np.int32)
        cut = len(faces) < elements.get("face", {}).get("length", 0)
        if cut or any(len(c) != vertex["length"] or c.dtype == object for c in columns.values()):
            raise ValueError("it holds less than its header declares")
    except (OSError, ValueError, LookupError, TypeError, UnboundLocalError) as error:
        raise InputError(
            f"Cannot read {path} as a PLY file ({error}). If it is cut short, copy it again; "
            "otherwise export it again, as points or triangles."
        ) from error
    if len(faces) and not 0 <= faces.min() <= faces.max() < vertex["length"]:
        raise InputError(f"{path} has faces that name missing vertices. Export the scan again.")
    return columns, faces if len(faces) else None
