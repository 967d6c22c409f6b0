"""Reading and writing the small files at the edges of each stage."""

import json
import os
import re
import shutil
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hocsearch.errors import InputError

MACHINE = f"{zlib.crc32(os.uname().nodename.encode()):08x}"
PARTIAL = re.compile(r"\.partial-(?P<machine>[0-9a-f]{8})-(?P<process>\d{1,9})-[0-9a-f]{32}")
ABANDONED_SECONDS = 86400  # after which another machine's partial file counts as left over


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling to write to, which becomes `path` only if the block completes."""
    with scratch(path.parent, path.suffix) as partial:
        yield partial
        partial.replace(path)


@contextmanager
def scratch(folder: Path, suffix: str = "") -> Iterator[Path]:
    """Yield a name for a file or folder that lasts as long as the block, or else until `sweep`."""
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f".partial-{MACHINE}-{os.getpid()}-{uuid.uuid4().hex}{suffix}"
    try:
        yield partial
    finally:
        _remove(partial)


def sweep(folder: Path) -> None:
    """Remove the partial files that killed processes have left in this folder."""
    for name in os.listdir(folder) if folder.is_dir() else []:  # noqa: PTH208
        if match := PARTIAL.match(name):
            with suppress(OSError):  # It has just been finished, or is another user's.
                old = time.time() - (folder / name).stat().st_mtime > ABANDONED_SECONDS
                if old or (match["machine"] == MACHINE and not _runs(int(match["process"]))):
                    _remove(folder / name)


def _runs(process: int) -> bool:
    import psutil

    with suppress(psutil.NoSuchProcess):
        return psutil.Process(process).status() != psutil.STATUS_ZOMBIE
    return False


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def copy_file(source: Path, target: Path) -> None:
    with atomic(target) as partial:
        shutil.copyfile(source, partial)


def stamp(stat: os.stat_result) -> tuple[int, int]:
    """A file's size, and a number that any write changes, even if its time is then set back."""
    return stat.st_size, stat.st_mtime_ns + stat.st_ctime_ns


def write_json(path: Path, value: Any) -> None:
    with atomic(path) as partial:
        partial.write_text(json.dumps(value, indent=1, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}. Correct or replace it.") from error


def check_format(path: Path, found: int, supported: int) -> None:
    """Refuse a stored file that a later release wrote."""
    if found > supported:
        raise InputError(
            f"{path} has format {found}, but this hocsearch reads up to {supported}. "
            "Upgrade hocsearch."
        )
