"""A `Scan` as one HDF5 file, so that later jobs need not read or triangulate it again."""

import json
from pathlib import Path

import h5py

from hocsearch.errors import InputError
from hocsearch.files import atomic, check_format
from hocsearch.geometry.mesh import Mesh
from hocsearch.scan.types import Corrections, Scan

FORMAT = 2
TEXT = ("name", "labels", "notes", "corrections")


def write_scan(path: Path, scan: Scan) -> None:
    with atomic(path) as partial, h5py.File(partial, "w", locking=False) as file:
        file.attrs["format"] = FORMAT
        file["vertices"], file["faces"] = scan.mesh
        file["instance"] = scan.instance
        file["file_from_scan"] = scan.file_from_scan
        file["text"] = json.dumps({key: getattr(scan, key) for key in TEXT})
        if scan.colors is not None:
            file["colors"] = scan.colors


def load_scan(path: Path) -> Scan:
    try:
        with h5py.File(path, "r", locking=False) as file:
            check_format(path, file.attrs["format"], FORMAT)
            text = json.loads(file["text"][()])
            corrections = text.get("corrections", ())
            return Scan(
                text["name"],
                Mesh(file["vertices"][()], file["faces"][()]),
                file["colors"][()] if "colors" in file else None,
                file["instance"][()],
                {int(instance): label for instance, label in text["labels"].items()},
                file["file_from_scan"][()],
                tuple(text["notes"]),
                None if corrections is None else Corrections(*corrections),
            )
    except (OSError, KeyError) as error:
        raise InputError(
            f"Cannot read the stored scan {path}: {error}. Delete it and run again."
        ) from error
