"""nerfstudio's `transforms.json`, with depth maps."""

from hocsearch.errors import InputError
from hocsearch.files import read_json
from hocsearch.scan.capture import NERFSTUDIO_IMAGES, Capture
from hocsearch.scan.images import depth_file, photo_file
from hocsearch.scan.limits import reading
from hocsearch.scan.recording import Pinhole, Recording, Shot, rigid

CAMERA = "fl_x", "fl_y", "cx", "cy", "w", "h"
PINHOLES = ("OPENCV", "PINHOLE", "SIMPLE_PINHOLE", "SIMPLE_RADIAL", "RADIAL")


def read_nerfstudio(capture: Capture) -> Recording:
    (path,) = capture.files("poses")
    whole, shots = read_json(path), []
    with reading(path, "nerfstudio's transforms"):
        for number, own in enumerate(whole["frames"]):
            frame = whole | own
            if (model := frame.get("camera_model", "OPENCV")) not in PINHOLES:
                raise InputError(f"{path} has the camera model {model}. Undistort its images.")
            depth, photo = (frame.get(key) for key in NERFSTUDIO_IMAGES)
            shot = Shot(
                str(number),
                rigid(frame["transform_matrix"]),
                Pinhole(*(float(frame[key]) for key in CAMERA)).from_corner(),
                depth_file(capture.source / depth) if depth else None,
                photo_file(capture.source / photo) if photo else None,
            )
            shots.append(shot)
    if not any("depth_file_path" in frame for frame in whole["frames"]):
        raise InputError(
            f"{path} names no depth maps. Add a depth_file_path to its frames, or give a mesh or "
            "a dense point cloud as the scan."
        )
    return Recording(shots, opengl=True)
