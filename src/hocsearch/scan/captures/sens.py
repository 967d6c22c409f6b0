"""ScanNet's `.sens` stream, indexed by seeking so that only the frames in use are ever read."""

import struct
import zlib
from functools import partial

import numpy as np

from hocsearch.errors import InputError
from hocsearch.scan.capture import Capture, only
from hocsearch.scan.images import read_bytes, read_image
from hocsearch.scan.limits import check_limit, reading
from hocsearch.scan.recording import Recording, Shot, pinhole

VERSION = 4
RAW, ZLIB = 0, 1  # depth codecs; colour is raw, PNG or JPEG
PREAMBLE = struct.Struct("<IQ")  # version, length of the sensor's name
# Of colour and of depth: intrinsics, codec, width and height. Units per metre, number of frames.
HEADER = struct.Struct("<64s64x64s64xii4IfQ")
FRAME = struct.Struct("<64s16xQQ")  # pose, bytes of colour, bytes of depth


def read_sens(capture: Capture) -> Recording:
    path = only(capture.files("depth")) or capture.source
    size = path.stat().st_size

    def read_depth(frame: int, offset: int, length: int) -> np.ndarray:
        with reading(f"frame {frame} of {path}", "a depth map"):
            data = read_bytes(path, offset, length)
            if codec == ZLIB:
                data = zlib.decompressobj().decompress(data, 2 * width * height + 1)
            return np.frombuffer(data, "<u2").reshape(height, width)

    def read_photo(frame: int, offset: int, length: int) -> np.ndarray:
        with reading(source := f"frame {frame} of {path}", "a photo"):
            data = read_bytes(path, offset, length)
            if color_codec == RAW:
                return np.frombuffer(data, np.uint8).reshape(color_size[1], color_size[0], 3)
            return read_image(source, "RGB", data)

    with path.open("rb", buffering=0) as file:
        try:
            version, name_length = PREAMBLE.unpack(file.read(PREAMBLE.size))
            file.seek(min(PREAMBLE.size + name_length, size))
            color, depth, color_codec, codec, *color_size, width, height, units, count = (
                HEADER.unpack(file.read(HEADER.size))
            )
        except struct.error:
            version = None
        if version != VERSION or not width * height:
            raise InputError(f"{path} has no version {VERSION} .sens header. Download it again.")
        if codec not in (RAW, ZLIB):
            raise InputError(f"{path} uses the depth codec {codec}. Export its frames to a folder.")
        check_limit(path, width * height, "pixels")
        check_limit(path, count, "frames")
        camera, shots = pinhole(np.frombuffer(depth, "<f4")), []
        for frame in range(count):
            start = end = file.tell() + FRAME.size
            if end <= size:
                pose, color_bytes, depth_bytes = FRAME.unpack(file.read(FRAME.size))
                end += color_bytes + depth_bytes
            if end > size:
                raise InputError(
                    f"{path} is cut short: it ends in frame {frame} (of 0 to {count - 1}). "
                    "Download it again."
                )
            file.seek(end)
            shot = Shot(
                str(frame),
                np.frombuffer(pose, "<f4").reshape(4, 4),
                camera,
                partial(read_depth, frame, end - depth_bytes, depth_bytes) if depth_bytes else None,
                partial(read_photo, frame, start, color_bytes) if color_bytes else None,
            )
            shots.append(shot)
    photo_camera = pinhole(np.frombuffer(color, "<f4"), *color_size)
    return Recording(shots, depth_scale=units, photo_camera=photo_camera)
