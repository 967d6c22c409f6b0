"""From the labels of scans and detections to the few classes that a segmenter knows."""

import csv
from collections.abc import Collection, Iterable
from pathlib import Path

from hocsearch.errors import InputError
from hocsearch.scan.classes import NYU40
from hocsearch.scan.labels import category_of, read_mapping


def classes_of(
    labels: Iterable[str],
    classes: Collection[str],
    label_table: Path | None,  # ScanNet's, which overrides the shipped mapping
) -> dict[str, str]:
    """The class of each label that has one."""
    mapping, table = read_mapping(None), _read_table(label_table) if label_table else {}
    names = {label: table.get(label, label) for label in labels}
    found = {
        label: name if name in classes or label in table else category_of(name, classes, mapping)
        for label, name in names.items()
    }
    return {label: name for label, name in found.items() if name and name in classes}


def _read_table(path: Path) -> dict[str, str]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file, delimiter="\t"))
        return {row["raw_category"]: ("", *NYU40)[int(row["nyu40id"])] for row in rows}
    except (OSError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot read the label table {path} ({error!r}). "
            "Give ScanNet's scannetv2-labels.combined.tsv."
        ) from error
