"""The objects stage: give each requested object a category, a box, its points and its frames."""

from collections import Counter
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from hocsearch.alignments import Alignment
from hocsearch.errors import InputError
from hocsearch.geometry.boxes import Box, tightest_box
from hocsearch.geometry.mesh import sample_surface
from hocsearch.objects.cameras import captured_cameras, virtual_cameras
from hocsearch.objects.surface import Surface, measured
from hocsearch.objects.types import Request, SceneTargets, Target
from hocsearch.scan.labels import STRUCTURE, LabelMapping, category_of
from hocsearch.scan.types import Frames, Scan
from hocsearch.settings import ObjectSettings
from hocsearch.validation import suggestion

LEAST_AREA = 0.002  # square metres of scanned surface that an object needs
LEAST_SHARE = 0.01  # and the share of its given box's largest side
OVERSIZE = 2.0  # times the scan's length, from which a box is a mistake
SUNKEN = 0.1  # of a box's height; a centre nearer the floor than this is a mistake
THINNEST = 0.02  # metres; the least extent of a box
SAMPLES, PROBES = 4096, 64  # points that stand for an object's shape, and for its visibility


def select_targets(
    scan: Scan,
    frames: Frames | None,  # None places virtual cameras
    requests: Sequence[Request],
    categories: Collection[str],
    mapping: LabelMapping,
    settings: ObjectSettings,
    threads: int = 1,
) -> SceneTargets:
    surface = measured(scan)
    unmatched: Counter[str] = Counter()
    wanted = []
    faults = [_box_fault(surface, request, requests[:n]) for n, request in enumerate(requests)]
    sound = [request for request, fault in zip(requests, faults, strict=True) if not fault]
    with_vertices = iter(_with_vertices(surface, sound))
    for asked, fault in zip(requests, faults, strict=True):
        request = asked if fault else next(with_vertices)
        category = category_of(request.label, categories, mapping) if request.label else None
        if request.label and not category:
            if request.box is None:
                unmatched[request.label] += 1
                continue
            hint = suggestion(request.label, categories)
            fault = f"The library has no category for {request.label!r}. {hint}"
        wanted.append((request, category, fault))

    def attempt(request: Request, category: str | None, fault: str | None) -> Target | Alignment:
        try:
            if fault:
                raise InputError(fault)
            return make_target(surface, frames, request, category, settings)
        except InputError as error:
            return Alignment(request.id, category, "failed", str(error), request.label)

    with ThreadPoolExecutor(threads) as workers:
        targets = list(workers.map(lambda item: attempt(*item), wanted))
    notes = list(scan.notes)
    left_out = {label: n for label, n in sorted(unmatched.items()) if label not in STRUCTURE}
    return SceneTargets(targets, frames is None, left_out, notes)


def _box_fault(surface: Surface, request: Request, earlier: Sequence[Request]) -> str | None:
    """Why a box cannot be an object's. Such a box must not take the others' points."""
    if (box := request.box) is None:
        return None
    if box.size.max() > OVERSIZE * surface.extent.max() or (box.size > surface.extent + 1).all():
        extent = " x ".join(f"{length:.1f}" for length in surface.extent)
        return f"Its box is larger than the scan, which is {extent} m. Give its size in metres."
    floor = surface.floor_height(replace(box, center=box.center + [0, 0, box.size[2] / 4]))
    if floor is not None and box.center[2] - floor < SUNKEN * box.size[2]:
        return (
            "Much of its box lies under the floor. Give the box's middle as center, not its base."
        )
    for other in earlier:
        if other.box and np.abs(other.box.matrix - box.matrix).max() < THINNEST:
            return f"Its box repeats that of object {other.id}. Remove one of the two."
    return None


def _with_vertices(surface: Surface, requests: Sequence[Request]) -> Sequence[Request]:
    boxes = [request.box for request in requests if request.box is not None]
    if not boxes:
        return requests
    from hocsearch.objects.membership import assign_vertices  # loads SciPy

    members = assign_vertices(surface, boxes, [request.oriented for request in requests])
    return [replace(request, vertices=own) for request, own in zip(requests, members, strict=True)]


def make_target(
    surface: Surface,
    frames: Frames | None,
    request: Request,
    category: str | None,
    settings: ObjectSettings,
) -> Target:
    assert request.vertices is not None
    faces = surface.tiles.faces_of(request.vertices)
    side = request.box.size.prod() / request.box.size.min() if request.box else 0.0
    if surface.areas[faces].sum() < max(LEAST_AREA, LEAST_SHARE * side):
        raise InputError(
            "Too little of it was scanned."
            if request.box is None
            else "Its box holds next to no scanned surface besides floor, walls and other objects. "
            "Check that the box is in metres and in the scan's coordinates."
        )
    points = sample_surface(surface.tiles.part(faces), SAMPLES, np.random.default_rng(0))
    box, oriented = request.box, request.oriented
    if box is None:
        oriented = settings.boxes == "oriented"
        box = tightest_box(points) if oriented else Box.around(points)
    box = replace(box, size=np.maximum(box.size, THINNEST))
    floor = surface.floor_height(box)
    obstacles = surface.obstacles(box, points)
    probes = points[:: SAMPLES // PROBES]
    if frames:
        cameras = captured_cameras(frames, probes, box, obstacles, settings.views, settings.pixels)
    else:
        cameras = virtual_cameras(probes, box, floor, obstacles, settings.views, settings.pixels)
    if cameras is None:
        raise InputError("No frame sees it: it is out of view, hidden or without depth in all.")
    return Target(
        request.id,
        request.label,
        category,
        box,
        oriented,
        request.box is not None,
        request.vertices,
        floor,
        surface.walls(box, faces, points),
        cameras,
    )
