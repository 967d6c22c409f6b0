"""Showing and pruning the store. A run builds again whatever it finds missing."""

import re
import time
from pathlib import Path
from typing import get_args

from hocsearch import store
from hocsearch.files import sweep

KINDS = get_args(store.Kind)
ENTRY = re.compile(r"\.?[0-9a-f]{32}(\.\w+)?")  # Other files are not ours to delete.


def store_usage() -> dict[str, tuple[int, int]]:
    """Files and bytes of each kind."""
    sizes = {kind: [path.stat().st_size for path in _entries(kind)] for kind in KINDS}
    return {kind: (len(found), sum(found)) for kind, found in sizes.items()}


def prune_store(seconds: float) -> int:
    """Delete the entries that nothing has read for this long, and count them."""
    sweep_store()
    cutoff = time.time() - seconds
    old = [path for kind in KINDS for path in _entries(kind) if path.stat().st_atime <= cutoff]
    for path in old:
        path.unlink(missing_ok=True)
    return len(old)


def sweep_store() -> None:
    for kind in KINDS:
        sweep(store.root() / kind)


def _entries(kind: str) -> list[Path]:
    if kind == "kernels":  # Numba names these.
        return list((store.root() / kind).glob("*/*.nb[ic]"))
    return [path for path in (store.root() / kind).glob("*") if ENTRY.fullmatch(path.name)]
