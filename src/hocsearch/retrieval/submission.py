"""The track's format: a file per query, named by its id, of lines `TARGET DISTANCE`, best first."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from hocsearch.errors import InputError
from hocsearch.files import atomic


def write_ranking(path: Path, ids: Sequence[str], distances: Iterable[float]) -> None:
    _check(path, ids, set(ids))
    lines = (f"{id} {distance:.6g}\n" for id, distance in zip(ids, distances, strict=True))
    with atomic(path) as partial:
        partial.write_text("".join(lines), encoding="utf-8")


def read_ranking(path: Path, targets: Collection[str]) -> list[str]:
    """The ids in the order of their lines, which is all that counts."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read the ranking {path}: {error}. Save it as UTF-8.") from error
    ids = []
    for number, line in enumerate(lines, 1):
        match line.strip().rsplit(maxsplit=1):
            case words if not words or words[0].startswith("#"):
                continue
            case [id, _]:
                ids.append(id)
            case _:
                raise InputError(f"{path}, line {number}: write a target's id, then its distance.")
    _check(path, ids, targets)
    return ids


def read_submission(
    folder: Path, queries: Collection[str], targets: Collection[str]
) -> dict[str, list[str]]:
    """The ranking of each query that has a file."""
    paths = sorted(folder.glob("[!.]*"))
    if not paths:
        raise InputError(f"{folder} holds no rankings. Give a folder with one file per query.")
    if stray := next((path for path in paths if path.name not in queries), None):
        raise InputError(
            f"{stray} is named after no query. Remove it, or name it like {min(queries)}, "
            "without an extension."
        )
    return {path.name: read_ranking(path, targets) for path in paths}


def _check(path: Path, ids: Sequence[str], targets: Collection[str]) -> None:
    """The evaluator would drop an unknown id, count a repeated one again, and crash on none."""
    if not ids:
        raise InputError(f"The ranking {path} is empty. List at least one target.")
    ranks: dict[str, int] = {}
    for rank, id in enumerate(ids, 1):
        if id not in targets:
            raise InputError(
                f"The ranking {path} has the unknown id {id[:80]!r} at rank {rank}. "
                f"Use those of targets.csv, such as {min(targets)}."
            )
        if ranks.setdefault(id, rank) != rank:
            raise InputError(
                f"The ranking {path} repeats {id}, at ranks {ranks[id]} and {rank}. List it once."
            )
