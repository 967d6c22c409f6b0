"""Which models a library folder holds, and in which categories."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hocsearch.errors import InputError
from hocsearch.library.categories import (
    KINDS,
    SYNSETS,
    UNCATEGORIZED,
    canonical,
    is_synset,
    kind_of,
    synonym,
)
from hocsearch.library.listing import (
    ARCHIVES,
    USUAL_UP,
    CatalogEntry,
    format_of,
    list_files,
    visible,
)
from hocsearch.library.table import Stated, index_of, read_table
from hocsearch.validation import suggestion

SPLITS = {"train", "val", "test"}
NO_CATEGORY = {*USUAL_UP, "model", "3d model", "mesh", "asset", "object", "cad", "file", "library"}
FAMILIAR = {*SYNSETS.values(), *KINDS.values(), "desk"}
FEW_FOLDERS = 8  # More than these, with one model each and unfamiliar names, are no categories.


class Catalog(NamedTuple):
    entries: list[CatalogEntry]  # sorted by path
    notes: list[str]


def read_catalog(folder: Path, categories: Sequence[str] | None) -> Catalog:
    """The models of the given categories, or of all."""
    wanted = None if categories is None else {canonical(name) for name in categories}
    tops = [] if folder.is_file() else sorted(item.name for item in visible(str(folder)))
    synsets = {name.removesuffix(".zip") for name in tops if is_synset(name.removesuffix(".zip"))}
    skipped = {name for name in synsets if wanted and canonical(name) not in wanted}
    if folder.is_file() and format_of(folder.name) not in ARCHIVES:
        raise InputError(f"The library {folder} is a file. Give the folder that holds the models.")
    # ShapeNet v1 has a table of its own beside each synset.
    tables = [name for name in tops if format_of(name) == "csv" and not is_synset(name[:-4])]
    entries, notes = _categorised(folder, list_files(folder, skipped), tables)
    valid = sorted({entry.category for entry in entries} | set(map(canonical, skipped)))
    if wanted is not None:
        entries = [entry for entry in entries if entry.category in wanted]
    if (missing := (wanted or set()) - set(valid)) and valid:
        raise InputError(
            f"The library {folder} has no models of category "
            f"{', '.join(map(repr, sorted(missing)))}. {suggestion(min(missing), valid)}"
        )
    if not entries:
        raise InputError(
            f"The library {folder} holds no models. Give a folder of OBJ, OFF, PLY, STL or glTF "
            "files, with a subfolder per category if it has categories. Unpack any tar archives."
        )
    return Catalog(entries, notes)


def list_models(folder: Path, categories: Sequence[str] | None) -> list[CatalogEntry]:
    return read_catalog(folder, categories).entries


def category_notes(usable: Sequence[CatalogEntry]) -> list[str]:
    loose = [entry.path for entry in usable if entry.category == UNCATEGORIZED]
    if len(loose) == len(usable):
        return ["The library has no categories, so every object is sought in all of it."]
    if not loose:
        return []
    return [
        f"{len(loose):,} models have no category, such as {loose[0]}. "
        "Only objects without a label are sought among them."
    ]


def fingerprint(entries: Sequence[CatalogEntry]) -> str:
    """A digest that changes when a model is added, removed, renamed or written to."""
    return hashlib.sha256(repr(list(map(tuple, entries))).encode()).hexdigest()[:32]


def _categorised(folder: Path, entries: list[CatalogEntry], tables: list[str]) -> Catalog:
    """A category comes from a table, else from a catalogue's name, else from the top folder."""
    stated: dict[str, Stated] = {}
    notes = []
    index = index_of([entry.path for entry in entries]) if tables else {}
    for name in tables:
        rows, remarks = read_table(folder / name, index)
        if clash := sorted(path for path in rows if stated.get(path, rows[path]) != rows[path]):
            raise InputError(
                f"{folder / name} contradicts another CSV file there on {clash[0]}. Remove one."
            )
        stated |= rows
        notes += remarks
    unnamed = [e.path for e in entries if not e.piece and not stated.get(e.path, ("",))[0]]
    if not stated:
        _check_level(folder, unnamed)
    by_folder = _folder_categories(unnamed)
    result = []
    for entry in entries:
        category, up = stated.get(entry.path, ("", ""))
        if entry.piece:
            category, up = category or kind_of(entry.piece.name), ""
        category = category or by_folder.get(entry.path.partition("/")[0], UNCATEGORIZED)
        result.append(entry._replace(category=category, up=up or entry.up))
    if all(entry.category == UNCATEGORIZED for entry in result if not entry.problem):
        result = [entry._replace(category=UNCATEGORIZED) for entry in result]
    return Catalog(result, notes)


def _folder_categories(paths: list[str]) -> dict[str, str]:
    """Each top folder that is a category, and that category's name."""
    stems = {path.rpartition(".")[0] for path in paths if "/" in path}  # once for all its formats
    counts = Counter(stem.partition("/")[0] for stem in sorted(stems))
    if len(counts) > FEW_FOLDERS and max(counts.values()) == 1:
        kinds = [kind_of(top) for top in counts]
        if 2 * sum(kind in FAMILIAR for kind in kinds) < len(kinds):
            return {}
    return {
        top: canonical(top) for top in counts if canonical(top) and synonym(top) not in NO_CATEGORY
    }


def _check_level(folder: Path, paths: list[str]) -> None:
    """Refuse a folder whose subfolders are evidently not categories."""
    inside: dict[str, set[tuple[str, ...]]] = {}
    for path in paths:
        top, *below = path.split("/")
        if below and not _is_familiar(top):
            inside.setdefault(top, set()).add(tuple(below[:-1][:2]))
    tops = {path.partition("/")[0] for path in paths if "/" in path}
    for top, folders in inside.items():
        inner = {names[0] for names in folders if names}
        if (
            any(map(is_synset, inner))
            or any(names[1:] == ("train",) for names in folders)
            or (tops - SPLITS <= {top} and any(map(_is_familiar, inner)))
        ):
            inner_library = folder / (top if (folder / top).exists() else f"{top}.zip")
            raise InputError(
                f"{inner_library} holds categories, but would be read as a single one. "
                f"Give {inner_library} as the library."
            )
    if tops and (tops <= SPLITS or is_synset(folder.resolve().name.removesuffix(".zip"))):
        raise InputError(
            f"{folder} is one category of a library. Give {folder.resolve().parent} as the library."
        )


def _is_familiar(name: str) -> bool:
    return synonym(name) in FAMILIAR
