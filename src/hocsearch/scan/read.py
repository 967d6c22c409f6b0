"""Reading a scan of any layout into one upright, triangulated and labelled `Scan`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from hocsearch.errors import InputError
from hocsearch.geometry.mesh import Mesh, area_vectors
from hocsearch.geometry.transforms import affine
from hocsearch.scan.arrays import read_arrays
from hocsearch.scan.check import Checked, check_frames
from hocsearch.scan.classes import NYU40
from hocsearch.scan.frames import FARTHEST, Footage
from hocsearch.scan.fusion import fuse
from hocsearch.scan.instances import name_instances, split_classes
from hocsearch.scan.layout import ScanFiles, locate
from hocsearch.scan.limits import check_filled, reading
from hocsearch.scan.meshes import read_file
from hocsearch.scan.numbering import confirm_nyu40
from hocsearch.scan.paint import paint
from hocsearch.scan.scannet import read_scannet
from hocsearch.scan.surface import Surface
from hocsearch.scan.types import Frames, Scan
from hocsearch.scan.units import confirm_unit, given_unit, likely_unit, unit_name
from hocsearch.scan.upright import Patches, find_up, patches_of, stated_turn
from hocsearch.settings import ScanSettings

READERS: dict[str, Callable[[dict[str, Path]], Surface]] = {
    "scannet": read_scannet,
    "points": read_arrays,
    "file": read_file,
}
# Head starts of the usual up axis. People also write scans of their own in a data set's layout.
USUAL, PUBLISHED = 1.0, 6.0


def read_scan(path: Path, settings: ScanSettings) -> Scan:
    """Read and check the scan at `path`. Its notes say what was corrected."""
    files = locate(path)
    footage = Footage(files.capture) if files.capture and settings.source != "mesh" else None
    if files.kind != "fused" and settings.source != "frames":
        with reading(path, "a scan"):
            for part in files.parts.values():
                check_filled(part)
        surface, unit = _in_metres(path, READERS[files.kind](files.parts), settings)
        patches = patches_of(surface.mesh, surface.wound)
        checked = check_frames(footage, patches, settings) if footage else None
    elif footage:
        checked = check_frames(footage, None, settings)
        voxel = None if settings.voxel == "auto" else settings.voxel
        mesh, note = fuse(path, checked.frames, voxel, files.usual_up)
        surface, unit = Surface(*mesh).noting(note), checked.corrections.pose_unit
        patches = patches_of(mesh, wound=True)
    else:
        raise InputError(f"{path} has no {settings.source}. Set scan.source to auto.")
    frames, colors, notes = checked.frames if checked else None, surface.colors, surface.notes
    if colors is None and frames and frames.photos:
        colors, damaged = paint(surface.points, frames)
        notes = notes + damaged
    if footage and footage.damaged:
        first = next(iter(footage.damaged.values()))
        notes = [*notes, f"Skipped {len(footage.damaged)} frames that proved damaged. {first}"]
    surface = replace(surface, colors=colors, notes=notes)
    return _assembled(path, files, surface, unit, patches, checked, settings)


def scan_of(name: str, given: Surface, settings: ScanSettings) -> Scan:
    """The same for a surface that lies in no file."""
    surface, unit = _in_metres(Path(name), given, settings)
    files, patches = (
        ScanFiles(name, "points", {}, False, None),
        patches_of(surface.mesh, surface.wound),
    )
    return _assembled(Path(name), files, surface, unit, patches, None, settings)


def _assembled(
    path: Path,
    files: ScanFiles,
    surface: Surface,
    unit: float,
    patches: Patches,
    checked: Checked | None,
    settings: ScanSettings,
) -> Scan:
    frames = checked.frames if checked else None
    turn, turned = _standing(path, files, patches, frames, settings)
    if not frames and settings.units == "auto":
        confirm_unit(path, patches.points @ turn[2], unit)
    mesh = Mesh(surface.points @ turn.T, surface.mesh.faces.astype(np.int32, copy=False))
    if files.kind == "file" and surface.classes is not None and surface.class_names is NYU40:
        confirm_nyu40(path, mesh, surface.classes)
    instance, split = _instances(path, mesh, surface)
    return Scan(
        files.name,
        mesh,
        surface.colors,
        instance.astype(np.int32),
        name_instances(instance, surface.classes, surface.class_names),
        affine(turn.T / unit),
        (*(checked.notes if checked else ()), *surface.notes, *turned, *split),
        checked.corrections if checked else None,
    )


def _in_metres(path: Path, surface: Surface, settings: ScanSettings) -> tuple[Surface, float]:
    """The surface with finite points and with faces, and the metres in one unit of its file."""
    finite = (np.abs(surface.points) < FARTHEST).all(axis=1)
    if not finite.any():
        raise InputError(f"{path} has no finite points. Export the scan again.")
    if not finite.all():
        note = f"Dropped {np.count_nonzero(~finite)} points whose coordinates are not finite."
        surface = surface.take(np.flatnonzero(finite)).noting(note)
    unit = given_unit(settings) or likely_unit(path, surface.points)
    if unit != 1 and settings.units == "auto":
        surface = surface.noting(f"By its size, the scan is in {unit_name(unit)} (scan.units).")
    surface = replace(surface, points=np.multiply(surface.points, unit, dtype=float))
    if surface.faces is None:
        surface = _triangulated(surface)
    if not area_vectors(surface.mesh).any():
        raise InputError(f"{path} has too few points to form a surface. Use a denser scan.")
    return surface, unit


def _triangulated(cloud: Surface) -> Surface:
    from hocsearch.scan.cloud import thin, triangulate  # Meshes do not need Numba.

    thinned = thin(cloud)
    faces = triangulate(thinned.points, thinned.normals)
    return replace(thinned, faces=faces, wound=cloud.normals is not None).noting(
        f"The scan is a cloud of {len(cloud.points)} points; it was thinned to "
        f"{len(thinned.points)} and triangulated."
    )


def _standing(
    path: Path, files: ScanFiles, patches: Patches, frames: Frames | None, settings: ScanSettings
) -> tuple[np.ndarray, list[str]]:
    """The (3, 3) rotation that stands the scan upright, and a note if that had to be found."""
    measured = files.capture.layout.gravity if files.capture else None
    if stated := measured if settings.up == "auto" else settings.up:
        return stated_turn(stated), []
    published = files.kind == "scannet" or files.frame_kind == "ARKitScenes"
    cameras = frames.scan_from_camera if frames else None
    return find_up(path, patches, cameras, files.usual_up, PUBLISHED if published else USUAL)


def _instances(path: Path, mesh: Mesh, surface: Surface) -> tuple[np.ndarray, list[str]]:
    if surface.instance is not None:
        if (last := surface.instance.max()) > np.iinfo(np.int32).max:
            raise InputError(f"{path} has the instance id {last}. Number them from 0.")
        return np.maximum(surface.instance, -1), []
    if surface.classes is None:
        return np.full(len(mesh.vertices), -1), []
    return split_classes(mesh, surface.classes), [
        "The scan has classes but no instance ids, so each connected patch of a class became "
        "an instance. Objects of one class that touch are merged."
    ]
