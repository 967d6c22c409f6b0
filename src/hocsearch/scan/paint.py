"""Vertex colours from the photos of a capture."""

import numpy as np

from hocsearch.errors import InputError
from hocsearch.scan.keyframes import key_frames
from hocsearch.scan.types import Frames

PHOTOS = 48
VISIBLE = 0.04  # of its depth; a vertex this near the measured surface shows in the photo
UNSEEN = 160  # the grey of a vertex that none shows


def paint(vertices: np.ndarray, frames: Frames) -> tuple[np.ndarray, list[str]]:
    """(N, 3) uint8 means over the photos, the nearer counting more, and notes on damaged ones."""
    taken, notes = sorted(frames.photos), []
    sums, weights = np.zeros((len(vertices), 3), np.float32), np.zeros(len(vertices), np.float32)
    for frame in (taken[n] for n in key_frames(frames.scan_from_camera[taken], PHOTOS)):
        try:
            photo = frames.photos[frame]()
        except InputError as error:
            notes.append(str(error))
            continue
        pose = frames.scan_from_camera[frame]
        local = ((vertices - pose[:3, 3]) @ pose[:3, :3]).T
        shown = np.flatnonzero(local[2] > 0.1)
        shown, depth = _look_up(local, shown, frames.read_depth(frame), frames.intrinsics[frame])
        shown = shown[np.abs(local[2, shown] - depth) < VISIBLE * depth]
        shown, colors = _look_up(local, shown, *photo)
        weight = local[2, shown] ** -4
        sums[shown] += weight[:, None] * colors
        weights[shown] += weight
    sums[weights == 0], weights[weights == 0] = UNSEEN, 1
    return np.rint(sums / weights[:, None]).astype(np.uint8), notes[:1]


def _look_up(
    local: np.ndarray,  # (3, N) in the camera's frame
    chosen: np.ndarray,  # (M,) those in front of it
    image: np.ndarray,
    intrinsics: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:  # those that fall within the image, and their pixels
    x, y = local[:2, chosen] / local[2, chosen] * intrinsics[:2, None] + intrinsics[2:, None] + 0.5
    inside = (x >= 0) & (x < image.shape[1]) & (y >= 0) & (y < image.shape[0])
    return chosen[inside], image[y[inside].astype(int), x[inside].astype(int)]
