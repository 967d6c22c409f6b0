"""A CSV file at the top of a library that gives models their categories, and perhaps up axes."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from unicodedata import normalize

from hocsearch.errors import InputError
from hocsearch.geometry.transforms import UP_ROTATIONS
from hocsearch.library.categories import canonical, spelling

USUAL_NAME = "categories.csv"  # must be usable; any other CSV file may be about something else
DELIMITERS = ",;\t|"
CATEGORY_HEADS = "category", "categoryname", "class", "classname", "label", "type", "kind"
UP_HEADS = "up", "upaxis"
EMPTY = {"", "n/a", "na", "null", "none", "nan", "#n/a"}  # as canonical spells them
PROBED_ROWS = 200  # in which the delimiter and the column of the files are sought

Index = dict[str, list[str]]  # a way to name a model -> the paths that it fits


class Stated(NamedTuple):
    category: str  # either may be empty
    up: str


def read_table(path: Path, index: Index) -> tuple[dict[str, Stated], list[str]]:
    """What it says of each model, and notes. Its columns are known by what they hold."""
    required = path.name.lower() == USUAL_NAME
    try:
        text = path.read_bytes().decode("utf-8-sig")
        rows = max((_rows(text, mark) for mark in DELIMITERS), key=lambda r: max(_hits(r, index)))
    except (OSError, UnicodeError, csv.Error) as error:
        return _unusable(path, required, f"it cannot be read ({error}). Save it as CSV UTF-8")
    hits = _hits(rows, index)
    if not max(hits):
        return _unusable(path, required, "it names none of the models. Give their file names")
    files = hits.index(max(hits))
    first = next(n for n, row in enumerate(rows) if _find(_cell(row, files), index))
    start, category, up = _columns(rows, first, files, required)
    if category is None and up is None:
        return _unusable(path, required, "it has no column headed category. Add that heading")

    stated: dict[str, Stated] = {}
    strays = []
    for number, row in enumerate(rows[start:], start + 1):
        name, kind = _cell(row, files), canonical(_cell(row, category))
        says = Stated("" if kind in EMPTY else kind, _cell(row, up).lower().removeprefix("+"))
        models, place = _find(name, index), f"{path}, row {number}"
        if not models:
            strays += [name] if name and row != rows[start - 1] else []
        elif len({PurePosixPath(model).parent for model in models}) > 1:
            raise InputError(f"{place}: {name!r} fits {models[0]} and others. Give its whole path.")
        elif says.up and says.up not in UP_ROTATIONS:
            raise InputError(f"{place}: {says.up!r} is no up axis. Write x, y, z, -x, -y or -z.")
        for model in models:
            if stated.setdefault(model, says) != says:
                raise InputError(f"{place} contradicts an earlier row on {model}. Remove one.")
    notes = [f"{path.name} describes {len(stated):,} models."]
    if strays:
        notes.append(f"{len(strays):,} rows of {path.name} name no model, such as {strays[0]!r}.")
    return stated, notes


def index_of(paths: Sequence[str]) -> Index:
    """A model goes by any end of its path, with or without the suffix, or else by its folder."""
    index: Index = {}
    folders: Index = {}
    for path in paths:
        parts = _parts(path)
        for start in range(len(parts)):
            tail = "/".join(parts[start:])
            for key in (tail, tail.rpartition(".")[0]):
                index.setdefault(key, []).append(path)
        for key in parts[:-1]:
            folders.setdefault(key, []).append(path)
    alone = {key: found for key, found in folders.items() if len(found) == 1}
    # A whole path means that model, even where it is also the end of another's.
    return alone | index | {"/".join(_parts(path)): [path] for path in paths}


def _parts(path: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", normalize("NFC", path).casefold()) if part]


def _find(name: str, index: Index) -> list[str]:
    """The longest end of the name that is a model's, since a table may hold absolute paths."""
    parts = _parts(name)
    keys = ("/".join(parts[start:]) for start in range(len(parts)))
    return next((index[key] for key in keys if key in index), [])


def _rows(text: str, delimiter: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in reader]


def _cell(row: list[str], column: int | None) -> str:
    return row[column] if column is not None and column < len(row) else ""


def _hits(rows: list[list[str]], index: Index) -> list[float]:
    """For each column, how many different models it names. A file's name counts the most."""
    probed = rows[:PROBED_ROWS]
    columns = ({_cell(row, n) for row in probed} for n in range(max(map(len, probed), default=0)))
    found = ([cell for cell in column if _find(cell, index)] for column in columns)
    return [sum(1 + ("." in cell) / 2 for cell in cells) for cells in found] or [0]


def _columns(
    rows: list[list[str]], first: int, files: int, required: bool
) -> tuple[int, int | None, int | None]:
    """The first row below the heading, and the columns of the categories and of the up axes."""
    for number in reversed(range(first)):
        heads = {spelling(cell): n for n, cell in enumerate(rows[number]) if n != files}
        category, up = (
            next((heads[name] for name in names if name in heads), None)
            for names in (CATEGORY_HEADS, UP_HEADS)
        )
        if category is not None or up is not None:
            return number + 1, category, up
    others = {n for row in rows[first:] for n, cell in enumerate(row) if cell} - {files}
    if len(others) == 1 and (required or first == 0):
        (column,) = others
        if required or any(_cell(row, column)[:1].isalpha() for row in rows):
            return first, column, None
    return first, None, None


def _unusable(path: Path, required: bool, reason: str) -> tuple[dict[str, Stated], list[str]]:
    if required:
        raise InputError(f"Cannot take categories from {path}: {reason}.")
    return {}, [f"Took no categories from {path.name}: {reason} if it is meant to give them."]
