"""The keys under which the store remembers work on a scan's objects."""

import hashlib
from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from hocsearch import store
from hocsearch.objects.types import Target
from hocsearch.scan.types import Scan
from hocsearch.search.library import Library
from hocsearch.settings import RefineSettings, SearchSettings


def scene_key(
    scan: Scan, search: SearchSettings, refine: RefineSettings, only: Sequence[str] | None
) -> str:
    geometry = digest((*scan.mesh, scan.file_from_scan))
    return store.key(geometry, search.model_dump(), refine.model_dump(), only)


def target_key(target: Target, library: Library, category: str | None) -> str:
    """It leaves out the object's id, and the library's other categories."""
    seen = digest(astuple(replace(target, id="")))
    return store.key(seen, library.entries(category), library.device.name)


def digest(value: Any) -> Any:
    """Nested tuples with each array replaced by its hash."""
    if isinstance(value, np.ndarray):
        return hashlib.sha256(value.tobytes()).hexdigest()
    return [digest(part) for part in value] if isinstance(value, tuple) else value
