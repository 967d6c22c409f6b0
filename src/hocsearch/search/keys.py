"""The keys under which the store remembers work on a scan's objects."""

from collections.abc import Sequence
from dataclasses import astuple, replace

from hocsearch import store
from hocsearch.objects.types import Target
from hocsearch.scan.types import Scan
from hocsearch.search.library import Library
from hocsearch.settings import RefineSettings, SearchSettings


def scene_key(
    scan: Scan, search: SearchSettings, refine: RefineSettings, only: Sequence[str] | None
) -> str:
    geometry = store.digest((*scan.mesh, scan.file_from_scan))
    return store.key(geometry, search.model_dump(), refine.model_dump(), only)


def target_key(target: Target, library: Library, category: str | None) -> str:
    """It leaves out the object's id, and the library's other categories."""
    seen = store.digest(astuple(replace(target, id="")))
    return store.key(seen, library.entries(category), library.device.name)
