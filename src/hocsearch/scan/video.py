"""Single frames of a video, as photos."""

from functools import cached_property, partial
from pathlib import Path

import numpy as np

from hocsearch.errors import InputError
from hocsearch.scan.limits import check_limit, reading
from hocsearch.scan.recording import Picture

CONTAINERS = {".mp4": "mp4", ".mkv": "matroska"}  # Left to guess, FFmpeg would follow playlists.
REORDERED = 16  # frames


class Video:
    def __init__(self, path: Path) -> None:
        self._path = path

    def photo(self, frame: int) -> Picture:
        return partial(self._read, frame)

    @cached_property
    def _times(self) -> list[int]:
        """Of every frame, since phones film at an uneven rate. Nothing is decoded."""
        import av

        with av.open(self._path, format=CONTAINERS[self._path.suffix]) as file:
            stream = file.streams.video[0]
            check_limit(self._path, stream.width * stream.height, "pixels")
            return sorted(packet.pts for packet in file.demux(stream) if packet.pts is not None)

    def _read(self, frame: int) -> np.ndarray:  # (H, W, 3) uint8
        import av

        with reading(self._path, "a video"):
            if frame >= len(self._times):
                raise InputError(f"{self._path} ends before frame {frame}. Copy it again.")
            time = self._times[frame]
            with av.open(self._path, format=CONTAINERS[self._path.suffix]) as file:
                stream = file.streams.video[0]
                stream.thread_count = 1  # The caller decides how many run at once.
                # A seek can land too late where frames are stored out of order.
                for start in (frame, max(frame - REORDERED, 0), 0):
                    file.seek(self._times[start], stream=stream)
                    image = next(i for i in file.decode(stream) if (i.pts or 0) >= time)
                    if image.pts == time:
                        return image.to_ndarray(format="rgb24", threads=1)
            raise ValueError(f"frame {frame} does not decode")
