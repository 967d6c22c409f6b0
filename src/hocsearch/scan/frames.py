"""Opening the frames of a capture of any layout, and keeping those that can be used."""

from pathlib import Path

import numpy as np

from hocsearch.errors import InputError
from hocsearch.scan.exported import read_export
from hocsearch.scan.layout import EXPORTS, locate
from hocsearch.scan.recording import Recording
from hocsearch.scan.sens import read_sens
from hocsearch.scan.types import Frames, scan_from_file

RIGID_TOLERANCE = 0.05  # how far the determinant of a tracked pose may lie from 1
OFF_CENTRE = 0.15  # how far the principal point may lie from the middle, in image sizes
SATURATED = 65535  # Some sensors mark missing depth with this instead of 0.


def open_frames(path: Path, up: str) -> Frames | None:
    """The usable frames of the scan at `path`, in the frame of `read_scan`; None if it has none."""
    files = locate(path)
    if files.frame_kind is None:
        return None
    source = files.frame_source
    try:
        if files.frame_kind == "sens":
            return _usable(source, read_sens(source), up)
        return _usable(source, read_export(source, EXPORTS[files.frame_kind]), up)
    except OSError as error:
        raise InputError(
            f"Cannot read {error.filename}: {error.strerror}. Check the path and its permissions."
        ) from error


def _usable(source: Path, recording: Recording, up: str) -> Frames:
    poses = recording.file_from_camera
    tracked = np.isfinite(poses).all(axis=(1, 2))
    tracked[tracked] = np.abs(np.linalg.det(poses[tracked, :3, :3]) - 1) < RIGID_TOLERANCE
    kept = np.flatnonzero(tracked & recording.has_depth).tolist()
    if not kept:
        raise InputError(
            f"None of the {len(poses)} frames in {source} can be used: {np.sum(~tracked)} have no "
            f"finite, rigid 4x4 pose and {np.sum(~recording.has_depth)} have no depth. "
            "Export them again, or give the scan's PLY file alone."
        )
    height, width = recording.read_units(kept[0]).shape
    intrinsics = recording.camera_matrix[[0, 1, 0, 1], [0, 1, 2, 2]].astype(float)
    centred = np.abs(intrinsics[2:] / (width, height) - 0.5) < OFF_CENTRE
    if not (centred.all() and (intrinsics > 0).all() and recording.units_per_metre > 0):
        raise InputError(
            f"The calibration in {source} (fx, fy, cx, cy = {intrinsics.round(1).tolist()}, "
            f"{recording.units_per_metre:g} units a metre) does not fit its {width}x{height} depth "
            "maps. If they were resized, scale the intrinsics to match."
        )

    def read_depth(frame: int) -> np.ndarray:
        units = recording.read_units(kept[frame])
        if units.shape != (height, width):
            raise InputError(
                f"Frame {recording.names[kept[frame]]} in {source} is not {width}x{height} like "
                "the first. Export all depth maps at one size."
            )
        metres = units.astype(np.float32) / np.float32(recording.units_per_metre)
        metres[units == SATURATED] = 0
        return metres

    return Frames(
        [recording.names[frame] for frame in kept],
        scan_from_file(up) @ poses[kept],
        np.tile(intrinsics, (len(kept), 1)),
        (height, width),
        read_depth,
        skipped=len(poses) - len(kept),
    )
