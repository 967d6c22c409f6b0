"""Stray Scanner's recordings."""

import numpy as np

from hocsearch.scan.capture import Capture
from hocsearch.scan.captures.folders import read_camera
from hocsearch.scan.captures.tables import as_table, read_rows
from hocsearch.scan.images import confidence_file, depth_file
from hocsearch.scan.recording import Pinhole, Recording, Shot, quaternion_poses
from hocsearch.scan.video import Video


def read_stray(capture: Capture) -> Recording:
    (path,) = capture.files("poses")
    heading, *rows = read_rows(path)
    table = as_table(path, rows, 9)  # time, frame, x, y, z, qx, qy, qz, qw
    poses = quaternion_poses(table[:, 5:], table[:, 2:5])
    if heading[9:13] == ["fx", "fy", "cx", "cy"]:  # They follow the focus.
        cameras = [Pinhole(*row) for row in as_table(path, rows, 13)[:, 9:].tolist()]
    else:  # Older versions kept only the last frame's.
        cameras = [read_camera(capture.files("intrinsics")[0])] * len(rows)
    depths, confidences = map(capture.numbered, ("depth", "confidence"))
    video = Video(film) if (film := capture.file("video")) else None
    numbers = np.nan_to_num(table[:, 1], nan=-1).tolist()
    shots = [
        Shot(
            name := str(int(number)),
            pose,
            camera,
            depth_file(depths.get(name)),
            video.photo(int(number)) if video else None,
            confidence_file(confidences.get(name)),
        )
        for number, pose, camera in zip(numbers, poses, cameras, strict=True)
    ]
    return Recording(shots, calibrated_on_photos=True)
