"""Finding the image size that a capture's intrinsics are for, from their principal point."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from hocsearch.errors import InputError
from hocsearch.scan.recording import Pinhole, Shot

OFF_CENTRE = 0.1  # how far the principal point may lie from the middle, in image sizes
CENTRED = 0.025  # how near it must lie for a size that no file states
SAME_SHAPE = 0.02  # relative difference within which two sizes, or aspect ratios, are alike
USUAL_SIZES = (
    (256, 192), (320, 240), (640, 360), (640, 480), (848, 480), (960, 720), (1024, 768),
    (1280, 720), (1280, 960), (1296, 968), (1440, 1080), (1920, 1080), (1920, 1440), (3840, 2160),
    (4032, 3024),
)  # fmt: skip


def sized(camera: Pinhole, image: tuple[int, int]) -> Pinhole:
    """With the width and height that it is for: exports shrink photos but keep their intrinsics."""
    if min(camera[4:]) > 0:
        return camera
    if _off_centre(camera, image) >= OFF_CENTRE:
        image = min(USUAL_SIZES, key=lambda size: _off_centre(camera, size))
        if _off_centre(camera, image) >= CENTRED:
            return camera._replace(width=2 * camera.cx + 1, height=2 * camera.cy + 1)
    return camera._replace(width=image[0], height=image[1])


def _off_centre(camera: Pinhole, size: Sequence[float]) -> float:
    return float(np.abs((np.array(camera[2:4]) + 0.5) / size - 0.5).max())


def intrinsics_size(
    source: Path, shots: list[Shot], depth_size: tuple[int, int]
) -> tuple[int, int] | None:
    """Width and height; None if the stated size, or else that of the depth maps, is right."""
    camera = shots[0].camera
    off_centre = partial(_off_centre, camera)

    def fits(size: tuple[int, int], limit: float) -> bool:
        aspect = size[0] / size[1] * depth_size[1] / depth_size[0]
        return off_centre(size) < limit and abs(aspect - 1) < SAME_SHAPE

    if off_centre(camera[4:] if min(camera[4:]) > 0 else depth_size) < OFF_CENTRE:
        return None
    if photo := next((shot.photo for shot in shots if shot.photo), None):
        with suppress(InputError):
            height, width, _ = photo().shape
            if fits((width, height), OFF_CENTRE):
                return width, height
    multiples = [(int(depth_size[0] * k), int(depth_size[1] * k)) for k in (0.5, 1, 2, 4)]
    sizes = [*multiples, *USUAL_SIZES, *(size[::-1] for size in USUAL_SIZES)]
    found = [size for size in sizes if min(size) and fits(size, CENTRED)]
    if found and max(found)[0] / min(found)[0] - 1 < SAME_SHAPE:
        return min(found, key=off_centre)
    raise InputError(
        f"The calibration in {source} (fx, fy, cx, cy = {np.round(camera[:4], 1).tolist()})"
        f" does not fit its {depth_size[0]}x{depth_size[1]} depth maps. Set scan.intrinsics_size "
        "to the [width, height] that it is for."
    )
