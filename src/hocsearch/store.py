"""The immutable store for work that runs share, keyed by content, settings and code.

Snakemake's locks and provenance belong to one working folder, so shared work cannot be a rule's
output. Entries are published by atomic rename and never change, so readers need no lock.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from hocsearch.files import atomic

PACKAGE = Path(__file__).parent
IMPORT = re.compile(r"from hocsearch([\w.]*) import (\([^)]*|.*)")


def root() -> Path:
    return Path(os.environ.get("HOCSEARCH_CACHE") or user_cache_path("hocsearch")).absolute()


def key(*parts: Any) -> str:
    """Digest of JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


@cache
def code_hash(*names: str) -> str:
    """Digest of modules ("geometry/mesh.py") and subpackages ("library") of this package."""
    paths = [PACKAGE / name for name in names]
    sources = [file for p in paths for file in (sorted(p.rglob("*.py")) if p.is_dir() else [p])]
    return key([file_digest(file) for file in sources])


@cache
def imported_files(module: str) -> frozenset[str]:
    """A module of this package ("search/scene.py") and all that it imports, however indirectly."""
    found, pending = set(), [module]
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += _imports(name)
    return frozenset(found)


@cache
def _imports(module: str) -> list[str]:
    """Reads the import lines as text: parsing every module would slow each start."""
    paths = []
    for package, names in IMPORT.findall((PACKAGE / module).read_text(encoding="utf-8")):
        base = package.replace(".", "/")
        paths += [f"{base}.py", *(f"{base}/{name}.py" for name in re.findall(r"\w+", names))]
    return [path[1:] for path in paths if path[0] == "/" and (PACKAGE / path[1:]).is_file()]


def entry(kind: str, name: str) -> Path:
    """Where an entry lies, whether or not it exists yet. `name` is a key plus a suffix."""
    return root() / kind / name


def fetch(kind: str, name: str, build: Callable[[Path], object]) -> Path:
    """Return an entry's path, first calling `build` with a file to write if it is missing."""
    path = entry(kind, name)
    if not path.exists():
        with atomic(path) as partial:
            build(partial)
    return path
