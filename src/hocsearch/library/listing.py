"""The model files under a folder, those in zip archives included, without reading any model.

Every start of the workflow lists up to 50,000 models, so paths are plain strings here.
"""

import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from hocsearch.errors import InputError
from hocsearch.files import stamp
from hocsearch.library.categories import is_synset
from hocsearch.library.source import linked, members, remembered, version
from hocsearch.library.sweethome import Piece, read_pieces

USUAL_UP = {"obj": "y", "glb": "y", "gltf": "y", "off": "z", "ply": "z", "stl": "z"}  # all readable
OTHER_MESH_FORMATS = {
    *("3dm", "3ds", "3mf", "blend", "dae", "fbx", "iges", "igs", "max", "skp", "step"),
    *("stp", "usd", "usda", "usdc", "usdz", "wrl", "x3d"),
}
ARCHIVES = {"zip", "sh3f"}
SHAPENET_MESH = "models/model_normalized.obj"
UNSUPPORTED = "This format is not supported. Convert it to OBJ, OFF, PLY, STL or glTF."

EMPTY = "The file is empty (0 bytes). Copy, download or export it again."


class CatalogEntry(NamedTuple):
    path: str  # POSIX, relative to the library folder
    category: str
    size: int  # bytes
    changed: int  # as `files.stamp` gives it, or the checksum of a file in an archive
    problem: str = ""  # why the model is a reject before it is even read
    up: str = ""  # its up axis, once that is known
    piece: Piece | None = None  # its entry in a Sweet Home 3D catalogue
    buffers: tuple[tuple[str, int, int], ...] = ()  # path, size and time of a glTF's other files

    @property
    def in_shapenet(self) -> bool:
        return is_synset(self.path.partition("/")[0])

    @property
    def usual_up(self) -> str:
        """The up axis that is customary for this model's source or format."""
        return "y" if self.in_shapenet else USUAL_UP[format_of(self.path)]


def list_files(folder: Path, skipped: set[str]) -> list[CatalogEntry]:
    """Sorted, and with no category yet. `skipped` are top folders or archives, less the suffix."""
    if format_of(folder.name) in ARCHIVES and folder.is_file():
        entries = list(_archived(folder, ""))
    else:
        entries = list(_walk(str(folder), "", (), skipped))
    return sorted(
        _with_buffers(folder, entry) if entry.path[-5:].lower() == ".gltf" else entry
        for entry in entries
    )


def format_of(name: str) -> str:
    _, dot, suffix = name.rpartition(".")
    return suffix.lower() if dot else ""


def visible(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as items:
            return [item for item in items if not _is_hidden(item.name)]
    except OSError as error:
        raise InputError(
            f"Cannot list the library folder {folder}: {error.strerror}. Check the path."
        ) from error


def _is_hidden(name: str) -> bool:
    return name[:1] in ("", ".") or name in ("__MACOSX", "lost+found")


def _is_mesh(name: str) -> bool:
    return format_of(name) in USUAL_UP or format_of(name) in OTHER_MESH_FORMATS


def _walk(
    root: str, prefix: str, ancestors: tuple[os.stat_result, ...], skipped: set[str]
) -> Iterator[CatalogEntry]:
    items, here = visible(f"{root}/{prefix}"), os.stat(f"{root}/{prefix}")  # noqa: PTH116
    if any(os.path.samestat(here, ancestor) for ancestor in ancestors):  # a loop of links
        return
    folders = {item.name for item in items if item.is_dir()}
    in_synset = is_synset(prefix[:-1])
    for item in items:
        path = prefix + item.name
        if path.removesuffix(".zip") in skipped:
            continue
        if item.name in folders:
            if in_synset and os.access(f"{root}/{path}/{SHAPENET_MESH}", os.F_OK):
                yield _on_disk(root, f"{path}/{SHAPENET_MESH}")
                continue
            found = list(_walk(root, f"{path}/", (*ancestors, here), skipped))
            yield from found or ([_on_disk(root, f"{path}/{SHAPENET_MESH}")] if in_synset else [])
        elif _is_mesh(item.name):
            yield _on_disk(root, path)
        elif format_of(item.name) in ARCHIVES and item.name.removesuffix(".zip") not in folders:
            try:
                yield from _archived(Path(root, path), path.removesuffix(".zip") + "/")
            except InputError as error:
                yield CatalogEntry(path, "", 0, 0, str(error).replace(f"{root}/", ""))


def _on_disk(root: str, path: str) -> CatalogEntry:
    try:
        stat = os.stat(f"{root}/{path}")  # noqa: PTH116
    except OSError as error:
        return CatalogEntry(path, "", 0, 0, f"{error.strerror}. Restore or remove the model.")
    problem = ""
    if format_of(path) not in USUAL_UP:
        problem = UNSUPPORTED
    elif not S_ISREG(stat.st_mode):
        problem = "It is not a regular file. Remove it."
    elif not stat.st_size:
        problem = EMPTY
    elif not os.access(f"{root}/{path}", os.R_OK):
        problem = "Permission denied. Make the file readable."
    return CatalogEntry(path, "", *stamp(stat), problem)


def _archived(archive: Path, prefix: str) -> Iterator[CatalogEntry]:
    def models() -> list[tuple[str, int, int]]:
        return [
            (name, info.file_size, info.CRC)
            for name, info in members(archive).items()
            if _is_mesh(name) and not any(map(_is_hidden, name.split("/")))
        ]

    try:
        stat = archive.stat()
        found = remembered([str(archive.absolute()), *stamp(stat)], models)
        pieces = read_pieces(archive) if format_of(archive.name) == "sh3f" else {}
    except (OSError, ValueError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"Cannot read the archive {archive}: {error}. Download it again."
        ) from error
    for name, size, checksum in found:
        problem, piece = "" if format_of(name) in USUAL_UP else UNSUPPORTED, pieces.get(name)
        yield CatalogEntry(prefix + name, "", size, checksum, problem, "y" if piece else "", piece)


def _with_buffers(folder: Path, entry: CatalogEntry) -> CatalogEntry:
    """A glTF file's geometry lies in other files, which count as part of it."""
    path = folder / entry.path

    def links() -> list[str]:
        from hocsearch.library.gltf import Gltf
        from hocsearch.library.read import reading

        with suppress(InputError), reading(path):  # It is rejected when its shard is built.
            return Gltf(path).buffer_links
        return []

    buffers = []
    for link in [] if entry.problem else remembered([str(path.absolute()), entry], links):
        if not (buffer := linked(folder, path, link)):
            return entry._replace(
                problem=f"Its buffer {link[:80]!r} is not in the library folder. Put it there."
            )
        buffers.append((os.path.relpath(buffer, folder), *version(buffer)))
    return entry._replace(buffers=tuple(buffers))
