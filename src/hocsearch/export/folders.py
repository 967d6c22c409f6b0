"""Replacing an export's folder without touching what the user keeps in it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hocsearch.errors import InputError
from hocsearch.files import check_format, read_json, scratch, sweep, write_json

FORMAT = 1
LEDGER = ".written.json"  # lists the files of the last export


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder whose files replace the last export's, if the block completes."""
    sweep(folder)
    with scratch(folder) as partial:
        partial.mkdir()
        yield partial
        new = {p.relative_to(partial).as_posix() for p in partial.rglob("*") if p.is_file()}
        ours = written(folder)
        if taken := sorted(name for name in new - ours if (folder / name).is_file()):
            raise InputError(
                f"{folder / taken[0]} is in an export's way, and hocsearch did not write it. "
                "Move it elsewhere."
            )
        old = {name for name in ours - new if _lies_in(folder, name)}
        for name in old:
            (folder / name).unlink(missing_ok=True)
        for parent in sorted({p for name in old for p in Path(name).parents[:-1]}, reverse=True):
            with suppress(OSError):  # It still holds files.
                (folder / parent).rmdir()
        write_json(folder / LEDGER, {"format": FORMAT, "files": sorted(new)})
        for name in new:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (partial / name).replace(folder / name)


def _lies_in(folder: Path, name: str) -> bool:
    """A ledger may have come with someone else's folder."""
    return (folder / name).parent.resolve().is_relative_to(folder.resolve())


def written(folder: Path) -> set[str]:
    """The files that the last `replacing` left there."""
    if not (ledger := folder / LEDGER).exists():
        return set()
    record = read_json(ledger)
    check_format(ledger, record["format"], FORMAT)
    return set(record["files"])
