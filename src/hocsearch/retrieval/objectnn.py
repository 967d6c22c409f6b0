"""A gathered data set's queries and targets, as the systems take them."""

from pathlib import Path
from typing import Any

from hocsearch.errors import InputError
from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import upright_from
from hocsearch.retrieval.gallery import Gallery
from hocsearch.retrieval.layout import LIBRARY, QUERIES
from hocsearch.retrieval.tables import read_tables
from hocsearch.retrieval.types import Example, Query
from hocsearch.scan.meshes import read_file

UP = "y"  # SceneNN's


def read_query(path: Path, up: str) -> Query:
    """From a PLY, OBJ or GLB file in metres, whose axis `up` points up."""
    if path.suffix.lower() not in (".ply", ".obj", ".glb"):
        raise InputError(f"The query {path} is not a PLY, OBJ or GLB file. Convert it.")
    surface, turn = read_file({"surface": path}), upright_from(up)[:3, :3]
    normals = None if surface.normals is None else surface.normals @ turn.T
    mesh = Mesh(surface.points @ turn.T, surface.mesh.faces)
    return Query(path.stem, mesh, surface.colors, normals)


def read_examples(data: Path, split: str, up: str = UP) -> list[Example]:
    """`split` is train, validation or test."""
    paths = {path.stem: path for path in (data / QUERIES).iterdir()}
    return [
        Example(read_query(paths[label.id], up), label.category, label.subcategory)
        for label in getattr(read_tables(data), split)
    ]


def open_gallery(data: Path, manifest: dict[str, Any]) -> Gallery:
    """`manifest` is that of the data set's prepared library."""
    labels = {label.id: label for label in read_tables(data).targets}
    paths = (path.relative_to(data / LIBRARY) for path in (data / LIBRARY).glob("*/*"))
    return Gallery(manifest, {path.as_posix(): labels[path.stem] for path in paths})
