"""Better masks: from the scan's smooth patches before a model is fitted, and from it after."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from hocsearch.detect.types import Detection
from hocsearch.geometry.grid import members
from hocsearch.geometry.nearest import neighbours
from hocsearch.objects.membership import MOSTLY
from hocsearch.objects.patches import Patches
from hocsearch.objects.surface import FLOOR_BAND
from hocsearch.scan.tiles import TiledPoints
from hocsearch.verify.trials import Trial

FOREIGN = 0.35  # A patch of which less is detected belongs to something else,
FLUSH = 0.5  # unless such patches make up this much of a detection, as of a built-in cabinet.
CRUMB, CRUMB_GAP = 0.25, 0.25  # square metres of a loose piece, and metres from its object
ON_MODEL = 0.05  # metres within which the model explains a point
MARGIN = 0.05, 0.04  # metres, and share of its size, by which an object may exceed the model's box
LOYALTY = 0.04  # metres by which another model must be nearer to take a detection's patch


def snapped(patches: Patches, found: Sequence[Detection]) -> list[Detection]:
    """Each detection without its corners of floor and walls, and with the rest of its patches."""
    patch_areas = np.maximum(np.bincount(patches.patch, patches.areas), 1e-12)
    masks = [np.unique(patches.node[item.vertices]) for item in found]
    detected = np.zeros(len(patches.patch), dtype=bool)
    for nodes in masks:
        detected[nodes] = True
    foreign = np.bincount(patches.patch, patches.areas * detected) < FOREIGN * patch_areas
    results = []
    for item, nodes in zip(found, masks, strict=True):
        areas = np.bincount(patches.patch[nodes], patches.areas[nodes], len(patch_areas))
        own = (areas > MOSTLY * patch_areas)[patches.patch] & ~detected
        own[nodes] = ~foreign[patches.patch[nodes]]
        flush = areas[foreign].sum() > FLUSH * areas.sum()
        results.append(item if flush else replace(item, vertices=np.flatnonzero(own[patches.node])))
    return results


def crumbs_of(patches: Patches, found: Sequence[Detection]) -> list[np.ndarray]:
    """For each detection, the vertices of the small loose pieces that hang in the air beside it.

    A phone's mesh loses thin things, such as what joins a chair's back to its seat.
    """
    count = len(patches.points)
    owner = np.full(count, -1)
    for index, item in enumerate(found):
        owner[patches.node[item.vertices]] = index
    graph = coo_array((np.ones(len(patches.edges)), patches.edges.T), shape=(count, count))
    pieces, piece = connected_components(graph, directed=False)
    areas, taken = (np.bincount(piece, patches.areas * part) for part in (1, owner >= 0))
    loose = np.flatnonzero(((areas < CRUMB) & (taken < areas / 2))[piece] & (owner < 0))
    held, host = np.flatnonzero(owner >= 0), np.full(pieces, -1)
    gap, nearest = neighbours(patches.points[held]).query(
        patches.points[loose], distance_upper_bound=CRUMB_GAP
    )
    order = np.argsort(gap, kind="stable")[: np.isfinite(gap).sum()]
    near, first = np.unique(piece[loose[order]], return_index=True)
    host[near] = owner[held[nearest[order[first]]]]
    return members(np.where(owner < 0, host[piece], -1)[patches.node], len(found))


def redrawn(patches: Patches, trials: Sequence[Trial]) -> list[np.ndarray]:
    """Each trial's vertices: less what lies outside its model's box, and with the smooth patches
    that lie on the model. Floor, walls and table tops run on beyond it, so they stay out.
    """
    patch_areas, tiles = np.bincount(patches.patch, patches.areas), TiledPoints(patches.points)
    owner, nearest = np.full(len(patches.points), -1), np.full(len(patches.points), np.inf)
    for index, trial in enumerate(trials):
        box, floor = trial.box, trial.evidence.target.floor
        nodes = tiles.within(box, MARGIN[0] + MARGIN[1] * box.size)
        points, patch, areas = patches.points[nodes], patches.patch[nodes], patches.areas[nodes]
        distance = neighbours(trial.evidence.surface(trial.placed)).query(points, eps=0.2)[0]
        detected = np.isin(nodes, patches.node[trial.detection.vertices])
        claimed = (distance < ON_MODEL) | detected
        area = np.bincount(patch, areas * claimed)[patch]
        usual = np.bincount(patch, areas * claimed * distance)[patch] / np.maximum(area, 1e-12)
        joins = claimed & (area > MOSTLY * patch_areas[patch])
        if floor is not None:
            joins &= points[:, 2] > floor + FLOOR_BAND
        cost = np.where(detected | joins, usual - LOYALTY * detected, np.inf)
        wins = cost < nearest[nodes]
        owner[nodes[wins]], nearest[nodes[wins]] = index, cost[wins]
    return members(owner[patches.node], len(trials))
