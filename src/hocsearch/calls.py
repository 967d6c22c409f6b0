"""What all Python calls share: settings and a library. It loads no stage that reads a room."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from hocsearch.alignments import Alignment
from hocsearch.errors import InputError
from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import transform
from hocsearch.library.prepare import prepare_library
from hocsearch.library.read import read_mesh
from hocsearch.library.scale import with_scale
from hocsearch.pipeline.config import default_config, nested
from hocsearch.settings import Settings
from hocsearch.shapegf.embed import embed_library
from hocsearch.tree.build import build_trees

Changes = Mapping[str, Any] | None
SECTIONS = {  # of the settings, and the call that takes them
    "open_library": ("library", "embedding", "tree"),
    "load_scan": ("scan",),
    "retrieve": ("scan",),
    "fit_scan": ("device", "detect", "objects", "search", "refine", "scene"),
}


@dataclass(frozen=True)
class CadLibrary:
    folder: Path
    categories: dict[str, int]  # and how many models each has
    notes: list[str]  # how it was understood
    _reading: list[str] = field(repr=False)  # those of the notes that are not about scaling models
    _manifest: dict[str, Any] = field(repr=False)
    _checkpoint: Path | None = field(repr=False)

    def placed_mesh(self, alignment: Alignment) -> Mesh:
        """The full model as (N, 3) vertices and (F, 3) faces, in the coordinates of the scan."""
        if alignment.model is None:
            raise InputError(f"Object {alignment.id} has no model: {alignment.reason}")
        vertices, faces = read_mesh(self.folder / alignment.model)
        return Mesh(transform(np.array(alignment.scan_from_model), vertices), faces)


def open_library(
    folder: str | os.PathLike[str], *, settings: Changes = None, threads: int | None = None
) -> CadLibrary:
    """Prepare a folder of CAD files, or find it prepared in the store."""
    chosen, workers = settings_of("open_library", settings), thread_count(threads)
    own, checkpoint = chosen.library, chosen.embedding.checkpoint
    shards = prepare_library(Path(folder).expanduser(), own.up, None, workers)
    embedded = embed_library(with_scale(shards, own.scale, own.unit), checkpoint, workers)
    manifest = build_trees(embedded, chosen.tree.branching, chosen.tree.seed)
    counts = {name: entry["models"] for name, entry in manifest["categories"].items()}
    notes = manifest["notes"], shards["notes"]
    return CadLibrary(Path(manifest["folder"]), counts, *notes, manifest, checkpoint)


def settings_of(call: str, changes: Changes) -> Settings:
    overrides = nested((changes or {}).items())
    chosen = default_config().settings_with(overrides, "`settings`")
    if section := min(overrides.keys() - {"preset", *SECTIONS[call]}, default=None):
        owner = next((name for name in SECTIONS if section in SECTIONS[name]), "the workflow")
        raise InputError(f"{section} has no effect here. Give it to {owner}.")
    return chosen


def require(argument: str, value: object, kind: type, maker: str) -> None:
    if not isinstance(value, kind):
        raise InputError(f"`{argument}` is a {type(value).__name__}. Give what {maker} returns.")


def thread_count(count: int | None) -> int:
    return max(count or os.cpu_count() or 1, 1)
