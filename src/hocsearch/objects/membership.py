"""Which of a scan's vertices belong to which object, given only their boxes.

A smooth patch belongs to a box that holds most of it, which leaves out walls, the floor and a
table top that passes over a chair. What several boxes claim goes to the object that it is joined
to, along the surface.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from hocsearch.geometry.boxes import Box
from hocsearch.objects.patches import Patches, cut_into_patches
from hocsearch.objects.surface import FLOOR_BAND, Surface

MARGIN = 0.03  # metres by which an object may stick out of any box
ROUGH_MARGIN = 0.08  # and the further share of its size, if the box is only a rough bound
MOSTLY = 0.7  # share of a patch's area
PLANE_AREA = 0.4  # square metres from which a patch can be a wall or another large plane
PLANE_BAND = 0.02  # metres
PLANE_AROUND = 0.4  # metres around a box in which such a plane is fitted
FLUSH_AREA = 0.25  # share of a box's side that a plane shared with a neighbour must fill
FLUSH_HEIGHT = 0.12  # metres within which that plane must end at the box's top
CREASE_COST = 0.1  # metres added to a path along the surface when it enters another patch


def assign_vertices(
    surface: Surface, boxes: Sequence[Box], oriented: Sequence[bool]
) -> list[np.ndarray]:
    patches = cut_into_patches(surface)
    patch_areas = np.bincount(patches.patch, patches.areas)
    claims = [
        _claim(patches, patch_areas, box, tight, surface.floor_height(box))
        for box, tight in zip(boxes, oriented, strict=True)
    ]
    owner = _settle(patches, claims, boxes)[patches.node]
    return [np.flatnonzero(owner == index) for index in range(len(boxes))]


def _claim(
    patches: Patches, patch_areas: np.ndarray, box: Box, oriented: bool, floor: float | None
) -> np.ndarray:
    """The nodes that could belong to this box's object."""
    around = np.flatnonzero(box.contains(patches.points, PLANE_AROUND + ROUGH_MARGIN * box.size))
    points, normals = patches.points[around], patches.normals[around]
    patch, areas = patches.patch[around], patches.areas[around]
    inside = box.contains(points, MARGIN + (0 if oriented else ROUGH_MARGIN * box.size))
    held = np.bincount(patch[inside], areas[inside], len(patch_areas))
    owned = held > MOSTLY * patch_areas
    claimed = inside & owned[patch]
    top = box.center[2] + box.size[2] / 2
    for plane in np.flatnonzero(~owned & (held > 0) & (patch_areas > PLANE_AREA)):
        on_it = patch == plane
        middle = points[on_it].mean(axis=0)
        normal = np.linalg.eigh((points[on_it] - middle).T @ (points[on_it] - middle))[1][:, 0]
        side = np.abs(normal @ box.rotation) @ (box.size.prod() / box.size)
        ends_at_top = abs(points[on_it, 2].max() - top) < FLUSH_HEIGHT
        above_floor = floor is None or middle[2] > floor + 2 * FLOOR_BAND
        within = on_it & box.contains(points, MARGIN)
        behind = np.abs((points - middle) @ normal) > 3 * PLANE_BAND
        covered = claimed & behind & (points[:, 2] > points[on_it, 2].max() + PLANE_BAND)
        if (
            ends_at_top
            and above_floor
            and areas[within].sum() > FLUSH_AREA * side
            and (oriented or areas[covered].sum() < FLUSH_AREA * areas[within].sum())
        ):
            claimed |= within  # one of two desks pushed together, or of a row of cabinets
        elif abs(normal[2]) < 0.5 and points[on_it, 2].max() > top:
            flat = np.abs(normals @ normal) > 0.8  # bits of the wall that were cut off from it
            claimed &= ~(flat & (np.abs((points - middle) @ normal) < PLANE_BAND))
    if floor is not None:
        claimed &= points[:, 2] > floor + FLOOR_BAND * np.where(np.abs(normals[:, 2]) > 0.7, 1, 0.5)
    return around[claimed]


def _settle(patches: Patches, claims: list[np.ndarray], boxes: Sequence[Box]) -> np.ndarray:
    """Each node's object, or -1. A contested node with no path to any goes to the smallest box."""
    count = len(patches.points)
    claimants = np.bincount(np.concatenate(claims), minlength=count)
    owner, nearest = np.full(count, -1), np.full(count, np.inf)
    for index in np.argsort([-box.size.prod() for box in boxes], kind="stable"):
        nodes = claims[index]
        sole = np.flatnonzero(claimants[nodes] == 1)
        distance = np.where(claimants[nodes] == 1, 0, np.inf)
        if 0 < len(sole) < len(nodes):
            distance = dijkstra(_graph(patches, nodes), False, sole, min_only=True)
        wins = distance <= nearest[nodes]
        owner[nodes[wins]], nearest[nodes[wins]] = index, distance[wins]
    return owner


def _graph(patches: Patches, nodes: np.ndarray) -> coo_array:
    row = np.full(len(patches.points), -1)
    row[nodes] = np.arange(len(nodes))
    a, b = patches.edges[(row[patches.edges] >= 0).all(axis=1)].T
    length = np.linalg.norm(patches.points[a] - patches.points[b], axis=1)
    cost = length + CREASE_COST * (patches.patch[a] != patches.patch[b])
    return coo_array((cost, (row[a], row[b])), shape=(len(nodes), len(nodes)))
