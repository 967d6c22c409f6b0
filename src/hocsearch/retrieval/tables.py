"""ObjectNN's label tables: rows of `fullId,category,subcategory`, in splits."""

import csv
import re
from collections.abc import Iterator
from glob import escape, glob
from pathlib import Path
from typing import NamedTuple

from hocsearch.errors import InputError
from hocsearch.files import atomic

HEADER = "fullId", "category", "subcategory"
TARGET = "wss."  # how a CAD model's id begins; any other row is a query's
SIMULATED = "sim."  # how that of a stand-in's simulated query does
SPLITS = "train", "validation", "test"
TABLES = (*SPLITS, "targets", "queries", "test_answer")
NAME = re.compile(r"\w[\w .-]*")  # Ids and categories become file names.
SOURCE = (
    "Download the 3D models and the folder evaluation/ from https://github.com/hkust-vgd/shrec17, "
    "and unpack both there"
)


class Label(NamedTuple):
    id: str
    category: str
    subcategory: str  # or several, between semicolons

    @property
    def origin(self) -> str:
        return "simulated" if self.id.startswith(SIMULATED) else "real"


class Tables(NamedTuple):
    """Each is sorted by id."""

    targets: list[Label]
    train: list[Label]
    validation: list[Label]
    test: list[Label]


def read_tables(folder: Path) -> Tables:
    """From the tables anywhere under the folder: the download's, the evaluator's, or both.

    The evaluator's queries.csv is the training table, a header, and the validation table.
    """
    labels: dict[str, Label] = {}
    members: dict[str, set[str]] = {name: set() for name in SPLITS}
    for path in files_under(folder):
        if path.suffix != ".csv" or path.stem not in TABLES:
            continue
        for label, after_header in _rows(path):
            if label.category and labels.setdefault(label.id, label) != label:
                raise InputError(f"{path} contradicts an earlier row on {label.id}. Remove one.")
            split = SPLITS[after_header] if path.stem == "queries" else path.stem
            if split in SPLITS and not label.id.startswith(TARGET):
                members[split].add(label.id)
    targets = sorted(label for label in labels.values() if label.id.startswith(TARGET))
    if not targets or not members["test"]:
        raise InputError(f"{folder} lacks ObjectNN's targets.csv or test.csv. {SOURCE}.")
    _check(folder, labels, members, {target.category for target in targets})
    return Tables(targets, *([labels[id] for id in sorted(members[name])] for name in SPLITS))


def write_tables(folder: Path, tables: Tables) -> None:
    for name, labels in tables._asdict().items():
        with atomic(folder / f"{name}.csv") as partial, partial.open("w", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows([HEADER, *labels])


def files_under(folder: Path) -> list[Path]:
    """Sorted, without hidden ones, and through links to folders."""
    return sorted(Path(name) for name in glob(f"{escape(str(folder))}/**/*.*", recursive=True))  # noqa: PTH207


def _rows(path: Path) -> Iterator[tuple[Label, bool]]:
    """Each label, and whether a header stands between it and the first."""
    try:
        rows = list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))
    except (OSError, UnicodeError, csv.Error) as error:
        raise InputError(f"Cannot read {path}: {error}. Save it as CSV UTF-8.") from error
    after_header = False
    for number, row in enumerate(rows, 1):
        label = Label(*(cell.strip() for cell in [*row, "", "", ""][:3]))
        if label.id == HEADER[0]:
            after_header = number > 1
        elif NAME.fullmatch(label.id) and NAME.fullmatch(label.category or "unknown"):
            yield label, after_header
        elif any(label):
            raise InputError(
                f"{path}, line {number}: {','.join(row)[:80]!r} is not a row of "
                f"{','.join(HEADER)} in plain words. Correct it."
            )


def _check(
    folder: Path, labels: dict[str, Label], members: dict[str, set[str]], classes: set[str]
) -> None:
    seen: dict[str, str] = {}
    for split, ids in members.items():
        for id in sorted(ids):
            if seen.setdefault(id, split) != split:
                raise InputError(f"{folder} has {id} in both {seen[id]} and {split}. Remove one.")
            if id not in labels:
                raise InputError(
                    f"No table in {folder} gives the category of {id}. The download's test.csv has "
                    "none: add the folder evaluation/ of https://github.com/hkust-vgd/shrec17."
                )
            if labels[id].category not in classes:
                raise InputError(
                    f"No target in {folder} has the category {labels[id].category!r} of {id}. "
                    f"Choose from: {', '.join(sorted(classes))}."
                )
