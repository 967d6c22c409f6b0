"""A `Scan` as one HDF5 file, so that later jobs need not read or triangulate it again."""

import json
from pathlib import Path

import h5py

from hocsearch.errors import InputError
from hocsearch.files import atomic, check_format
from hocsearch.geometry.mesh import Mesh
from hocsearch.scan.types import Scan

FORMAT = 1


def write_scan(path: Path, scan: Scan) -> None:
    with atomic(path) as partial, h5py.File(partial, "w") as file:
        file.attrs["format"] = FORMAT
        file["vertices"], file["faces"] = scan.mesh
        file["instance"] = scan.instance
        file["file_from_scan"] = scan.file_from_scan
        file["text"] = json.dumps({"name": scan.name, "labels": scan.labels, "notes": scan.notes})
        if scan.colors is not None:
            file["colors"] = scan.colors


def load_scan(path: Path) -> Scan:
    try:
        with h5py.File(path, "r") as file:
            check_format(path, file.attrs["format"], FORMAT)
            text = json.loads(file["text"][()])
            return Scan(
                text["name"],
                Mesh(file["vertices"][()], file["faces"][()]),
                file["colors"][()] if "colors" in file else None,
                file["instance"][()],
                {int(instance): label for instance, label in text["labels"].items()},
                file["file_from_scan"][()],
                tuple(text["notes"]),
            )
    except (OSError, KeyError) as error:
        raise InputError(
            f"Cannot read the stored scan {path}: {error}. Delete it and run again."
        ) from error
