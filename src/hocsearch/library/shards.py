"""Shards: up to a few hundred prepared models of one category, in one HDF5 file."""

import mmap
import os
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from hocsearch.errors import InputError
from hocsearch.files import atomic, check_format
from hocsearch.kernels.packing import ModelArrays

FORMAT = 2
ALIGNMENT = 64  # bytes, a cache line


@dataclass(frozen=True)
class Shard:
    names: list[str]  # paths relative to the library folder
    unit_from_file: np.ndarray  # (M, 4, 4) float64, to the unit box with Z up
    size: np.ndarray  # (M, 3) float64 upright extent in file units, never zero
    shape: np.ndarray  # (M,) uint64, equal for copies in any format and unit; 0 if unknown
    arrays: ModelArrays


def write_shard(path: Path, shard: Shard) -> None:
    datasets = {
        "names": np.array([os.fsencode(name) for name in shard.names]),
        "unit_from_file": shard.unit_from_file,
        "size": shard.size,
        "shape": shard.shape,
        **shard.arrays._asdict(),
    }
    with (
        atomic(path) as partial,
        h5py.File(partial, "w", locking=False, alignment_interval=ALIGNMENT) as file,
    ):
        file.attrs["format"] = FORMAT
        for name, array in datasets.items():
            file.create_dataset(name, data=array, track_times=False)


def open_shard(path: Path) -> Shard:
    """Map a shard into memory, copy-on-write, so that all jobs on a machine share its pages."""
    try:
        with path.open("rb") as raw, h5py.File(path, "r", locking=False) as file:
            check_format(path, int(file.attrs["format"]), FORMAT)
            pages = mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_COPY)

            def view(name: str) -> np.ndarray:
                dataset = h5py.h5d.open(file.id, name.encode())
                return np.ndarray(dataset.shape, dataset.dtype, pages, dataset.get_offset())

            return Shard(
                [os.fsdecode(name) for name in view("names").tolist()],
                view("unit_from_file"),
                view("size"),
                view("shape") if "shape" in file else np.zeros(len(file["size"]), np.uint64),
                ModelArrays(*map(view, ModelArrays._fields)),
            )
    except (OSError, KeyError) as error:
        raise InputError(
            f"Cannot read the library shard {path}: {error}. "
            "Delete it if it exists, and prepare the library again."
        ) from error
