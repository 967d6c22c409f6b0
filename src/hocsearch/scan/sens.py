"""ScanNet's `.sens` stream, indexed by seeking so that only the frames in use are ever read."""

import struct
import zlib
from pathlib import Path

import numpy as np

from hocsearch.errors import InputError
from hocsearch.scan.recording import Recording

VERSION = 4
RAW, ZLIB = 0, 1  # depth codecs
PREAMBLE = struct.Struct("<IQ")  # version, length of the sensor's name
# Depth intrinsics, depth codec, depth width and height, units per metre, number of frames.
HEADER = struct.Struct("<128x64s64x4xi8xIIfQ")
FRAME = struct.Struct("<64s16xQQ")  # pose, bytes of colour, bytes of depth


def read_sens(path: Path) -> Recording:
    size = path.stat().st_size
    poses, blocks = [], []
    with path.open("rb", buffering=0) as file:
        try:
            version, name_length = PREAMBLE.unpack(file.read(PREAMBLE.size))
            file.seek(min(PREAMBLE.size + name_length, size))
            camera, codec, width, height, units, count = HEADER.unpack(file.read(HEADER.size))
        except struct.error:
            version = None
        if version != VERSION:
            raise InputError(f"{path} has no version {VERSION} .sens header. Download it again.")
        if codec not in (RAW, ZLIB):
            raise InputError(f"{path} uses the depth codec {codec}. Export its frames to a folder.")
        for frame in range(count):
            end = file.tell() + FRAME.size
            if end <= size:
                pose, color_bytes, depth_bytes = FRAME.unpack(file.read(FRAME.size))
                poses.append(pose)
                blocks.append((end + color_bytes, depth_bytes))
                end += color_bytes + depth_bytes
            if end > size:
                raise InputError(
                    f"{path} is cut short: it ends in frame {frame} (of 0 to {count - 1}). "
                    "Download it again."
                )
            file.seek(end)

    def read_units(frame: int) -> np.ndarray:
        offset, length = blocks[frame]
        with path.open("rb") as file:
            file.seek(offset)
            data = file.read(length)
        try:
            data = zlib.decompress(data) if codec == ZLIB else data
            return np.frombuffer(data, "<u2").reshape(height, width)
        except (zlib.error, ValueError) as error:
            raise InputError(
                f"The depth of frame {frame} in {path} is damaged ({error}). Download it again."
            ) from error

    return Recording(
        [str(frame) for frame in range(count)],
        np.frombuffer(b"".join(poses), "<f4").reshape(-1, 4, 4),
        np.array([length > 0 for _, length in blocks], bool),
        np.frombuffer(camera, "<f4").reshape(4, 4),
        units,
        read_units,
    )
