"""One file a frame for depth and for pose: ScanNet's exports, 7-Scenes and the plain folder."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from hocsearch.errors import InputError
from hocsearch.scan.capture import Capture, in_order
from hocsearch.scan.images import confidence_file, depth_file, photo_file
from hocsearch.scan.limits import reading
from hocsearch.scan.recording import (
    NO_CAMERA,
    NO_POSE,
    Pinhole,
    Recording,
    Shot,
    View,
    numbers_in,
    pinhole,
    read_text,
    rigid,
)

PRIMESENSE = Pinhole(525, 525, 319.5, 239.5, 640, 480)
KINECT_DEPTH = Pinhole(585, 585, 320, 240, 640, 480)  # as 7-Scenes documents it
KINECT_COLOR = Pinhole(525, 525, 320, 240, 640, 480)  # Its photos are not registered to the depth.


def read_folder(capture: Capture) -> Recording:
    color = capture.file("photo intrinsics")
    shots = _shots(capture, read_camera(capture.files("intrinsics")[0]))
    return Recording(shots, photo_camera=read_camera(color) if color else None)


def read_seven_scenes(capture: Capture) -> Recording:
    path = capture.file("intrinsics")
    camera = read_camera(path) if path else KINECT_DEPTH
    return Recording(
        _shots(capture, camera),
        photo_camera=KINECT_COLOR if camera[:4] == KINECT_DEPTH[:4] else None,
        notes=() if path else ("There is no camera-intrinsics.txt, so 7-Scenes' own were used.",),
    )


def read_cpp_export(capture: Capture) -> Recording:
    (path,) = capture.files("intrinsics")
    with reading(path, "ScanNet's calibration"):
        lines = (line.partition("=") for line in read_text(path).splitlines())
        info = {key.strip(): value for key, _, value in lines}
        camera = pinhole(numbers_in(info["m_calibrationDepthIntrinsic"]))
        color = info.get("m_calibrationColorIntrinsic")
        photo_camera = pinhole(numbers_in(color)) if color else None
        scale = float(info["m_depthShift"])
    return Recording(_shots(capture, camera), depth_scale=scale, photo_camera=photo_camera)


def read_camera(path: Path) -> Pinhole:
    with reading(path, "a 3x3 or 4x4 camera matrix, or as fx fy cx cy [width height]"):
        numbers = numbers_in(read_text(path))
        return Pinhole(*numbers.tolist()) if len(numbers) in (4, 6) else pinhole(numbers)


def numbered_shots(capture: Capture, read_view: Callable[[Path], View]) -> list[Shot]:
    """A frame whose file of the role `poses` is missing or damaged has no pose."""
    depths, poses, photos, confidences = map(
        capture.numbered, ("depth", "poses", "photos", "confidence")
    )
    shots = []
    for name in sorted(depths.keys() | poses.keys(), key=in_order):
        view = NO_POSE, NO_CAMERA
        with suppress(InputError), reading(name, "a pose"):
            view = read_view(poses[name])
        shot = Shot(
            name,
            *view,
            depth_file(depths.get(name)),
            photo_file(photos.get(name)),
            confidence_file(confidences.get(name)),
        )
        shots.append(shot)
    return shots


def _shots(capture: Capture, camera: Pinhole) -> list[Shot]:
    return numbered_shots(capture, lambda path: (rigid(numbers_in(read_text(path))), camera))
