"""`hocsearch retrieve` and its Python call. Apart from `api`, so that the main job skips it."""

import json
import os
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from hocsearch.api import CadLibrary, Changes, open_library, settings_of, thread_count
from hocsearch.errors import InputError
from hocsearch.geometry.boxes import Box
from hocsearch.library.listing import USUAL_UP, format_of
from hocsearch.library.read import read_mesh
from hocsearch.objects.clouds import surface_points, thinned
from hocsearch.retrieval.gallery import Gallery
from hocsearch.retrieval.standing import Stander
from hocsearch.retrieval.systems.ours import Retriever
from hocsearch.scan.frames import FARTHEST
from hocsearch.scan.given import surface_of
from hocsearch.scan.layout import MESH_SUFFIXES
from hocsearch.scan.meshes import read_file
from hocsearch.scan.surface import Surface
from hocsearch.settings import ScanSettings

LEAST_POINTS = 32  # of an object, once they are spread evenly
FLOATER = 0.05  # of the largest clump of points, up to which another is no part of the object
GAP, REACH = 0.15, 32  # diagonals between clumps; and how many such steps from the centre count
NAMED = 3  # categories in the notes
POOR = 22.0  # nats; the best model cost less than this for each of 262 scanned objects


@dataclass(frozen=True)
class Retrieval:
    models: list[str]  # all of the library's, best first, as paths within it
    distances: list[float]  # rising; the whole part counts the likelier categories
    categories: dict[str, float]  # probabilities, the likeliest first
    notes: list[str]  # how the object was understood


def retrieve(
    source: str | os.PathLike[str] | ArrayLike,  # a mesh or point-cloud file, or (N, 3) points
    library: CadLibrary,
    *,
    faces: ArrayLike | None = None,  # (F, 3), with points
    settings: Changes = None,
    threads: int | None = None,  # that index the library, if the store lacks its index
) -> Retrieval:
    """Rank the library's models for one segmented, partial object."""
    chosen = settings_of("retrieve", settings).scan
    if isinstance(source, str | os.PathLike):
        return _rank(*_read(Path(source).expanduser()), library, chosen, threads)
    points = _points("the object", surface_of(source, faces, None, None, {}))
    return _rank("the object", points, "z", library, chosen, threads)


def retrieve_from_folder(
    path: Path, folder: Path, overrides: dict[str, Any], threads: int | None
) -> Retrieval:
    """The object is read first, so that its faults show before a library is prepared."""
    chosen, read = settings_of("retrieve", {"scan": overrides.pop("scan", {})}).scan, _read(path)
    library = open_library(folder, settings=overrides, threads=threads)
    found = _rank(*read, library, chosen, threads)
    return replace(found, notes=library.notes + found.notes)


def _read(path: Path) -> tuple[str, np.ndarray, str]:  # its name, points and usual up axis
    kind = format_of(path.name)
    if not path.is_file() or kind not in USUAL_UP:
        formats = ", ".join(USUAL_UP)
        raise InputError(f"{path} is not a file of one of these formats: {formats}. Give one.")
    if f".{kind}" in MESH_SUFFIXES:  # These may also be point clouds.
        surface = read_file({"surface": path})
    else:
        surface = Surface(*read_mesh(path))
    return str(path), _points(str(path), surface), USUAL_UP[kind]


def _points(name: str, surface: Surface) -> np.ndarray:  # (N, 3)
    mesh = surface.take(np.flatnonzero((abs(surface.points) < FARTHEST).all(axis=1))).mesh
    mesh = mesh._replace(vertices=mesh.vertices.astype(float))
    points = thinned(_without_floaters(surface_points(mesh))) if len(mesh.vertices) else np.empty(0)
    if len(points) < LEAST_POINTS:
        raise InputError(
            f"Too little to go by in {name}: it is empty, or has fewer than {LEAST_POINTS} "
            "distinct points and no surface. Give a mesh or point cloud of one object."
        )
    return points


def _without_floaters(points: np.ndarray) -> np.ndarray:
    """Less the small clumps that lie apart, which would stretch the object's box."""
    core = Box.around(points, trim=FLOATER)
    cells = core.local(points) / max(GAP * np.linalg.norm(core.size), 1e-9)
    at = tuple((cells.clip(-REACH, REACH) + REACH).astype(int).T)
    filled = np.zeros((2 * REACH + 1,) * 3, bool)
    filled[at] = True
    clump = ndimage.label(filled, np.ones((3, 3, 3)))[0][at]
    counts = np.bincount(clump)
    return points[counts[clump] > FLOATER * counts.max()]


def _rank(
    name: str,
    points: np.ndarray,
    usual_up: str,
    library: CadLibrary,
    settings: ScanSettings,
    threads: int | None,
) -> Retrieval:
    retriever, stander = _index(json.dumps(library._manifest), thread_count(threads))
    gallery = retriever.gallery
    stance, notes = stander.stand(name, points, usual_up, settings)
    verdict = retriever.judge(stance.shape, stance.unit)
    models, distances = retriever.ranking(verdict)
    order = np.argsort(-verdict.categories, kind="stable")
    categories = {gallery.classes[n]: float(np.exp(verdict.categories[n])) for n in order}
    if len(categories) > 1:
        shares = [f"{category} ({share:.0%})" for category, share in categories.items()]
        notes.append(f"The likeliest categories are {', '.join(shares[:NAMED])}.")
    if verdict.misfit.min() > POOR:
        notes.append("No model fits it well. Is it one object, without the floor around it?")
    return Retrieval([gallery.ids[n] for n in models], distances.tolist(), categories, notes)


@lru_cache(maxsize=1)
def _index(manifest: str, threads: int) -> tuple[Retriever, Stander]:
    retriever = Retriever(Gallery(json.loads(manifest)), threads)
    return retriever, Stander(retriever, threads)
