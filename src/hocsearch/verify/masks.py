"""Drawing each object's mask again from the model that was fitted to it."""

from collections.abc import Sequence

import numpy as np

from hocsearch.objects.membership import MOSTLY
from hocsearch.objects.patches import cut_into_patches
from hocsearch.objects.surface import FLOOR_BAND, Surface
from hocsearch.scene.evidence import neighbours
from hocsearch.verify.trials import Trial

ON_MODEL = 0.05  # metres within which the model explains a point
MARGIN = 0.05, 0.04  # metres, and share of its size, by which an object may exceed the model's box
LOYALTY = 0.04  # metres by which another model must be nearer to take a detection's patch


def redrawn(surface: Surface, trials: Sequence[Trial]) -> list[np.ndarray]:
    """Each trial's vertices: less what lies outside its model's box, and with the smooth patches
    that lie on the model. Floor, walls and table tops run on beyond it, so they stay out.
    """
    patches = cut_into_patches(surface)
    patch_areas = np.bincount(patches.patch, patches.areas)
    owner, nearest = np.full(len(patches.points), -1), np.full(len(patches.points), np.inf)
    for index, trial in enumerate(trials):
        box, floor = trial.box, trial.evidence.target.floor
        nodes = np.flatnonzero(box.contains(patches.points, MARGIN[0] + MARGIN[1] * box.size))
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
    return [np.flatnonzero(owner[patches.node] == index) for index in range(len(trials))]
