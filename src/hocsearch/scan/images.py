"""Depth maps, confidence maps and photos, each read only when it is asked for."""

import io
import os
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from hocsearch.errors import InputError
from hocsearch.scan.arrays import map_array
from hocsearch.scan.limits import check_limit, reading
from hocsearch.scan.recording import Picture

PNG_TAIL = 64  # bytes at the end of a whole PNG, among which its last chunk begins


def depth_file(path: Path | None) -> Picture | None:
    return partial(read_depth, path) if path and _whole(path) else None


def photo_file(path: Path | None) -> Picture | None:
    return partial(read_image, path, "RGB") if path and _whole(path) else None


def confidence_file(path: Path | None) -> Picture | None:
    return partial(read_image, path, "L") if path and _whole(path) else None


def read_depth(path: Path) -> np.ndarray:  # (H, W)
    if path.suffix == ".npy":
        depth = map_array(path).squeeze()
        check_limit(path, depth.size, "pixels")
    else:
        depth = read_image(path, None)
    if depth.ndim != 2 or depth.dtype.kind not in "iuf" or depth.itemsize < 2 or not depth.size:
        raise InputError(
            f"{path} is not a 16-bit or floating-point image with one channel. Export the "
            "measured depth, in millimetres, rather than a picture of it."
        )
    return depth


def read_image(source: Path | str, mode: str | None, data: bytes | None = None) -> np.ndarray:
    """The pixels of the file `source`, or of `data` that was taken from it."""
    file = source if data is None else io.BytesIO(data)
    with reading(source, "an image"), Image.open(file) as image:
        check_limit(source, image.width * image.height, "pixels")
        return np.asarray(image.convert(mode) if mode else image)


def read_bytes(path: Path, offset: int, length: int) -> bytes:
    check_limit(f"A frame of {path}", length, "unpacked bytes")
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(length)


def _whole(path: Path) -> bool:
    """False for a file that is missing or empty, and for a PNG that is cut short."""
    if not path.is_file():
        return False
    with path.open("rb", buffering=0) as file:
        file.seek(max(file.seek(0, os.SEEK_END) - PNG_TAIL, 0))
        tail = file.read()
    return b"IEND" in tail if path.suffix == ".png" else bool(tail)
