"""Do depth, intrinsics, poses and mesh agree? If not, is there one reading in which they do?"""

from itertools import product
from typing import NamedTuple

import numpy as np

from hocsearch.errors import InputError
from hocsearch.scan.agreement import Agreement, Witnesses
from hocsearch.scan.frames import Footage
from hocsearch.scan.intrinsics import intrinsics_size
from hocsearch.scan.types import Corrections, Frames, Scan
from hocsearch.scan.units import METRIC, given_unit, unit_name
from hocsearch.settings import ScanSettings

DEPTH_SCALES = (1000.0, 5000.0, 1.0, 4000.0, 10000.0, 6553.5, 256.0, 100.0)  # in use, to the metre
PLAUSIBLE_DEPTH = (0.25, 8.0)  # metres, the median over some frames
CERTAIN = 0.9  # agreement at which no other reading is tried
ENOUGH = 0.65  # agreement below which a reading is wrong
CLEAR = 2.0  # A reading is beyond doubt if every other disagrees this many times as much.
FREE_UNITS = np.geomspace(0.02, 50, 160)  # metres; tried for poses only to explain a failure


class Checked(NamedTuple):
    corrections: Corrections
    notes: list[str]


def check_frames(footage: Footage, mesh: np.ndarray | None, settings: ScanSettings) -> Checked:
    """`mesh` is (N, 3) points spread over the scan's surface, in metres along the file's axes."""
    notes = [*footage.recording.notes]
    if skipped := footage.skipped:
        notes.append(
            f"Skipped {len(skipped)} of {len(skipped) + len(footage.shots)} frames that lack a "
            f"usable pose or a whole depth map: {', '.join(skipped[:5])}"
            + (", ..." if skipped[5:] else ".")
        )
    stated = Corrections()
    given = settings.intrinsics_size
    if size := intrinsics_size(footage) if given == "auto" else given:
        stated = Corrections(intrinsics_width=size[0], intrinsics_height=size[1])
        if given == "auto" and not footage.recording.calibrated_on_photos:
            notes.append(f"The intrinsics are for {size[0]}x{size[1]} images, and were rescaled.")
    trial = _Trial(footage, stated, settings, given_unit(settings) if mesh is None else None)
    found = trial.decide(mesh)
    if changes := trial.changes(found):
        notes.append(f"The frames agree only with {changes}, so they were read that way.")
    if not trial.agreement(found, mesh).tells:
        notes.append("The frames overlap too little to be checked.")
    return Checked(found, notes)


def describe(scan: Scan, frames: Frames | None) -> list[str]:
    """What was read and how, a fact to a line."""
    size = " x ".join(f"{side:.1f}" for side in np.ptp(scan.mesh.vertices, axis=0))
    up = (scan.file_from_scan[:3, 2] * scan.unit).round(3) + 0
    lines = [
        f"{scan.name}: {len(scan.mesh.vertices):,} vertices, {len(scan.mesh.faces):,} triangles, "
        f"{len(scan.labels)} labelled instances",
        f"Size: {size} m; units: {unit_name(scan.unit)}; up: {up.tolist()}",
        "No frames, so virtual cameras are used."
        if frames is None
        else f"{len(frames.names):,} frames of {frames.shape[1]}x{frames.shape[0]}, "
        f"{len(frames.photos):,} with a photo; {frames.skipped:,} skipped",
    ]
    return [*lines, *scan.notes]


class _Trial:
    """The readings of a capture that the settings leave open."""

    def __init__(
        self, footage: Footage, stated: Corrections, settings: ScanSettings, unit: float | None
    ) -> None:
        self._footage, recording = footage, footage.recording
        self._witnesses = Witnesses(footage.frames(stated))
        if not self._witnesses.chosen:
            raise InputError(f"The depth maps in {footage.source} are blank. Export them again.")
        inverted = {"world_to_camera": [True], "camera_to_world": [False]}
        opengl = {"opengl": [True], "opencv": [False]}
        scale, usual = settings.depth_scale, footage.depth_scale
        scales = [usual, *DEPTH_SCALES] if scale == "auto" else [scale]
        options = product(
            [unit] if unit else METRIC,
            [usual / scale for scale in dict.fromkeys(scales)],
            [i != recording.inverted for i in inverted.get(settings.poses, [])] or [False, True],
            [g != recording.opengl for g in opengl.get(settings.camera_axes, [])] or [False, True],
        )
        readings = [Corrections(i, f, depth, pose, *stated[4:]) for pose, depth, i, f in options]
        self._stated = readings[0]
        low, high = np.divide(PLAUSIBLE_DEPTH, self._witnesses.typical_depth)
        readings = [r for r in readings if scale != "auto" or low <= r.depth_factor <= high]
        self._readings = sorted(readings, key=lambda r: r.depth_factor != self._stated.depth_factor)

    def agreement(self, reading: Corrections, mesh: np.ndarray | None) -> Agreement:
        poses = self._footage.poses(reading, self._witnesses.chosen)
        return self._witnesses.agreement(poses, reading.depth_factor, mesh)

    def decide(self, mesh: np.ndarray | None) -> Corrections:
        stated, first = self._stated, self.agreement(self._stated, mesh)
        plausible = stated in self._readings
        if plausible and first.share >= CERTAIN:
            return stated
        shares = self._shares(self._readings, mesh)
        (best, share), (_, second), *_ = [*shares.items(), (stated, 0.0), (stated, 0.0)]
        if plausible and first.share >= ENOUGH and 1 - first.share < CLEAR * (1 - share):
            return stated
        if share >= ENOUGH and (best == stated or 1 - second >= CLEAR * (1 - share)):
            return best
        if plausible and mesh is None and not first.tells and share < ENOUGH:
            return stated
        raise InputError(self._diagnosis(first, best if share >= ENOUGH else None, mesh))

    def changes(self, reading: Corrections) -> str:
        """The settings that would ask for this reading."""
        recording, stated = self._footage.recording, self._stated
        poses = "world_to_camera" if recording.inverted != reading.inverted else "camera_to_world"
        axes = "opengl" if recording.opengl != reading.flipped else "opencv"
        words = (
            f"scan.poses={poses}",
            f"scan.camera_axes={axes}",
            f"scan.depth_scale={self._footage.depth_scale / reading.depth_factor:g}",
            f"poses in scan.units={unit_name(reading.pose_unit)}",
        )
        return " and ".join(word for n, word in enumerate(words) if reading[n] != stated[n])

    def _shares(
        self, readings: list[Corrections], mesh: np.ndarray | None
    ) -> dict[Corrections, float]:
        """Best first. Without a mesh, scaling poses and depth alike is no other reading."""
        distinct: dict[object, Corrections] = {}
        for reading in readings:
            ratio = f"{reading.depth_factor / reading.pose_unit:.4g}"
            distinct.setdefault((*reading[:2], ratio) if mesh is None else reading, reading)
        shares = {reading: self.agreement(reading, mesh).share for reading in distinct.values()}
        return dict(sorted(shares.items(), key=lambda item: -item[1]))

    def _diagnosis(
        self, first: Agreement, likely: Corrections | None, mesh: np.ndarray | None
    ) -> str:
        source, stated = self._footage.source, self._stated
        opening = (
            f"The depth maps in {source} do not agree with "
            f"{'each other' if mesh is None else 'the mesh'} ({first.share:.0%} of points match)."
        )
        if likely:
            return f"{opening} The likely cure, though not the only one: {self.changes(likely)}."
        if stated not in self._readings:
            return (
                f"The depth maps in {source} would put the scene "
                f"{self._witnesses.typical_depth:.3g} m from the camera. Set scan.depth_scale to "
                "the number of depth values in a metre."
            )
        if mesh is not None and max(self._shares(self._readings, None).values()) >= ENOUGH:
            return (
                f"{opening} They agree with each other, so the mesh was moved, scaled or made from "
                "another capture. Set scan.units if it was scaled, or scan.source to mesh or to "
                "frames to use one of them."
            )
        conventions = [r for r in self._readings if r[2:] == stated[2:]]
        scaled = [r._replace(pose_unit=float(f"{u:.3g}")) for r in conventions for u in FREE_UNITS]
        best, share = next(iter(self._shares(scaled, None).items()))
        if share >= ENOUGH:
            return (
                f"{opening} Poses and depth seem to differ in scale: they agree with about "
                f"{self.changes(best)}. Set scan.units, or scan.depth_scale if the depth is wrong."
            )
        return (
            f"{opening} No other choice of scan.poses, scan.camera_axes or scan.depth_scale that "
            "is left on auto helps. Check those that you set, the focal length, and that each "
            "pose belongs to the depth map of its name."
        )
