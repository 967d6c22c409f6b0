"""A scan's detections in one HDF5 file."""

import json
from pathlib import Path

import h5py
import numpy as np

from hocsearch.detect.types import Detection, Detections
from hocsearch.files import atomic, check_format

FORMAT = 1


def write_detections(path: Path, detections: Detections) -> None:
    found = detections.found
    rows = [(item.labels, item.confidence, len(item.vertices)) for item in found]
    with atomic(path) as partial, h5py.File(partial, "w", locking=False) as file:
        file.attrs["format"] = FORMAT
        file["text"] = json.dumps([detections.source, detections.counts, rows])
        file["vertices"] = np.concatenate(
            [np.empty(0, int), *(item.vertices for item in found)], dtype=np.int32
        )


def read_detections(path: Path) -> Detections:
    with h5py.File(path, "r", locking=False) as file:
        check_format(path, file.attrs["format"], FORMAT)
        source, counts, rows = json.loads(file["text"][()])
        vertices = np.split(file["vertices"][()], np.cumsum([size for *_, size in rows], dtype=int))
    found = [Detection(own, *row[:2]) for own, row in zip(vertices[:-1], rows, strict=True)]
    return Detections(source, found, counts)
