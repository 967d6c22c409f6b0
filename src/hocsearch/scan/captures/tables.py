"""Poses and times as the rows of a text file."""

from pathlib import Path

import numpy as np

from hocsearch.scan.limits import reading
from hocsearch.scan.recording import read_text


def read_rows(path: Path) -> list[list[str]]:
    """The words of each line that is neither blank nor a comment."""
    with reading(path, "text"):
        lines = read_text(path).replace(",", " ").splitlines()
    return [words for line in lines if (words := line.partition("#")[0].split())]


def as_table(path: Path, rows: list[list[str]], columns: int) -> np.ndarray:  # (N, columns)
    """A row that is cut short, as the last of an interrupted recording is, becomes NaN."""
    with reading(path, f"rows of {columns} numbers"):
        whole = [row[:columns] if len(row) >= columns else ["nan"] * columns for row in rows]
        return np.array(whole, float).reshape(-1, columns)


def nearest(times: np.ndarray, wanted: np.ndarray, tolerance: float) -> list[int | None]:
    """For each wanted time, the index of the nearest one, if that is near enough."""
    order = np.argsort(times)[: np.isfinite(times).sum()]
    if not len(order):
        return [None] * len(wanted)
    found = order[np.searchsorted(times[order[:-1]] / 2 + times[order[1:]] / 2, wanted)]
    near = np.isclose(times[found], wanted, rtol=0, atol=tolerance)
    return [int(index) if ok else None for index, ok in zip(found, near, strict=True)]
