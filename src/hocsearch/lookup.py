"""`hocsearch retrieve` and its Python call. Apart from `api`, so that the main job skips it."""

import json
import os
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hocsearch.calls import CadLibrary, Changes, open_library, require, settings_of, thread_count
from hocsearch.retrieval.gallery import Gallery
from hocsearch.retrieval.reading import points_of, read_object
from hocsearch.retrieval.standing import stand
from hocsearch.retrieval.systems.ours import Retriever
from hocsearch.scan.given import surface_of
from hocsearch.settings import ScanSettings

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
    require("library", library, CadLibrary, "open_library")
    chosen = settings_of("retrieve", settings).scan
    if isinstance(source, str | os.PathLike):
        return _rank(*read_object(Path(source).expanduser()), library, chosen, threads)
    points = points_of("the object", surface_of(source, faces, None, None, {}))
    return _rank("the object", points, "z", library, chosen, threads)


def retrieve_from_folder(
    path: Path, folder: Path, overrides: dict[str, Any], threads: int | None
) -> Retrieval:
    """The object is read first, so that its faults show before a library is prepared."""
    chosen = settings_of("retrieve", {"scan": overrides.pop("scan", {})}).scan
    read = read_object(path)
    library = open_library(folder, settings=overrides, threads=threads)
    found = _rank(*read, library, chosen, threads)
    return replace(found, notes=library._reading + found.notes)


def _rank(
    name: str,
    points: np.ndarray,
    usual_up: str,
    library: CadLibrary,
    settings: ScanSettings,
    threads: int | None,
) -> Retrieval:
    retriever = _index(json.dumps(library._manifest), thread_count(threads))
    gallery = retriever.gallery
    stance, notes = stand(retriever, name, points, usual_up, settings)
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
def _index(manifest: str, threads: int) -> Retriever:
    return Retriever(Gallery(json.loads(manifest)), threads)
