"""Reading a CAD file as triangles, in the file's own coordinates."""

import re
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import mapbox_earcut
import numpy as np
import tinyobjloader

from hocsearch.errors import InputError
from hocsearch.geometry.mesh import Mesh

# tinyobjloader would read such a vertex, "v nan 1 2" or "v 0,5 1 2", with zeros in it.
BAD_OBJ_VERTEX = re.compile(r"\n[ \t]*v[ \t](?!(?:[ \t]*+[-+.\d][-+.\deE]*+){3}(?!\S)).*")
OFF_HEADER = re.compile(r"\s*(?:ST)?C?N?OFF\s*(\d+)\s+(\d+).*")  # ModelNet has "OFF490 518 0".


class Polygons(NamedTuple):
    vertices: np.ndarray  # (N, 3) float
    corners: np.ndarray  # (sum of sides,) int rows of `vertices`, polygon after polygon
    sides: np.ndarray  # (P,) int


def read_mesh(path: Path) -> Mesh:
    """Read an OBJ, OFF, PLY, STL or GLB file. Materials, points and lines are left out."""
    readers = {".obj": _obj, ".off": _off, ".ply": _ply, ".stl": _scene, ".glb": _scene}
    try:
        if path.suffix.lower() not in readers:
            raise ValueError(f"its format is none of {', '.join(readers)}")
        vertices, corners, sides = readers[path.suffix.lower()](path)
        if ((corners < 0) | (corners >= len(vertices))).any():
            raise ValueError("a face refers to a vertex that does not exist")
        if not (np.abs(vertices) < np.finfo(np.float32).max).all():
            raise ValueError("a vertex is not finite")
        mesh = _triangulate(Polygons(vertices.astype(np.float64), corners, sides))
        if not len(mesh.faces):
            raise ValueError("it has no faces")
    except Exception as error:  # Parsers raise all sorts of errors on a damaged file.
        cause = " ".join(str(error).split()).rstrip(".!") or type(error).__name__
        raise InputError(f"Cannot read {path}: {cause}. Export it again as triangles.") from error
    return mesh


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _obj(path: Path) -> Polygons:
    text = "\n" + _text(path).replace("\\\n", " ")
    if bad := BAD_OBJ_VERTEX.search(text):
        raise ValueError(f"the vertex {bad[0].strip()[:60]!r} is not three finite numbers")
    reader, config = tinyobjloader.ObjReader(), tinyobjloader.ObjReaderConfig()
    config.triangulate = False  # It would split a concave quad along its shorter diagonal.
    if not reader.ParseFromString(text, "", config):
        raise ValueError(reader.Error())
    meshes = [shape.mesh for shape in reader.GetShapes()]
    return Polygons(  # Its numpy_* accessors return wrong values under NumPy 2.
        np.reshape(reader.GetAttrib().vertices, (-1, 3)),
        np.fromiter(chain.from_iterable(mesh.vertex_indices() for mesh in meshes), np.int64),
        np.fromiter(chain.from_iterable(mesh.num_face_vertices for mesh in meshes), np.int64),
    )


def _off(path: Path) -> Polygons:
    """Read here because trimesh accepts a file that is cut short, and Assimp a wrong index."""
    text = re.sub(r"#.*", "", _text(path))
    if not (header := OFF_HEADER.match(text)):
        raise ValueError("it has no OFF header")
    vertex_count, face_count = map(int, header.groups())
    lines = list(filter(str.strip, text[header.end() :].splitlines()))
    if not vertex_count or len(lines) < vertex_count + face_count:
        raise ValueError("it is empty or cut short")
    sides, corners = [], []
    for line in lines[vertex_count : vertex_count + face_count]:
        words = line.split()
        sides.append(int(words[0]))
        corners += words[1 : 1 + sides[-1]]  # A colour may follow.
    if len(corners) != sum(sides):
        raise ValueError("a face is cut short")
    vertices = np.loadtxt(lines[:vertex_count], usecols=(0, 1, 2), ndmin=2)
    return Polygons(vertices, np.array(corners, np.int64), np.array(sides, np.int64))


def _ply(path: Path) -> Polygons:
    from trimesh.exchange.ply import load_ply

    with path.open("rb") as file:
        loaded = load_ply(file, fix_texture=False, skip_materials=True)
    if loaded.get("faces") is None:
        raise ValueError("it has no faces")
    face = loaded["metadata"]["_ply_raw"]["face"]  # as they were before trimesh fanned them out
    name = "vertex_indices" if "vertex_indices" in face["properties"] else "vertex_index"
    polygons = face["data"][name]
    if polygons.dtype.names:  # A binary list is a record of its length and its items.
        polygons = polygons["f1"]
    if len(polygons) != face["length"]:
        raise ValueError("it is cut short")
    corners = np.concatenate(list(polygons)).astype(np.int64)
    return Polygons(loaded["vertices"], corners, np.fromiter(map(len, polygons), np.int64))


def _scene(path: Path) -> Polygons:
    import trimesh

    mesh = trimesh.load_mesh(path, process=False, skip_materials=True)
    return Polygons(
        mesh.vertices.view(np.ndarray), np.ravel(mesh.faces), np.full(len(mesh.faces), 3)
    )


def _triangulate(polygons: Polygons) -> Mesh:
    """Split each polygon into a fan or, where a fan would fold over, by clipping ears."""
    vertices, corners, sides = polygons
    starts = np.cumsum(sides) - sides
    faces = [corners[starts[sides == 3, None] + np.arange(3)]]
    for count in np.unique(sides[sides > 3]):
        rings = corners[starts[sides == count, None] + np.arange(count)]
        spokes = vertices[rings[:, 1:]] - vertices[rings[:, :1]]
        blades = np.cross(spokes[:, :-1], spokes[:, 1:])
        normals = blades.sum(axis=1)
        folded = (np.einsum("pbk,pk->pb", blades, normals) < 0).any(axis=1)
        fan = [(0, corner, corner + 1) for corner in range(1, count - 1)]
        faces.append(rings[~folded][:, fan].reshape(-1, 3))
        for ring, normal in zip(rings[folded], normals[folded], strict=True):
            outline = np.delete(vertices[ring], np.abs(normal).argmax(), axis=1)
            ears = mapbox_earcut.triangulate_float64(outline, np.array([count], np.uint32))
            faces.append(ring[ears].reshape(-1, 3))
    return Mesh(vertices, np.concatenate(faces))
