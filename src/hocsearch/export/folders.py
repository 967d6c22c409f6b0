"""Replacing an export's folder without touching what the user keeps in it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from hocsearch.errors import InputError
from hocsearch.files import check_format, read_json, write_json

FORMAT = 1
LEDGER = ".written.json"  # lists the files of the last export


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder whose files replace the last export's, if the block completes."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=folder.parent) as partial:
        yield Path(partial)
        new, present = _files(Path(partial)), _files(folder)
        ours = present & _written(folder / LEDGER)
        if taken := sorted(new & present - ours):
            raise InputError(
                f"{folder / taken[0]} is in an export's way, and hocsearch did not write it. "
                "Move it elsewhere."
            )
        for name in ours:
            (folder / name).unlink()
        for parent in sorted({p for name in ours for p in Path(name).parents[:-1]}, reverse=True):
            with suppress(OSError):  # It holds the user's files.
                (folder / parent).rmdir()
        write_json(folder / LEDGER, {"format": FORMAT, "files": sorted(new)})
        for name in new:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            Path(partial, name).replace(folder / name)


def _files(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def _written(ledger: Path) -> set[str]:
    if not ledger.exists():
        return set()
    record = read_json(ledger)
    check_format(ledger, record["format"], FORMAT)
    return set(record["files"])
