"""A user's corrections, `overrides.json`. An entry names its object by where that is."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, field_validator, model_validator

from hocsearch.errors import InputError
from hocsearch.files import check_format, read_json
from hocsearch.geometry.boxes import Box
from hocsearch.geometry.transforms import transform
from hocsearch.objects.requests import scan_box
from hocsearch.objects.types import SceneTargets
from hocsearch.scan.types import Scan
from hocsearch.scan.upright import quarter_turn
from hocsearch.scene.types import Decision
from hocsearch.validation import Record, validate

FORMAT = 1
PADDING = 0.1  # metres added to each side's length, so that thin objects may shift a little
SAME_OBJECT = 0.55  # least IoU. A box around two equal objects has just over 0.5 with each.
CLEARLY = 0.7  # A match's 1 - IoU is at most this share of any rival's, ...
EXACT = 0.005  # ... or this small.
PROBES = np.random.default_rng(0).uniform(-0.5, 0.5, (8192, 3))  # in the unit box

Length = Annotated[float, Field(gt=0)]
Row = tuple[float, float, float, float]


class Override(Record, coerce_numbers_to_str=True, str_strip_whitespace=True):
    note: str | None = None  # for people; it takes no part in matching
    center: tuple[float, float, float]
    size: tuple[Length, Length, Length]
    yaw_degrees: float | None = None
    reject: bool = False
    model: str | None = None
    scan_from_model: tuple[Row, Row, Row, Row] | None = None

    @field_validator("scan_from_model")
    @classmethod
    def _is_a_pose(cls, rows: tuple[Row, ...] | None) -> tuple[Row, ...] | None:
        if rows is not None:
            linear = np.array(rows)[:3, :3]
            if not np.allclose(rows[3], (0, 0, 0, 1)):
                raise ValueError("its last row must be 0, 0, 0, 1. Write it row by row.")
            if np.linalg.det(linear) <= 0:
                raise ValueError("it mirrors or flattens the model. Give a rotation times scales.")
        return rows

    @model_validator(mode="after")
    def _decides_one_thing(self) -> "Override":
        if not bool(self.model) == bool(self.scan_from_model) != self.reject:
            raise ValueError(
                'give either "reject": true, or a "model" with its "scan_from_model", '
                "as in alignments.json."
            )
        return self

    def decision(self) -> Decision:
        if self.model is None or self.scan_from_model is None:
            return Decision(None, None)
        return Decision(self.model.replace("\\", "/"), list(map(list, self.scan_from_model)))


class _OverridesFile(Record, coerce_numbers_to_str=True, str_strip_whitespace=True):
    format: int = FORMAT
    scene: str
    overrides: list[Override]


def read_decisions(
    path: Path, scan: Scan, targets: SceneTargets
) -> tuple[dict[str, Decision], list[str]]:
    """What the file decides, by the targets' present ids, and a note on each entry left over."""
    entries = read_overrides(path, scan)
    matches = match_overrides(entries, scan, targets)
    notes = [
        f"Entry {index + 1} of {path.name}{f' ({entry.note})' if entry.note else ''}, at "
        f"{', '.join(f'{value:.2f}' for value in entry.center)}, was not applied: no object "
        "clearly has its box, or another entry fits that object better."
        + _hint(entry, scan, targets)
        for index, entry in enumerate(entries)
        if index not in matches.values()
    ]
    return {id: entries[index].decision() for id, index in matches.items()}, notes


def _hint(entry: Override, scan: Scan, targets: SceneTargets) -> str:
    """The box to copy, for an entry that was written by hand."""
    center = _box(entry, scan).center
    if not targets.located:
        return ""
    nearest = min(targets.located, key=lambda one: float(np.linalg.norm(one.box.center - center)))
    return f" The nearest is object {nearest.id}: {json.dumps(place_of(nearest.box, scan))[1:-1]}."


def read_overrides(path: Path, scan: Scan) -> list[Override]:
    record = read_json(path)
    if isinstance(record, dict) and isinstance(record.get("format"), int):
        check_format(path, record["format"], FORMAT)  # before a later format's keys are refused
    file = validate(_OverridesFile, record, str(path))
    check_format(path, file.format, FORMAT)
    if file.scene != scan.name.strip():
        raise InputError(
            f"{path} was made for the scene {file.scene!r}, not for {scan.name!r}. "
            'Move it away, or correct its "scene" if the scan was only renamed.'
        )
    return file.overrides


def match_overrides(
    entries: Sequence[Override], scan: Scan, targets: SceneTargets
) -> dict[str, int]:
    """Each target's entry, by position in the file. Both must be clearly the other's closest."""
    located, boxes = targets.located, [_box(entry, scan) for entry in entries]
    apart = np.ones((len(boxes), len(located) + 1))  # 1 - IoU; the last column is no object
    for row, column in np.ndindex(len(boxes), len(located)):
        apart[row, column] -= _padded_iou(boxes[row], located[column].box)
    matches = {}
    for row, column in enumerate(apart.argmin(axis=1)):
        rival = np.r_[np.delete(apart[row], column), np.delete(apart[:, column], row), 1].min()
        if apart[row, column] <= min(1 - SAME_OBJECT, max(CLEARLY * rival, EXACT)):
            matches[located[column].id] = row
    return matches


def place_of(box: Box, scan: Scan) -> dict[str, Any]:
    """The fields by which an entry names the object in this box."""
    quarter = quarter_turn(scan.file_from_scan[:3, 2] * scan.unit)
    return {
        "center": transform(scan.file_from_scan, box.center).round(4).tolist(),
        "size": (np.abs(quarter).T @ box.size / scan.unit).round(4).tolist(),
        "yaw_degrees": round(float(np.degrees(box.yaw)), 2),
    }


def _box(entry: Override, scan: Scan) -> Box:
    return scan_box(scan, entry.center, entry.size, entry.yaw_degrees)


def _padded_iou(first: Box, second: Box) -> float:
    """To about 1 %, from the share of the smaller box that lies in the larger."""
    padded = [Box(box.center, box.rotation, box.size + PADDING) for box in (first, second)]
    small, large = sorted(padded, key=lambda box: box.size.prod())
    if not large.contains(small.center):  # Then less than half of it does.
        return 0.0
    shared = large.contains(transform(small.matrix, PROBES)).mean() * small.size.prod()
    return float(shared / (small.size.prod() + large.size.prod() - shared))
