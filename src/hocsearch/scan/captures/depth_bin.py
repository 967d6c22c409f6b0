"""ScanNet++'s `depth.bin`: a record for each frame, or one deflate stream of them all."""

import zlib
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from hocsearch.errors import InputError
from hocsearch.scan.images import read_bytes
from hocsearch.scan.limits import check_limit, reading
from hocsearch.scan.recording import MILLIMETRES, Picture

SHAPE = (192, 256)
FRAME_BYTES = 4 * SHAPE[0] * SHAPE[1]
BOOKMARK = 32  # frames between the states kept of a stream, each of which takes 40 kB
CHUNK = 16_384  # bytes


def depth_stream(path: Path) -> list[Picture]:
    """Each frame's reader, of float metres."""
    size, frames = path.stat().st_size, list[Picture]()
    with path.open("rb") as file:
        while 0 < (length := int.from_bytes(file.read(4), "little")) < 2 * FRAME_BYTES:
            frames.append(partial(_record, path, len(frames), file.tell(), length))
            check_limit(path, len(frames), "frames")
            if file.seek(length, 1) == size:
                return frames
        if frames[1:]:
            raise InputError(f"{path} is cut short at frame {len(frames) - 1}. Download it again.")
        frames, inflater = [], zlib.decompressobj(-zlib.MAX_WBITS)
        file.seek(0)
        with reading(path, "a stream of depth maps"):
            while not inflater.eof:
                if not (skip := len(frames) % BOOKMARK):
                    mark = file.tell(), inflater.copy()
                if _inflate(file, inflater, len(frames)):
                    frames.append(partial(_streamed, path, *mark, skip))
                    check_limit(path, len(frames), "frames")
    return frames


def _record(path: Path, frame: int, offset: int, length: int) -> np.ndarray:
    import lz4.block

    with reading(f"frame {frame} of {path}", "a depth map"):
        data = read_bytes(path, offset, length)
        try:
            units = lz4.block.decompress(data, uncompressed_size=FRAME_BYTES // 2)
            return np.frombuffer(units, "<u2").reshape(SHAPE) / np.float32(MILLIMETRES)
        except (lz4.block.LZ4BlockError, ValueError):
            metres = zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, FRAME_BYTES + 1)
            return np.frombuffer(metres, "<f4").reshape(SHAPE)


def _streamed(path: Path, offset: int, state: Any, skip: int) -> np.ndarray:
    inflater = state.copy()
    with reading(path, "a stream of depth maps"), path.open("rb") as file:
        file.seek(offset)
        for frame in range(skip + 1):
            data = _inflate(file, inflater, frame)
        return np.frombuffer(data, "<f4").reshape(SHAPE)


def _inflate(file: BinaryIO, inflater: Any, frame: int) -> bytes:
    """The next frame, or nothing at the end of the stream."""
    data = b""
    while len(data) < FRAME_BYTES and not inflater.eof:
        packed = inflater.unconsumed_tail or file.read(CHUNK)
        data += (more := inflater.decompress(packed, FRAME_BYTES - len(data)))
        if not (packed or more or inflater.eof):
            raise ValueError(f"it ends in frame {frame}")
    if 0 < len(data) < FRAME_BYTES:
        raise ValueError(f"frame {frame} is not {SHAPE[1]}x{SHAPE[0]}")
    return data
