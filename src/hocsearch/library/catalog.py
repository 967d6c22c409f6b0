"""Which models a library folder holds, from directory listings alone.

Every start of the workflow lists up to 50,000 models, so paths are plain strings here.
"""

import hashlib
import os
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from hocsearch.errors import InputError
from hocsearch.library.categories import SYNSETS, canonical, is_synset

USUAL_UP = {"obj": "y", "glb": "y", "off": "z", "ply": "z", "stl": "z"}  # of each readable format
OTHER_MESH_FORMATS = {
    *("3dm", "3ds", "3mf", "blend", "dae", "fbx", "gltf", "iges", "igs", "max", "skp", "step"),
    *("stp", "usd", "usda", "usdc", "usdz", "wrl", "x3d"),
}
SHAPENET_MESH = "models/model_normalized.obj"
SPLITS = {"train", "val", "test"}
UNCATEGORIZED = "uncategorized"


class CatalogEntry(NamedTuple):
    path: str  # POSIX, relative to the library folder
    category: str
    size: int  # bytes
    mtime_ns: int
    problem: str = ""  # why the model is a reject before it is even read

    @property
    def usual_up(self) -> str:
        """The up axis that is customary for this model's source or format."""
        return "y" if is_synset(self.path.partition("/")[0]) else USUAL_UP[_format(self.path)]


def list_models(folder: Path, categories: Sequence[str] | None) -> list[CatalogEntry]:
    """The models of the given categories, or of all, sorted by path."""
    root = str(folder)
    tops = [
        (item.name, canonical(item.name) if item.is_dir() else UNCATEGORIZED)
        for item in _visible(root)
        if item.is_dir() or _is_mesh(item.name)
    ]
    _check_level(folder, [name for name, _ in tops if (folder / name).is_dir()])
    wanted = None if categories is None else {canonical(name) for name in categories}
    entries = sorted(
        _entry(root, path, category)
        for name, category in tops
        if wanted is None or category in wanted
        for path in _model_paths(root, name)
    )
    missing = (wanted or set()) - {entry.category for entry in entries}
    valid = sorted({category for _, category in tops} - missing)
    if missing and valid:
        nearest = get_close_matches(min(missing), valid, n=1, cutoff=0)[0]
        raise InputError(
            f"The library {folder} has no models of category "
            f"{', '.join(map(repr, sorted(missing)))}. The nearest to {min(missing)!r} is "
            f"{nearest!r}; choose from {', '.join(valid)}."
        )
    if not entries:
        raise InputError(
            f"The library {folder} holds no models. Give a folder of OBJ, OFF, PLY, STL or GLB "
            "files with a subfolder per category, such as an unpacked ShapeNetCore or ModelNet."
        )
    return entries


def fingerprint(entries: Sequence[CatalogEntry]) -> str:
    """A digest that changes when a model is added, removed, renamed or written to."""
    return hashlib.sha256(repr(list(map(tuple, entries))).encode()).hexdigest()[:32]


def _format(name: str) -> str:
    _, dot, suffix = name.rpartition(".")
    return suffix.lower() if dot else ""


def _is_mesh(name: str) -> bool:
    return _format(name) in USUAL_UP or _format(name) in OTHER_MESH_FORMATS


def _visible(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as items:
            return [
                i for i in items if i.name[0] != "." and i.name not in ("__MACOSX", "lost+found")
            ]
    except OSError as error:
        raise InputError(
            f"Cannot list the library folder {folder}: {error.strerror}. Check the path."
        ) from error


def _subfolders(folder: Path) -> list[str]:
    return [item.name for item in _visible(str(folder)) if item.is_dir()]


def _check_level(folder: Path, tops: list[str]) -> None:
    """Refuse a folder whose subfolders, `tops`, are evidently not categories."""
    for top in tops:
        if canonical(top) in SYNSETS.values():
            continue
        inner = _subfolders(folder / top)
        names = {canonical(name) for name in inner}
        if (
            any(map(is_synset, inner))
            or any((folder / top / name / "train").is_dir() for name in inner[:10])
            or (set(tops) - SPLITS <= {top} and not names.isdisjoint(SYNSETS.values()))
        ):
            raise InputError(
                f"{folder / top} holds categories, but would be read as a single one. "
                f"Give {folder / top} as the library."
            )
    if tops and (set(tops) <= SPLITS or is_synset(folder.resolve().name)):
        raise InputError(
            f"{folder} is one category of a library. Give {folder.resolve().parent} as the library."
        )


def _model_paths(root: str, top: str) -> Iterator[str]:
    if not os.path.isdir(f"{root}/{top}"):  # noqa: PTH112
        yield top
    elif not is_synset(top):
        yield from _walk(root, top, (Path(root).stat(),))
    else:
        for item in _visible(f"{root}/{top}"):
            path = f"{top}/{item.name}"
            if os.access(f"{root}/{path}/{SHAPENET_MESH}", os.F_OK):
                yield f"{path}/{SHAPENET_MESH}"
            elif item.is_dir():
                yield from list(_walk(root, path, ())) or [f"{path}/{SHAPENET_MESH}"]
            elif _is_mesh(item.name):
                yield path


def _walk(root: str, path: str, ancestors: tuple[os.stat_result, ...]) -> Iterator[str]:
    here = os.stat(f"{root}/{path}")  # noqa: PTH116
    if any(os.path.samestat(here, ancestor) for ancestor in ancestors):  # a loop of links
        return
    for item in _visible(f"{root}/{path}"):
        if item.is_dir():
            yield from _walk(root, f"{path}/{item.name}", (*ancestors, here))
        elif _is_mesh(item.name):
            yield f"{path}/{item.name}"


def _entry(root: str, path: str, category: str) -> CatalogEntry:
    try:
        stat = os.stat(f"{root}/{path}")  # noqa: PTH116
    except OSError as error:
        return CatalogEntry(path, category, 0, 0, f"{error.strerror}. Restore or remove the model.")
    problem = ""
    if _format(path) not in USUAL_UP:
        problem = "This format is not supported. Convert it to OBJ, OFF, PLY, STL or GLB."
    elif not os.access(f"{root}/{path}", os.R_OK):
        problem = "Permission denied. Make the file readable."
    return CatalogEntry(path, category, stat.st_size, stat.st_mtime_ns, problem)
