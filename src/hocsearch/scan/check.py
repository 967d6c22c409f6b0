"""Do depth, intrinsics, poses and mesh agree? If not, is there one reading in which they do?"""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import numpy as np

from hocsearch.errors import InputError
from hocsearch.scan.agreement import Agreement, Reference, Witnesses
from hocsearch.scan.frames import Footage
from hocsearch.scan.intrinsics import intrinsics_size
from hocsearch.scan.types import Corrections, Frames, Scan
from hocsearch.scan.units import METRIC, given_unit, unit_name
from hocsearch.scan.upright import Patches
from hocsearch.settings import ScanSettings

DEPTH_SCALES = (1000.0, 5000.0, 1.0, 4000.0, 10000.0, 6553.5, 256.0, 100.0)  # in use, to the metre
PLAUSIBLE_DEPTH = (0.25, 8.0)  # metres, the median over some frames
ENOUGH = 0.6  # share of confirmed points below which a reading is wrong
CLEAR = 1.5  # One reading beats another whose misfit is this many times as large.
RESCALINGS = (0.2, 0.4, 0.6, 0.75, 0.87, 1.15, 1.33, 1.7, 2.5, 4.5)  # of poses that seem right
ANY_SCALE = np.geomspace(0.03, 30, 61)  # of poses, tried only to explain a failure
FINE_SCALE = np.geomspace(0.9, 1.1, 21)


class Checked(NamedTuple):
    corrections: Corrections
    frames: Frames  # so corrected, along the axes of the file
    notes: list[str]


def check_frames(footage: Footage, patches: Patches | None, settings: ScanSettings) -> Checked:
    """`patches` are of the scan's mesh if it has one, in metres along the file's axes."""
    mesh = Reference(patches) if patches else None
    notes = [*footage.recording.notes]
    if skipped := footage.skipped:
        notes.append(
            f"Skipped {len(skipped)} of {len(skipped) + len(footage.shots)} frames that lack a "
            f"usable pose or a whole depth map: {', '.join(skipped[:5])}"
            + (", ..." if skipped[5:] else ".")
        )
    stated = Corrections()
    given = settings.intrinsics_size
    source, shots, depth_size = footage.source, footage.shots, footage.shape[::-1]
    if size := intrinsics_size(source, shots, depth_size) if given == "auto" else given:
        stated = Corrections(intrinsics_width=size[0], intrinsics_height=size[1])
        if given == "auto" and not footage.recording.calibrated_on_photos:
            notes.append(f"The intrinsics are for {size[0]}x{size[1]} images, and were rescaled.")
    unit = given_unit(settings)
    units = METRIC if not unit else (unit, *METRIC) if mesh else (unit,)  # of the poses
    trial = _Trial(footage, stated, settings, units)
    found = trial.decide(mesh)
    if changes := trial.changes(found):
        notes.append(f"The frames agree only with {changes}, so they were read that way.")
    if not trial.agreement(found, mesh).tells:
        notes.append("The frames overlap too little to be checked.")
    return Checked(found, footage.frames(found), notes)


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
    checked = "its size is" if frames is None else "its depth, poses, intrinsics and size are"
    return [*lines, *scan.notes, f"Read this way, {checked} plausible."]


class _Trial:
    """The readings of a capture that the settings leave open."""

    def __init__(
        self, footage: Footage, stated: Corrections, settings: ScanSettings, units: Iterable[float]
    ) -> None:
        self._footage, recording = footage, footage.recording
        self._witnesses = Witnesses(footage.frames(stated))
        if len(footage.damaged) > len(self._witnesses.chosen):
            raise InputError(next(iter(footage.damaged.values())))
        if not self._witnesses.chosen:
            raise InputError(f"The depth maps in {footage.source} are blank. Export them again.")
        inverted = {"world_to_camera": [True], "camera_to_world": [False]}
        opengl = {"opengl": [True], "opencv": [False]}
        scale, usual = settings.depth_scale, footage.depth_scale
        scales = [usual, *DEPTH_SCALES] if scale == "auto" else [scale]
        options = product(
            units,
            [usual / scale for scale in dict.fromkeys(scales)],
            [i != recording.inverted for i in inverted.get(settings.poses, [])] or [False, True],
            [g != recording.opengl for g in opengl.get(settings.camera_axes, [])] or [False, True],
        )
        readings = [Corrections(i, f, depth, pose, *stated[4:]) for pose, depth, i, f in options]
        self._stated = readings[0]
        low, high = np.divide(PLAUSIBLE_DEPTH, self._witnesses.typical_depth)
        readings = [r for r in readings if scale != "auto" or low <= r.depth_factor <= high]
        self._readings = sorted(readings, key=lambda r: r.depth_factor != self._stated.depth_factor)

    def agreement(self, reading: Corrections, mesh: Reference | None) -> Agreement:
        poses = self._footage.poses(reading, self._witnesses.chosen)
        return self._witnesses.agreement(poses, reading.depth_factor, mesh)

    def decide(self, mesh: Reference | None) -> Corrections:
        stated, first = self._stated, self.agreement(self._stated, mesh)
        plausible = stated in self._readings
        if plausible and first.share >= ENOUGH and not self._beaten(stated, mesh):
            return stated
        readings = self._readings
        if mesh and (alone := self._ranked(readings, None)):  # Chance fits to a mesh are common.
            limit = CLEAR * min(alone.values())
            readings = [r for r in readings if self.agreement(r, None).misfit < limit]
        ranked = self._ranked(readings, mesh)
        if not ranked and plausible and mesh is None and not first.tells:
            return stated
        best = next(iter(ranked), None)
        if best is None or self._beaten(best, mesh):
            raise InputError(self._diagnosis(mesh))
        if sum(misfit < CLEAR * ranked[best] for misfit in ranked.values()) > 1:
            raise InputError(
                f"{self._complaint(mesh)} They fit best with {self.changes(best)}, but not beyond "
                "doubt. Set that if it is right."
            )
        return best

    def changes(self, reading: Corrections) -> str:
        """The settings that would ask for this reading."""
        recording, stated = self._footage.recording, self._stated
        poses = "world_to_camera" if recording.inverted != reading.inverted else "camera_to_world"
        axes = "opengl" if recording.opengl != reading.flipped else "opencv"
        words = (
            f"scan.poses={poses}",
            f"scan.camera_axes={axes}",
            f"scan.depth_scale={self._footage.depth_scale / reading.depth_factor:g}",
            f"scan.units={unit_name(reading.pose_unit)} for the poses",
        )
        return " and ".join(word for n, word in enumerate(words) if reading[n] != stated[n])

    def _beaten(self, reading: Corrections, mesh: Reference | None) -> bool:
        """Over a flat floor, or with little motion, much agrees under a wrong reading too."""
        rivals = self._conventions(reading) + _rescaled(
            [reading], RESCALINGS if mesh is None else ()
        )
        least = min(self._ranked(rivals, mesh).values(), default=np.inf)
        return CLEAR * least <= self.agreement(reading, mesh).misfit

    def _conventions(self, reading: Corrections) -> list[Corrections]:
        return [other for other in self._readings if other[2:] == reading[2:]]

    def _ranked(
        self, readings: list[Corrections], mesh: Reference | None
    ) -> dict[Corrections, float]:
        """The misfit of each that agrees enough, least first."""
        distinct: dict[object, Corrections] = {}
        for reading in readings:  # Without a mesh, scaling poses and depth alike changes nothing.
            ratio = f"{reading.depth_factor / reading.pose_unit:.4g}"
            distinct.setdefault((*reading[:2], ratio) if mesh is None else reading, reading)
        found = {reading: self.agreement(reading, mesh) for reading in distinct.values()}
        good = [reading for reading in found if found[reading].share >= ENOUGH]
        return {r: found[r].misfit for r in sorted(good, key=lambda r: found[r].misfit)}

    def _complaint(self, mesh: Reference | None) -> str:
        other = "each other" if mesh is None else "the mesh"
        return f"The depth maps in {self._footage.source} do not agree with {other}."

    def _diagnosis(self, mesh: Reference | None) -> str:
        if self._stated not in self._readings:
            return (
                f"The depth maps in {self._footage.source} would put the scene "
                f"{self._witnesses.typical_depth:.3g} m from the camera. Set scan.depth_scale to "
                "the number of depth values in a metre."
            )
        conventions = self._conventions(self._stated)
        if mesh is not None and self._ranked(conventions, None):
            return (
                f"{self._complaint(mesh)} They agree with each other, so the mesh was moved, "
                "scaled or made from another capture. Set scan.units if it was scaled, or "
                "scan.source to mesh or to frames to use only one of them."
            )
        if rough := list(self._ranked(_rescaled(conventions, ANY_SCALE), None)):
            best = next(iter(self._ranked(_rescaled(rough[:1], FINE_SCALE), None)), rough[0])
            return (
                f"{self._complaint(mesh)} They would with about {self.changes(best)}. Set that "
                "if the poses are not in metres, or scan.depth_scale if the depth is at fault."
            )
        return (
            f"{self._complaint(mesh)} No choice of scan.poses, scan.camera_axes or "
            "scan.depth_scale that is left on auto helps. Check those that you set, the focal "
            "length, and that each pose belongs to the depth map of its name."
        )


def _rescaled(readings: list[Corrections], factors: Iterable[float]) -> list[Corrections]:
    return [
        reading._replace(pose_unit=float(f"{reading.pose_unit * factor:.3g}"))
        for reading, factor in product(readings, factors)
    ]
