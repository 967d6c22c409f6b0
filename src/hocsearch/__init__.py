"""Turn an RGB-D room scan into placed CAD models. docs/own-data.md describes the calls."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import (
        Alignment,
        InputError,
        LoadedScan,
        SceneAlignments,
        fit_object,
        fit_scan,
        load_scan,
        scan_from_arrays,
    )
    from .calls import CadLibrary, open_library
    from .lookup import Retrieval, retrieve

__all__ = [
    "Alignment",
    "CadLibrary",
    "InputError",
    "LoadedScan",
    "Retrieval",
    "SceneAlignments",
    "fit_object",
    "fit_scan",
    "load_scan",
    "open_library",
    "retrieve",
    "scan_from_arrays",
]
MODULES = {  # of the names that need less than `api` loads
    "CadLibrary": "calls",
    "open_library": "calls",
    "Retrieval": "lookup",
    "retrieve": "lookup",
}


def __getattr__(name: str) -> Any:
    """The calls load on first use, since every job and `--help` import this module."""
    if name not in __all__:
        raise AttributeError(f"module 'hocsearch' has no attribute {name!r}")
    return getattr(import_module(f"hocsearch.{MODULES.get(name, 'api')}"), name)
