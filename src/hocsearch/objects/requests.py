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
from hocsearch.geometry.transforms import transform, yaw_rotation
from hocsearch.objects.types import Request
from hocsearch.scan.annotations import Annotation
from hocsearch.scan.types import Scan
from hocsearch.validation import Record, validate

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
    return [
        Request(str(instance), label, vertices=np.flatnonzero(scan.instance == instance))
        for instance, label in sorted(scan.labels.items())
    ]


def from_annotations(scan: Scan, annotations: Sequence[Annotation]) -> list[Request]:
    scan_from_file = np.linalg.inv(scan.file_from_scan)
    return [
        Request(str(index), item.category, Box.from_matrix(scan_from_file @ item.box.matrix), True)
        for index, item in enumerate(annotations)
    ]


def from_file(scan: Scan, path: Path) -> list[Request]:
    """Centres and sizes are along the axes of the scan's file; the yaw turns about its up axis."""
    entries = validate(_ObjectsFile, read_json(path), str(path)).objects
    ids = [str(n) if entry.id is None else entry.id for n, entry in enumerate(entries)]
    if repeated := [id for id, count in Counter(ids).items() if count > 1]:
        raise InputError(f"{path} uses the id {repeated[0]!r} twice. Give each object its own.")
    scan_from_file = np.linalg.inv(scan.file_from_scan)
    return [
        Request(
            name,
            entry.category or None,
            Box(
                transform(scan_from_file, np.array(entry.center)),
                yaw_rotation(np.radians(entry.yaw_degrees or 0.0)),
                np.abs(scan_from_file[:3, :3]) @ entry.size,
            ),
            oriented=entry.yaw_degrees is not None,
        )
        for name, entry in zip(ids, entries, strict=True)
    ]
