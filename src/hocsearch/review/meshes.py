"""Meshes that are light enough for a page, and the one block of bytes that carries them."""

import base64
import zlib
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from hocsearch import store
from hocsearch.geometry.grid import cubes_of
from hocsearch.geometry.images import brightness
from hocsearch.geometry.mesh import Mesh, area_vectors, face_areas
from hocsearch.library.clean import drop_unused
from hocsearch.library.shards import open_shard
from hocsearch.library.stored import stored_mesh
from hocsearch.scan.types import Scan

SCAN_FACES = 260_000  # at most, in a page
MODEL_FACES = 800_000  # of all of a page's models together
AREA_SAMPLES = 50_000  # faces from which a mesh's area is estimated
SUN = np.array([0.5, 0.2, 0.84])  # towards the light on the scan
AMBIENT = 0.7
GREY, GREY_AMBIENT = 225, 0.35  # of a scan without colours


class Model(NamedTuple):
    mesh: Mesh  # simplified, in the unit box
    unit_from_file: np.ndarray  # (4, 4)


class Scenery(NamedTuple):
    """A decimated scan."""

    mesh: Mesh
    normals: np.ndarray  # (F, 3) as long as the face's area
    colors: np.ndarray  # (N, 3) uint8 per vertex, with light and shade
    original: np.ndarray  # (N,) each vertex's index in the scan


def find_models(
    manifest: dict[str, Any], names: Collection[str], likely: Collection[str | None]
) -> dict[str, Model]:
    """Those of the named models that the library holds. `likely` categories are opened first."""
    found: dict[str, Model] = {}
    for category in sorted(manifest["categories"], key=lambda name: name not in likely):
        for name in manifest["categories"][category]["shards"]:
            if len(found) == len(names):
                return found
            shard = open_shard(store.entry("shards", name))
            for row, model in enumerate(shard.names):
                if model in names:
                    found[model] = Model(stored_mesh(shard.arrays, row), shard.unit_from_file[row])
    return found


def within_budget(meshes: Sequence[Mesh], budget: int) -> list[Mesh]:
    """Decimate only the heaviest meshes, so that all together have at most `budget` faces."""
    counts = np.sort([len(mesh.faces) for mesh in meshes])
    shares = (budget - np.cumsum(counts) + counts) / np.arange(len(counts), 0, -1)
    cap = int(shares.max(initial=0))
    return [drop_unused(Mesh(mesh.vertices, decimate(mesh, cap))) for mesh in meshes]


def scenery_of(scan: Scan) -> Scenery:
    faces = decimate(scan.mesh, SCAN_FACES)
    used = np.flatnonzero(np.bincount(faces.ravel()))
    mesh = drop_unused(Mesh(scan.mesh.vertices, faces))
    normals, corners = area_vectors(mesh), mesh.faces.ravel()
    light = np.bincount(corners, sunlight(scan, normals).repeat(3)) / np.bincount(corners)
    return Scenery(mesh, normals, (colors_of(scan, used) * light[:, None]).astype(np.uint8), used)


def colors_of(scan: Scan, vertices: np.ndarray) -> np.ndarray:  # (...) indices -> (..., 3)
    return np.full((*vertices.shape, 3), GREY) if scan.colors is None else scan.colors[vertices]


def sunlight(scan: Scan, normals: np.ndarray) -> np.ndarray:  # (F, 3) -> (F,) up to 1
    return brightness(normals, SUN, GREY_AMBIENT if scan.colors is None else AMBIENT)


def decimate(mesh: Mesh, most: int) -> np.ndarray:  # (F, 3), on some of the same vertices
    """At most `most` faces: the vertices in each cell of a grid are merged into one of them."""
    if len(mesh.faces) <= most:
        return mesh.faces
    step = 1 + len(mesh.faces) // AREA_SAMPLES
    areas = face_areas(mesh._replace(faces=mesh.faces[::step]))
    faces, cell = mesh.faces, np.sqrt(2 * step * areas.sum() / most)
    vertices = np.arange(len(mesh.vertices))
    while len(faces) > most:
        inverse, first = cubes_of(mesh.vertices[vertices], cell, mesh.vertices[0] - cell / 2)
        merged = np.empty(len(mesh.vertices), np.int32)
        merged[vertices], vertices = vertices[first][inverse], vertices[first]
        a, b, c = (merged[corner] for corner in faces.T)
        kept = (a != b) & (b != c) & (c != a)
        faces = np.sort(np.stack([a[kept], b[kept], c[kept]], axis=1))
        faces = faces[np.lexsort(faces.T)]
        faces = faces[np.diff(faces, axis=0, prepend=-1).any(axis=1)]
        cell *= 1.1 * np.sqrt(len(faces) / most)
    return faces


class Buffer:
    """Arrays end to end. The page makes a typed array from each description."""

    def __init__(self) -> None:
        self._bytes = bytearray()

    def add(self, array: np.ndarray, dtype: str) -> dict[str, Any]:
        self._bytes += bytes(-len(self._bytes) % 4)
        description = {"type": dtype, "offset": len(self._bytes), "length": array.size}
        self._bytes += array.astype(dtype).tobytes()
        return description

    def add_faces(self, mesh: Mesh) -> dict[str, Any]:
        return self.add(mesh.faces, "uint16" if len(mesh.vertices) < 2**16 - 1 else "uint32")

    def text(self) -> str:
        return base64.b64encode(zlib.compress(self._bytes, 1)).decode()
