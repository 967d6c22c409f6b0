"""Which objects to look for: from the scan's labels, Scan2CAD's annotations or an objects file."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, FiniteFloat

from hocsearch.errors import InputError
from hocsearch.files import read_json
from hocsearch.geometry.boxes import Box
from hocsearch.geometry.transforms import yaw_rotation
from hocsearch.objects.types import Request
from hocsearch.scan.annotations import Annotation
from hocsearch.scan.types import UNLABELLED, Scan
from hocsearch.scan.upright import quarter_turn
from hocsearch.validation import Record, validate

# Tilting furniture swells its bound by this norm: 1 would be true of a box, and 2 of an ellipsoid.
ROUNDNESS = 1.2

Length = Annotated[FiniteFloat, Field(gt=0)]


class _Entry(Record, coerce_numbers_to_str=True, str_strip_whitespace=True):
    id: str | None = None
    category: str | None = None
    center: tuple[FiniteFloat, FiniteFloat, FiniteFloat]
    size: tuple[Length, Length, Length]
    yaw_degrees: FiniteFloat | None = None


class _ObjectsFile(Record):
    objects: list[_Entry]


def from_labels(scan: Scan) -> list[Request]:
    if not scan.labels:
        raise InputError(
            f"The scan {scan.name} has no labels. Give its objects' boxes in a file: "
            "--objects FILE.json"
        )
    named = set(scan.labels.values()) != {UNLABELLED}  # Bare ids are sought in the whole library.
    return [
        Request(
            str(instance),
            label if named else None,
            vertices=np.flatnonzero(scan.instance == instance),
        )
        for instance, label in sorted(scan.labels.items())
    ]


def from_annotations(scan: Scan, annotations: Sequence[Annotation]) -> list[Request]:
    scan_from_file = np.linalg.inv(scan.file_from_scan)
    return [
        Request(str(index), item.category, Box.from_matrix(scan_from_file @ item.box.matrix), True)
        for index, item in enumerate(annotations)
    ]


def from_file(scan: Scan, path: Path) -> list[Request]:
    return from_entries(scan, read_json(path), str(path))


def from_entries(scan: Scan, content: object, source: str) -> list[Request]:
    """Centres and sizes are along the axes of the scan's file; the yaw turns about its up axis."""
    entries = validate(_ObjectsFile, content, source).objects
    ids = [str(n) if entry.id is None else entry.id for n, entry in enumerate(entries)]
    if repeated := [id for id, count in Counter(ids).items() if count > 1]:
        raise InputError(f"{source} uses the id {repeated[0]!r} twice. Give each object its own.")
    return [
        Request(
            name,
            entry.category or None,
            scan_box(scan, entry.center, entry.size, entry.yaw_degrees),
            oriented=entry.yaw_degrees is not None,
        )
        for name, entry in zip(ids, entries, strict=True)
    ]


def scan_box(
    scan: Scan, center: Sequence[float], size: Sequence[float], yaw_degrees: float | None
) -> Box:
    """The upright box, in metres, that a user gave in the coordinates and units of the file.

    With a yaw, the sizes are the object's own, its height along the axis that is most nearly up.
    Without, they bound it along the file's axes, so in a tilted scan they are too large.
    """
    turn = scan.file_from_scan[:3, :3].T * scan.unit
    quarter = quarter_turn(turn[2])
    sides = np.abs(quarter) @ size * scan.unit
    tilt = np.abs(quarter @ turn.T)
    if yaw_degrees is None and not np.allclose(tilt, np.eye(3)):
        sides *= sides / np.linalg.norm(tilt * sides, ROUNDNESS, axis=1)
    rotation = yaw_rotation(np.radians(yaw_degrees or 0.0))
    return Box(turn @ center * scan.unit, rotation, sides)
