"""Labels that lie beside a mesh: a list with an entry per vertex, or ARKitScenes' boxes."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hocsearch.errors import InputError
from hocsearch.files import read_json
from hocsearch.geometry.boxes import Box
from hocsearch.scan.arrays import map_array
from hocsearch.scan.classes import NYU40
from hocsearch.scan.limits import reading
from hocsearch.scan.recording import read_text
from hocsearch.scan.surface import Surface, check_length

NO_LABEL = ("", "-", "none", "unlabeled", "unlabelled", "unannotated")
LONGEST_NAME = 64  # characters
BOX_MARGIN = 0.02  # metres
FLOOR_CLEARANCE = 0.05  # metres of a box's bottom that are taken to be floor


def with_lists(surface: Surface, parts: dict[str, Path]) -> Surface:
    if path := parts.get("instances"):
        with reading(path, "one integer for each vertex"):
            surface = replace(surface, instance=_entries(path, surface).astype(np.int64))
    if not (path := parts.get("labels")):
        return surface
    entries = _entries(path, surface)
    if entries.dtype.kind == "U":
        names, classes = np.unique(entries, return_inverse=True)
        classes[np.isin(np.strings.lower(names), NO_LABEL)[classes]] = -1
        return replace(surface, classes=classes, class_names=names.tolist())
    if entries.max() > len(NYU40):
        raise InputError(
            f"{path} reaches {entries.max():g}, but NYU40 ids end at {len(NYU40)}. Write each "
            "vertex's class by name, or call the file instances if it numbers objects."
        )
    return replace(surface, classes=entries.astype(np.int64) - 1, class_names=NYU40)


def with_boxes(surface: Surface, path: Path) -> Surface:
    """A vertex belongs to the smallest box that holds it."""
    with reading(path, "ARKitScenes' annotation"):
        records = read_json(path)["data"]
        names = [str(record["label"]).replace("_", " ") for record in records]
        boxes = [
            Box(
                np.array(box["centroid"], float).reshape(3),
                np.array(box["normalizedAxes"], float).reshape(3, 3).T,
                np.array(box["axesLengths"], float).reshape(3),
            )
            for box in (record["segments"]["obbAligned"] for record in records)
        ]
    instance = np.full(len(surface.points), -1)
    for number in sorted(range(len(boxes)), key=lambda n: -boxes[n].size.prod()):
        clear = surface.points[:, 2] > boxes[number].corners[:, 2].min() + FLOOR_CLEARANCE
        instance[boxes[number].contains(surface.points, BOX_MARGIN) & clear] = number
    return replace(surface, instance=instance, classes=instance, class_names=names)


def _entries(path: Path, surface: Surface) -> np.ndarray:  # (N,) numbers or text
    with reading(path, "one label for each vertex"):
        if path.suffix == ".npy":
            entries = map_array(path).ravel()
        else:
            lines = [line.strip()[:LONGEST_NAME] for line in read_text(path).splitlines()]
            while len(lines) > len(surface.points) and not lines[-1]:
                lines.pop()
            entries = np.array(lines)
        check_length(path, len(entries), len(surface.points))
        try:
            return np.nan_to_num(entries.astype(float), nan=-1, posinf=-1, neginf=-1)
        except ValueError:
            return entries.astype(str)
