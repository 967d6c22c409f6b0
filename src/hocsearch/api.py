"""The workflow's job as Python calls, on paths and arrays. They share its store.

`settings` takes keys of config.yaml, such as {"search.iterations": 400}. `threads` defaults to all.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from hocsearch.alignments import Alignment, SceneAlignments
from hocsearch.calls import CadLibrary, Changes, require, settings_of, thread_count
from hocsearch.detect.requests import account_of, from_detections
from hocsearch.errors import InputError
from hocsearch.kernels.device import open_device
from hocsearch.library.categories import UNCATEGORIZED
from hocsearch.objects.requests import from_entries, from_file, from_labels
from hocsearch.objects.types import SceneTargets
from hocsearch.pipeline.detectors import DetectorRun
from hocsearch.pipeline.jobs.objects import targets_of
from hocsearch.pipeline.jobs.scan import remembered_scan
from hocsearch.pipeline.jobs.verify import verified
from hocsearch.pipeline.notes import with_notes
from hocsearch.pipeline.sources import Source, check_source, choose_source, is_detector, weights_of
from hocsearch.scan.frames import open_frames
from hocsearch.scan.given import surface_of
from hocsearch.scan.read import scan_of
from hocsearch.scan.types import Frames, Scan
from hocsearch.scene.revise import revise
from hocsearch.search.embeddings import embed_targets
from hocsearch.search.library import Library
from hocsearch.search.scene import SceneSearch
from hocsearch.settings import Settings

__all__ = ["Alignment", "InputError", "SceneAlignments"]

Objects = str | os.PathLike[str] | Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class LoadedScan:
    name: str
    notes: list[str]  # what was corrected in reading it
    _scan: Scan = field(repr=False)
    _frames: Frames | None = field(repr=False)
    _path: Path | None = field(repr=False)


def load_scan(path: str | os.PathLike[str], *, settings: Changes = None) -> LoadedScan:
    """Read and check a capture folder, a mesh or a point cloud."""
    place = Path(path).expanduser()
    scan = remembered_scan(place, settings_of("load_scan", settings).scan)
    return LoadedScan(scan.name, list(scan.notes), scan, open_frames(place, scan), place.absolute())


def scan_from_arrays(
    points: ArrayLike,  # (N, 3)
    faces: ArrayLike | None = None,  # (F, 3); None for a point cloud
    *,
    colors: ArrayLike | None = None,  # (N, 3) bytes, or floats up to 1
    instances: ArrayLike | None = None,  # (N,) each point's object; negative for none
    labels: Mapping[int, str] | None = None,  # of those objects
    name: str = "scan",
    settings: Changes = None,
) -> LoadedScan:
    surface = surface_of(points, faces, colors, instances, labels or {})
    scan = scan_of(name, surface, settings_of("load_scan", settings).scan)
    return LoadedScan(name, list(scan.notes), scan, None, None)


def fit_object(
    scan: LoadedScan,
    library: CadLibrary,
    *,
    center: ArrayLike,  # of a box around it, as in an objects file
    size: ArrayLike,
    yaw_degrees: float | None = None,
    category: str | None = None,
    settings: Changes = None,
    threads: int | None = None,
) -> Alignment:
    """One object, as if it had no neighbours. Give several to `fit_scan` together."""
    box = {"center": center, "size": size, "yaw_degrees": yaw_degrees, "category": category}
    return fit_scan(scan, library, [box], settings=settings, threads=threads).objects[0]


def fit_scan(
    scan: LoadedScan,
    library: CadLibrary,
    objects: Objects = "auto",
    *,
    settings: Changes = None,
    threads: int | None = None,
) -> SceneAlignments:
    """`objects` is what `--objects` takes, or the entries of an objects file."""
    require("scan", scan, LoadedScan, "load_scan or scan_from_arrays")
    require("library", library, CadLibrary, "open_library")
    chosen, workers, room = settings_of("fit_scan", settings), thread_count(threads), scan._scan
    models = Library(library._manifest, open_device(chosen.device, 1))
    source, targets = _targets(scan, models, objects, chosen, workers)
    embeddings = {}
    if chosen.search.embeds_objects:
        embeddings = embed_targets(room, targets, library._checkpoint)
    method = chosen.search, chosen.refine
    search = SceneSearch(library._manifest, room, *method, None, embeddings)
    found, _ = search.run(targets, chosen.device, workers)
    result = revise(models, room, targets, found, {}, chosen.scene, *method, workers)
    return with_notes(result, Path(source).name, library.notes)


def _targets(
    scan: LoadedScan, models: Library, objects: Objects, chosen: Settings, threads: int
) -> tuple[Source, SceneTargets]:
    """What the rules `detect`, `verify` and `objects` do."""
    room, kinds, device = scan._scan, models.categories, chosen.device
    frames = None if chosen.objects.cameras == "virtual" else scan._frames
    if chosen.objects.cameras == "captured" and not frames:
        raise InputError(f"The scan {scan.name} has no frames. Set objects.cameras to auto.")
    source: Source = "boxes"
    notes = []
    if isinstance(objects, str | os.PathLike):
        source = choose_source(os.fspath(objects), bool(room.labels), chosen.detect)
        check_source(source, f"The scan {scan.name}", bool(room.labels))
    if is_detector(source):
        weights = weights_of(source, chosen.detect)
        names = None if kinds == [UNCATEGORIZED] else kinds
        found = DetectorRun(source, weights, room, scan._path, names, device, threads).detections()
        if chosen.detect.verify:
            method = chosen.search, chosen.refine
            found = verified(models, room, frames, found, chosen.objects.mapping, *method, threads)
        asked, notes = from_detections(found), [account_of(found)]
    elif isinstance(objects, str | os.PathLike):
        asked = from_labels(room) if source == "labels" else from_file(room, Path(source))
    else:
        asked = from_entries(room, {"objects": list(objects)}, "`objects`")
    seeing = chosen.objects, chosen.detect.silhouettes
    return source, targets_of(room, frames, asked, notes, kinds, *seeing, device, threads)
