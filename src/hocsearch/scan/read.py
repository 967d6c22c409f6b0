"""Reading a scan of any layout into one upright, triangulated and labelled `Scan`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from hocsearch.errors import InputError
from hocsearch.geometry.mesh import Mesh, area_vectors
from hocsearch.geometry.transforms import transform
from hocsearch.scan.arrays import read_arrays
from hocsearch.scan.instances import name_instances, split_classes
from hocsearch.scan.layout import locate
from hocsearch.scan.ply import read_ply
from hocsearch.scan.scannet import read_scannet
from hocsearch.scan.surface import Surface
from hocsearch.scan.types import Scan, scan_from_file

READERS: dict[str, Callable[[dict[str, Path]], Surface]] = {
    "scannet": read_scannet,
    "points": read_arrays,
    "ply": lambda parts: read_ply(parts["surface"]),
}
PLAUSIBLE_SPAN = (0.2, 100.0)  # metres, along the scan's longest axis
TALLEST_ROOM = 4.5  # metres
FACING = 0.95  # cosine within which a face is square to an axis
SPAN_TRIM = 0.01  # share of stray points at either end that does not count towards the span


def read_scan(path: Path, up: str) -> Scan:
    """Read the scan at `path`, whose `up` axis is "auto" or a key of `UP_ROTATIONS`."""
    files = locate(path)
    upright = scan_from_file(up)
    surface = _finite(READERS[files.kind](files.parts))
    _check_span(path, surface.points)
    if surface.faces is None:
        surface = _triangulated(surface)
    if surface.faces is None or not len(surface.faces):
        raise InputError(f"{path} has too few points to form a surface. Use a denser scan.")
    mesh = Mesh(transform(upright, surface.points), surface.faces.astype(np.int32, copy=False))
    if up == "auto" and files.kind == "ply":
        _check_upright(path, mesh)
    if surface.instance is not None:
        instance = np.maximum(surface.instance, -1)
    elif surface.classes is not None:
        instance = split_classes(mesh, surface.classes)
        surface = surface.noting(
            "The scan has classes but no instance ids, so each connected patch of a class became "
            "an instance. Objects of one class that touch are merged."
        )
    else:
        instance = np.full(len(mesh.vertices), -1)
    labels = name_instances(instance, surface.classes, surface.class_names)
    if instance.max() > np.iinfo(np.int32).max:
        raise InputError(f"{path} has the instance id {instance.max()}. Number them from 0.")
    notes = tuple(surface.notes)
    return Scan(
        files.name, mesh, surface.colors, instance.astype(np.int32), labels, upright.T, notes
    )


def _finite(surface: Surface) -> Surface:
    finite = np.isfinite(surface.points).all(axis=1)
    if finite.all():
        return surface
    note = f"Dropped {np.count_nonzero(~finite)} points whose coordinates are not finite."
    return surface.take(np.flatnonzero(finite)).noting(note)


def _check_span(path: Path, points: np.ndarray) -> None:
    if not len(points):
        raise InputError(f"{path} has no finite points. Export the scan again.")
    span = max(np.ptp(np.quantile(axis, [SPAN_TRIM, 1 - SPAN_TRIM])) for axis in points.T)
    if not PLAUSIBLE_SPAN[0] <= span <= PLAUSIBLE_SPAN[1]:
        raise InputError(
            f"{path} is {span:.4g} units across, but a room in metres is {PLAUSIBLE_SPAN[0]:g} to "
            f"{PLAUSIBLE_SPAN[1]:g}. Scale it to metres (divide millimetres by 1000)."
        )


def _check_upright(path: Path, mesh: Mesh) -> None:
    """Refuse a room whose floor evidently faces Y, as in phone captures. A PLY does not say."""
    low, high = np.quantile(mesh.vertices, [SPAN_TRIM, 1 - SPAN_TRIM], axis=0)
    width, height, depth = high - low  # if Y is up
    vectors = np.abs(area_vectors(mesh))
    flat = vectors * (vectors > FACING * np.linalg.norm(vectors, axis=1, keepdims=True))
    place = (mesh.vertices[mesh.faces[:, 0]] - low) / np.maximum(high - low, 1e-9)
    below, above = (flat * (place < 0.1)).sum(axis=0), (flat * (place > 0.9)).sum(axis=0)
    has_floor = below[1] > max(below[2], width * depth / 5)
    open_top = below[1] > 2 * above[1] or depth > TALLEST_ROOM
    if has_floor and open_top and depth > 2 and height < 0.9 * min(width, depth):
        raise InputError(
            f"{path} looks Y up: that way it is {height:.1f} m high with a floor; Z up it would "
            f"be {depth:.1f} m high. Set scan.up to y, or to z if Z is right."
        )


def _triangulated(cloud: Surface) -> Surface:
    from hocsearch.scan.cloud import thin, triangulate  # Meshes do not need Numba.

    thinned = thin(cloud)
    return replace(thinned, faces=triangulate(thinned.points, thinned.normals)).noting(
        f"The scan is a cloud of {len(cloud.points)} points; it was thinned to "
        f"{len(thinned.points)} and triangulated."
    )
