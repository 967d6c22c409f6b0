"""The immutable store for work that runs share, keyed by content, settings and code.

Snakemake's locks and provenance belong to one working folder, so shared work cannot be a rule's
output. Entries are published by atomic rename and never change, so readers need no lock.
"""

import hashlib
import json
import os
import pickletools
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Literal

from platformdirs import user_cache_path

from hocsearch.files import atomic, stamp, write_json

Kind = Literal[
    "digests",  # what was learnt from reading the user's files
    "shards",
    "embeddings",
    "trees",
    "annotations",
    "scans",
    "detections",
    "objects",  # each one's search
    "scenes",  # the steps of verification, the scene stage and the metrics
    "retrieval",  # the retrieval systems' inputs, indexes and weights
    "kernels",
]
MEMO_FORMAT = 1  # It is part of the key, so no release reads another's.
PACKAGE = Path(__file__).parent
IMPORT = re.compile(r"from hocsearch([\w.]*) import (\([^)]*|.*)")
SHIPPED = re.compile(r'Path\(__file__\)\.(?:with_name\(|parent / )"([^"]+)"')


def root() -> Path:
    return Path(os.environ.get("HOCSEARCH_CACHE") or user_cache_path("hocsearch")).absolute()


def key(*parts: Any) -> str:
    """Digest of JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def digest(value: Any) -> Any:
    """Nested tuples with each array replaced by its hash."""
    if hasattr(value, "tobytes"):
        return hashlib.sha256(value.tobytes()).hexdigest()
    return [digest(part) for part in value] if isinstance(value, tuple) else value


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def content_digest(paths: Iterable[Path]) -> str:
    """Digest of these files' contents, which are read again only when their stat data changes."""
    stamps = [(str(path.absolute()), stamp(path.stat())) for path in paths]

    def read() -> str:
        digests = [file_digest(Path(path)) for path, _ in stamps]
        return digests[0] if len(digests) == 1 else key(digests)

    return remembered("digests", stamps, read)


@cache
def code_hash(*names: str) -> str:
    """Digest of modules ("geometry/mesh.py") and subpackages ("library") of this package."""
    paths = [PACKAGE / name for name in names]
    sources = [file for p in paths for file in (sorted(p.rglob("*.py")) if p.is_dir() else [p])]
    return key([file_digest(file) for file in sources])


@cache
def code_of(module: str) -> str:
    """Digest of a module, of all that it imports, and of the weights and assets that they ship."""
    modules = sorted(imported_files(module))
    return key([code_hash(name, *shipped_files(name)) for name in modules])


@cache
def shipped_files(module: str) -> list[str]:
    """Those that it names relative to its own file."""
    path = PACKAGE / module
    named = [path.with_name(name) for name in SHIPPED.findall(path.read_text(encoding="utf-8"))]
    files = [file for each in named for file in (each, *sorted(each.rglob("[!.]*")))]
    return [file.relative_to(PACKAGE).as_posix() for file in files if file.is_file()]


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


def entry(kind: Kind, name: str) -> Path:
    """Where an entry lies, whether or not it exists yet. `name` is a key plus a suffix."""
    return root() / kind / name


def fetch(kind: Kind, name: str, build: Callable[[Path], object]) -> Path:
    """Return an entry's path, first calling `build` with a file to write if it is missing."""
    path = entry(kind, name)
    if not is_whole(path):
        with atomic(path) as partial:
            build(partial)
    return path


def remembered(kind: Kind, identity: Any, compute: Callable[[], Any]) -> Any:
    """`compute()` as JSON holds it, from the store if it was done before for this identity."""
    path = entry(kind, f"{key(identity, MEMO_FORMAT)}.json")
    with suppress(FileNotFoundError, ValueError):
        return json.loads(path.read_bytes())["value"]
    value = compute()
    write_json(path, {"format": MEMO_FORMAT, "value": value})  # Half a bare number is valid JSON.
    return json.loads(json.dumps(value))


def is_whole(path: Path) -> bool:
    """Whether an entry exists and has not been cut short, as by a power cut or a failed copy."""
    try:
        if path.suffix == ".json":
            json.loads(path.read_bytes())
        elif path.suffix == ".pkl":
            list(pickletools.genops(path.read_bytes()))
        elif path.suffix == ".h5":
            import h5py

            h5py.File(path, "r", locking=False).close()
    except (OSError, ValueError):
        return False
    return path.exists()
