"""Reading a CAD file as triangles, in the file's own coordinates."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import tinyobjloader

from hocsearch.errors import InputError
from hocsearch.geometry.mesh import Mesh
from hocsearch.library.gltf import Gltf
from hocsearch.library.ply import read_ply
from hocsearch.library.polygons import Polygons, check_face_count, triangulate
from hocsearch.library.source import read_bytes

# tinyobjloader would read such a vertex, "v nan 1 2" or "v 0,5 1 2", with zeros in it.
BAD_OBJ_VERTEX = re.compile(r"\n[ \t]*v[ \t](?!(?:[ \t]*+[-+.\d][-+.\deE]*+){3}(?!\S)).*")
OFF_HEADER = re.compile(r"\s*(?:ST)?C?N?OFF\s*(\d+)\s+(\d+).*")  # ModelNet has "OFF490 518 0".
STL_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("extra", "<u2")])
STL_HEADER = 84  # bytes, of which the last four count the facets
STL_VERTEX = re.compile(rb"^[ \t]*vertex\s+(\S+)\s+(\S+)\s+(\S+)", re.IGNORECASE | re.MULTILINE)


def read_mesh(path: Path) -> Mesh:
    """Read an OBJ, OFF, PLY, STL, GLB or glTF file, leaving out materials, points and lines.

    The path may lead into a zip archive, as `library.source` describes.
    """
    readers = {
        ".obj": lambda: obj_polygons(parse_obj(read_text(path), "")),
        ".off": lambda: _off(read_text(path)),
        ".ply": lambda: read_ply(read_bytes(path))[0],
        ".stl": lambda: _stl(read_bytes(path)),
        ".glb": lambda: _gltf(path),
        ".gltf": lambda: _gltf(path),
    }
    with reading(path):
        if path.suffix.lower() not in readers:
            raise ValueError(f"its format is none of {', '.join(readers)}")
        polygons = readers[path.suffix.lower()]()
        return Mesh(polygons.vertices, polygons.corners[triangulate(polygons)])


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Parsers raise all sorts of errors on a damaged file. Give each as an InputError."""
    try:
        with np.errstate(all="ignore"):
            yield
    except OSError as error:
        culprit = "" if error.filename in (None, str(path)) else f" ({Path(error.filename).name})"
        cause = f"{error.strerror or error}{culprit}"
        raise InputError(f"Cannot read {path}: {cause}. Restore the file.") from error
    except Exception as error:
        cause = " ".join(str(error).split()).rstrip(".!")[:200]
        if not isinstance(error, ValueError):
            cause = f"it is damaged ({type(error).__name__}: {cause})"
        raise InputError(f"Cannot read {path}: {cause}. Export it again.") from error


def read_text(path: Path) -> str:
    text = read_bytes(path).decode("utf-8-sig", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse_obj(text: str, materials: str) -> Any:
    """tinyobjloader's reader, given the text of an OBJ file and of its MTL files."""
    text = "\n" + text.replace("\\\n", " ")
    check_face_count(text.count("\nf"))
    if bad := BAD_OBJ_VERTEX.search(text):
        raise ValueError(f"the vertex {bad[0].strip()[:60]!r} is not three finite numbers")
    reader, config = tinyobjloader.ObjReader(), tinyobjloader.ObjReaderConfig()
    config.triangulate = False  # It would split a concave quad along its shorter diagonal.
    if not reader.ParseFromString(text, materials, config):
        raise ValueError(reader.Error())
    return reader


def obj_polygons(reader: Any) -> Polygons:
    meshes = [shape.mesh for shape in reader.GetShapes()]
    return Polygons(  # Its numpy_* accessors return wrong values under NumPy 2.
        np.array(reader.GetAttrib().vertices, np.float64).reshape(-1, 3),
        np.fromiter(chain.from_iterable(mesh.vertex_indices() for mesh in meshes), np.int64),
        np.fromiter(chain.from_iterable(mesh.num_face_vertices for mesh in meshes), np.int64),
    )


def _off(text: str) -> Polygons:
    """Read here because trimesh accepts a file that is cut short, and Assimp a wrong index."""
    text = re.sub(r"#.*", "", text)
    if not (header := OFF_HEADER.match(text)):
        raise ValueError("it has no OFF header")
    vertex_count, face_count = map(int, header.groups())
    check_face_count(face_count)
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


def _stl(data: bytes) -> Polygons:
    """A binary file may begin with "solid" too, so its length tells the two kinds apart."""
    count = int.from_bytes(data[STL_HEADER - 4 : STL_HEADER], "little")
    if count and len(data) >= STL_HEADER + count * STL_FACET.itemsize:
        check_face_count(count)
        corners = np.frombuffer(data, STL_FACET, count, STL_HEADER)["corners"]
    elif b"endsolid" in data[-1000:].lower():
        corners = np.array(STL_VERTEX.findall(data), np.float64).reshape(-1, 3, 3)
    else:
        raise ValueError("it is cut short, or no STL file")
    vertices = corners.reshape(-1, 3).astype(np.float64)
    return Polygons(vertices, np.arange(len(vertices)), np.full(len(corners), 3))


def _gltf(path: Path) -> Polygons:
    if not (meshes := [primitive.mesh for primitive in Gltf(path).primitives()]):
        raise ValueError("it has no faces")
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    faces = np.concatenate(
        [mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)]
    )
    check_face_count(len(faces))
    vertices = np.concatenate([mesh.vertices for mesh in meshes])
    return Polygons(vertices, faces.ravel(), np.full(len(faces), 3))
