"""Opening the frames of a capture of any layout, and keeping those that can be used."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from hocsearch.errors import InputError
from hocsearch.geometry.images import rescaled
from hocsearch.geometry.transforms import affine
from hocsearch.scan.capture import Capture
from hocsearch.scan.captures.arkitscenes import read_arkitscenes
from hocsearch.scan.captures.folders import read_cpp_export, read_folder, read_seven_scenes
from hocsearch.scan.captures.nerfstudio import read_nerfstudio
from hocsearch.scan.captures.polycam import read_polycam
from hocsearch.scan.captures.record3d import read_record3d
from hocsearch.scan.captures.redwood import read_redwood
from hocsearch.scan.captures.scanner_app import read_scanner_app
from hocsearch.scan.captures.scannetpp import read_scannetpp
from hocsearch.scan.captures.sens import read_sens
from hocsearch.scan.captures.stray import read_stray
from hocsearch.scan.captures.tum import read_tum
from hocsearch.scan.intrinsics import sized
from hocsearch.scan.layout import locate
from hocsearch.scan.limits import check_filled, reading
from hocsearch.scan.recording import MILLIMETRES, Picture, Pinhole, Recording, Shot
from hocsearch.scan.types import Corrections, Frames, Photo, Scan

READERS: dict[str, Callable[[Capture], Recording]] = {
    "ScanNet .sens": read_sens,
    "ScanNet export": read_folder,
    "ScanNet C++ export": read_cpp_export,
    "3D Scanner App": read_scanner_app,
    "7-Scenes": read_seven_scenes,
    "ScanNet++": read_scannetpp,
    "ARKitScenes": read_arkitscenes,
    "Stray Scanner": read_stray,
    "Record3D .r3d": read_record3d,
    "Record3D": read_record3d,
    "Polycam": read_polycam,
    "TUM RGB-D": read_tum,
    "nerfstudio": read_nerfstudio,
    "plain folder": read_folder,
    "Open3D": read_redwood,
}
RIGID_TOLERANCE = 0.05  # how far a tracked pose's rotation may lie from an orthonormal one
FARTHEST = 1e12  # A pose with a larger number is damaged.
SATURATED = 65535  # Some sensors mark missing depth with this instead of 0.
ATTEMPTS = 5  # If so many depth maps at the start cannot be read, the fault is in all.
OPENGL = np.diag([1.0, -1, -1, 1])  # between OpenGL's camera axes and OpenCV's, either way


def open_frames(path: Path, scan: Scan) -> Frames | None:
    """The usable frames of the scan at `path`, in the frame of `scan`; None if it has none."""
    capture = locate(path).capture
    if capture is None or scan.corrections is None:
        return None
    frames = Footage(capture).frames(scan.corrections)
    scan_from_metres = affine(scan.file_from_scan[:3, :3].T * scan.unit)
    return replace(frames, scan_from_camera=scan_from_metres @ frames.scan_from_camera)


class Footage:
    """The frames of a capture that have a pose and a depth map."""

    def __init__(self, capture: Capture) -> None:
        self.source = capture.source
        with reading(self.source, f"a capture ({capture.kind})"):
            for role in capture.layout.needs:
                if len(files := capture.files(role)) == 1:  # One of many is only a skipped frame.
                    check_filled(files[0])
            self.recording = READERS[capture.kind](capture)
        shots = self.recording.shots
        tracked = _tracked(shots)
        usable = tracked & np.array([shot.depth is not None for shot in shots], bool)
        self.shots = [shot for shot, kept in zip(shots, usable, strict=True) if kept]
        self.skipped = [shot.name for shot, kept in zip(shots, usable, strict=True) if not kept]
        if not self.shots:
            raise InputError(
                f"None of the {len(shots)} frames in {self.source} can be used: "
                f"{np.sum(~tracked)} lack a finite, rigid pose or intrinsics, and "
                f"{np.sum(tracked)} more a whole depth map. Export them again or, if there is a "
                "mesh, set scan.source to mesh."
            )
        poses = np.array([shot.pose for shot in self.shots], float)
        left, _, right = np.linalg.svd(poses[:, :3, :3])  # Trackers let rotations drift.
        self._poses = affine(left @ right, poses[:, :3, 3])
        self._depths = [shot.depth for shot in self.shots if shot.depth]
        self.damaged: dict[int, str] = {}  # why each frame that was tried could not be read
        first = self._first_depth()
        self.shape: tuple[int, int] = first.shape
        stated = self.recording.depth_scale
        usual = 1.0 if first.dtype.kind == "f" else MILLIMETRES
        self.depth_scale = stated if stated and 0 < stated < np.inf else usual

    def poses(self, corrections: Corrections, chosen: list[int] | slice) -> np.ndarray:
        """(F, 4, 4) from OpenCV camera axes to the axes of the file, in metres."""
        poses = self._poses[chosen].copy()
        if self.recording.inverted != corrections.inverted:
            poses = np.linalg.inv(poses)
        poses[:, :3, 3] *= corrections.pose_unit
        return poses @ OPENGL if self.recording.opengl != corrections.flipped else poses

    def frames(self, corrections: Corrections) -> Frames:
        """Along the axes of the file, in metres."""
        cameras = np.array([shot.camera for shot in self.shots], float)
        if corrections.intrinsics_width:
            cameras[:, 4:] = corrections.intrinsics_width, corrections.intrinsics_height
        cameras[:, 4:] = np.where(cameras[:, 4:] > 0, cameras[:, 4:], self.shape[::-1])
        own = self.recording.photo_camera
        return Frames(
            [shot.name for shot in self.shots],
            self.poses(corrections, slice(None)),
            _resized(cameras, self.shape),
            self.shape,
            partial(self._read_depth, corrections.depth_factor),
            len(self.skipped),
            {
                frame: partial(_read_photo, shot.photo, own or cameras[frame])
                for frame, shot in enumerate(self.shots)
                if shot.photo
            },
        )

    def _first_depth(self) -> np.ndarray:
        for frame, read in enumerate(self._depths[:ATTEMPTS]):
            try:
                return read()
            except InputError as error:
                self.damaged[frame] = str(error)
        raise InputError(self.damaged[0])

    def _read_depth(self, factor: float, frame: int) -> np.ndarray:
        """A damaged frame is blank, which makes every user of depth pass over it."""
        try:
            return self._metres(factor, frame)
        except InputError as error:
            if not self.damaged:
                logging.getLogger(__name__).warning("Skipping a frame. %s", error)
            self.damaged[frame] = str(error)
            return np.zeros(self.shape, np.float32)

    def _metres(self, factor: float, frame: int) -> np.ndarray:
        shot, units = self.shots[frame], self._depths[frame]()
        confidence = shot.confidence() if shot.confidence else units
        if not units.shape == confidence.shape == self.shape:
            raise InputError(
                f"Frame {shot.name} in {self.source} is not {self.shape[1]}x{self.shape[0]} like "
                "the first. Export all depth and confidence maps at one size."
            )
        valid = (units > 0) & (units < FARTHEST) & (units != SATURATED) & (confidence > 0)
        return np.where(valid, units, 0).astype(np.float32) / np.float32(self.depth_scale / factor)


def _tracked(shots: list[Shot]) -> np.ndarray:  # (F,) bool
    poses = np.array([shot.pose[:3] for shot in shots]).reshape(-1, 3, 4)
    cameras = np.array([shot.camera for shot in shots], float).reshape(-1, 6)
    tracked = (np.abs(poses) < FARTHEST).all(axis=(1, 2)) & (np.abs(cameras) < FARTHEST).all(axis=1)
    tracked &= (cameras[:, :2] > 0).all(axis=1)
    turns = poses[tracked, :, :3].astype(float)
    square = np.abs(turns @ turns.mT - np.eye(3)).max(axis=(1, 2)) < RIGID_TOLERANCE
    tracked[tracked] = square & (np.linalg.det(turns) > 0)
    return tracked


def _resized(cameras: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:  # (..., 6) -> (..., 4)
    """The intrinsics of `Pinhole`s for an image of this height and width."""
    return rescaled(cameras[..., :4], shape[1::-1] / cameras[..., 4:])


def _read_photo(read: Picture, camera: Pinhole | np.ndarray) -> Photo:
    pixels = read()
    camera = sized(Pinhole(*camera), (pixels.shape[1], pixels.shape[0]))
    return Photo(pixels, _resized(np.array(camera, float), pixels.shape))
