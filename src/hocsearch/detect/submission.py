"""Another segmenter's predictions, in the format of ScanNet's instance benchmark."""

import math
from pathlib import Path

import numpy as np

from hocsearch.detect.types import Detection, Detections
from hocsearch.errors import InputError
from hocsearch.scan.classes import NYU40
from hocsearch.scan.surface import check_length
from hocsearch.scan.types import Scan


def read_submission(path: Path, scan: Scan) -> Detections:
    """Every mask that is not empty, duplicates included. `path` is the scene's list of masks."""
    rows = [_row(path, number, line) for number, line in enumerate(_lines(path), 1) if line.strip()]
    # The format allows any scores, and only their order counts.
    scores = [0.0, 1.0, *(score for *_, score in rows)]
    low, high = min(scores), max(scores)
    found = [
        Detection(_mask(mask, scan), [label], (score - low) / (high - low))
        for mask, label, score in sorted(rows, key=lambda row: -row[2])
    ]
    found = [each for each in found if len(each.vertices)]
    counts = {"listed": len(rows), "masks": len(found)}
    return Detections(f"the predictions in {path.name}", found, counts)


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}. Check the submission.") from error


def _row(path: Path, number: int, line: str) -> tuple[Path, str, float]:
    try:
        name, label, score = line.strip().rsplit(maxsplit=2)
        if float(label) not in range(1, len(NYU40) + 1) or not math.isfinite(float(score)):
            raise ValueError(line)
        mask = (path.parent / name).resolve()
    except ValueError as error:
        raise InputError(
            f"Line {number} of {path} is not a prediction. Write the path of a mask, an NYU40 "
            f"class id from 1 to {len(NYU40)} and a confidence, like `masks/0.txt 5 0.9`."
        ) from error
    if not mask.is_relative_to(path.parent.resolve()):
        raise InputError(
            f"Line {number} of {path} names {name}, which lies outside {path.parent}. "
            "Move the mask into that folder."
        )
    return mask, NYU40[int(float(label)) - 1], float(score)


def _mask(path: Path, scan: Scan) -> np.ndarray:
    try:
        values = np.array([line for line in _lines(path) if line], dtype=float)
        if (values != np.rint(values)).any():
            raise ValueError("it holds fractions")
    except ValueError as error:
        raise InputError(f"{path} is not a mask: {error}. Write 0 or 1 for each vertex.") from error
    check_length(path, len(values), len(scan.mesh.vertices))
    return np.flatnonzero(values)
