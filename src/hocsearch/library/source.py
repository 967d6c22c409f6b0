"""The bytes of a library's files, whether they lie on disk or in a zip archive.

A path may lead into an archive as into a folder: `a.sh3f/b.obj`. The suffix `.zip` may be left
out, and so may a top folder that is named like the archive. So `03001627/x/model.obj` names the
same model before and after `03001627.zip` is extracted.
"""

import os
import zipfile
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from hocsearch import store
from hocsearch.files import stamp

MOST_BYTES = 2 * 2**30  # of one file, unpacked
LONGEST_LINK = 255  # characters; file systems refuse to look for a longer name

consulted: set[Path] = set()  # the files on disk that this process has read or looked for


def read_bytes(path: Path) -> bytes:
    """Raises OSError, ValueError, or one of the errors of a damaged archive."""
    member = _member(path)
    consulted.add(Path(str(member[0].filename)) if member else path)
    if not member and path.exists() and not path.is_file():
        raise ValueError("it is not a regular file")
    if version(path)[0] > MOST_BYTES:
        raise ValueError(f"it is larger than the limit of {MOST_BYTES // 2**30} GiB")
    if not member:
        return path.read_bytes()
    with member[0].open(member[1]) as file:
        return file.read(member[1].file_size)  # never more than it declares


def exists(path: Path) -> bool:
    consulted.add(path)
    return path.exists() or _member(path) is not None


def version(path: Path) -> tuple[int, int]:
    """A file's size, and its time or checksum."""
    if member := _member(path):
        return member[1].file_size, member[1].CRC
    return stamp(path.stat())


def digest(path: Path) -> str:
    """Of a file's contents. An archive has its members' checksums at hand."""
    return str(version(path)) if _member(path) else store.file_digest(path)


def members(archive: Path) -> dict[str, zipfile.ZipInfo]:
    """An archive's files, by the names that they have under it."""
    return _open(archive, archive.stat().st_mtime_ns, os.getpid())[1]


def remembered(key: Any, compute: Callable[[], Any]) -> Any:
    """What was learnt from reading a file, as JSON. `key` holds that file's stat data."""
    code = store.code_hash("library/source.py", "library/listing.py")
    return store.remembered("digests", [key, code], compute)


def linked(folder: Path, referrer: Path, link: str) -> Path | None:
    """The file that `referrer` names as `link`, if it exists and lies in the library `folder`.

    Folders that the user has linked into the library on the way to `referrer` count as part of it.
    """
    if "\0" in link or len(link) > LONGEST_LINK:
        return None
    path = Path(os.path.normpath(referrer.parent / link.replace("\\", "/")))
    homes = [parent for parent in referrer.parents if parent.is_relative_to(folder)]
    inside = any(path.resolve().is_relative_to(home.resolve()) for home in homes)
    if inside and not path.is_file():
        consulted.add(path)
    return path if inside and (path.is_file() or _member(path)) else None


def _member(path: Path) -> tuple[zipfile.ZipFile, zipfile.ZipInfo] | None:
    path = Path(os.path.normpath(path))
    for parent in path.parents:
        if parent.is_dir():
            break
        for archive in (parent, Path(f"{parent}.zip")):
            if archive.is_file():
                try:
                    file, infos = _open(archive, archive.stat().st_mtime_ns, os.getpid())
                except zipfile.BadZipFile:
                    return None
                info = infos.get(path.relative_to(parent).as_posix())
                return (file, info) if info else None
    return None


@lru_cache(maxsize=16)
def _open(
    archive: Path, _version: int, _process: int
) -> tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]:
    """Kept open, since reading the directory of a ShapeNet archive takes longer than a model."""
    file = zipfile.ZipFile(archive)
    top = f"{archive.stem}/" if archive.suffix.lower() == ".zip" else "/"
    infos = (info for info in file.infolist() if not info.is_dir())
    return file, {info.filename.replace("\\", "/").removeprefix(top): info for info in infos}
