"""How well a placed model agrees with the scan, and what the scan leaves open."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hocsearch.geometry.boxes import STRAYS, Box
from hocsearch.geometry.transforms import transform
from hocsearch.library.sizes import oddness
from hocsearch.scene.evidence import Evidence, Placement, neighbours
from hocsearch.search.poses import quarter_turned, sizes

PROBES = 1000
NEAR, FAR = 0.02, 0.04  # of the model's diagonal
ALIKE = 0.02  # share of a model's surface that may move in a turn that counts as a symmetry
SQUARE = 0.1  # log ratio of width to depth, up to which a quarter turn can be one
LOSS_FLOOR = 0.1  # added to a loss before others are taken as shares of it
GROWTH, MARGIN = 0.4, 0.1  # of a size: the slab beyond a side that is examined
SHIFT, RESIZE, ASKEW = 0.2, 0.5, 0.3  # metres, log size, radians: a rival that wholly disagrees
NO_RIVALS = 0.35  # the usual disagreement


class Measures(NamedTuple):
    unexplained: float  # share of the object's points that are far from the model
    intruding: float  # share of the model's surface that is off the scan, in space seen empty
    intruding_far: float  # and far off both it and all else that the sensor measured
    stretch: float  # log ratio of the largest of its three scales to the smallest
    oddness: float  # see `sizes.oddness`
    length: float  # metres, of its footprint
    margins: list[float]  # relative rise in loss at 90, 180 and 270 degrees
    changed: list[bool]  # whether each of those turns gives another shape
    symmetric: list[bool]  # whether it gives the same shape at the same scales
    closed: list[float]  # -x, +x, -y, +y, -z, +z: share of the space beyond that it cannot take
    short: list[float]  # share of its size by which the points stop before each side
    disagreement: float  # of the search's runners-up with its pose and category, from 0 to 1


def measure(evidence: Evidence, placed: Placement, rivals: Sequence[Placement]) -> Measures:
    box, pool = Box.from_matrix(placed.pose), evidence.pool
    diagonal = np.linalg.norm(box.size)
    surface = evidence.surface(placed)
    model, probes = neighbours(surface), surface[:PROBES]
    unit = box.local(probes) / box.size
    off_scan = evidence.cloud.query(probes, distance_upper_bound=FAR * diagonal)[0] / diagonal
    empty = evidence.seen_empty(probes)
    off_sensor = (
        neighbours(evidence.small_views.unmeshed()).query(
            probes, distance_upper_bound=FAR * diagonal
        )[0]
        / diagonal
    )

    def off_model(points: np.ndarray, share: float) -> float:
        return float(np.isinf(model.query(points, distance_upper_bound=share * diagonal)[0]).mean())

    turns = pool.conform(np.full(4, placed.model), quarter_turned(placed.pose[None]))
    losses = evidence.losses([Placement(placed.model, pose) for pose in turns])
    changed = np.array([off_model(transform(pose, unit), NEAR) > ALIKE for pose in turns[1:]])
    square = abs(np.log(box.size[0] / box.size[1])) < SQUARE
    symmetric = ~changed & [square, True, square]
    low, high = np.quantile(box.local(evidence.points) / box.size, [STRAYS, 1 - STRAYS], axis=0)
    sides = [_closed(evidence, box, unit, axis, sign) for axis in range(3) for sign in (-1, 1)]
    closed, walled = np.transpose(sides)
    if evidence.target.cameras.sensor is None:
        closed[-1] = 1  # Over an object, virtual cameras look into a void: few scans have ceilings.
    return Measures(
        off_model(evidence.points[:PROBES], FAR),
        float(np.mean(empty & (off_scan > NEAR))),
        float(np.mean(empty & (np.minimum(off_scan, off_sensor) > FAR))),
        float(np.ptp(np.log(box.size / pool.proportions[placed.model]))),
        oddness(pool.categories[placed.model], box.size),
        float(box.size[:2].max()),
        ((losses[1:] - losses[0]) / (losses[0] + LOSS_FLOOR)).tolist(),
        changed.tolist(),
        symmetric.tolist(),
        closed.tolist(),
        (np.stack([0.5 + low, 0.5 - high], axis=1).ravel() * (1 - walled)).tolist(),
        _disagreement(evidence, placed, rivals, symmetric) if rivals else NO_RIVALS,
    )


def _closed(
    evidence: Evidence, box: Box, unit: np.ndarray, axis: int, sign: int
) -> tuple[float, float]:
    """Of what the model would add by growing at one side: the share in space seen empty or beyond
    a wall or the floor, and the share of the latter alone."""
    grown, target = unit.copy(), evidence.target
    grown[:, axis] = (unit[:, axis] + sign / 2) * (1 + GROWTH) - sign / 2
    slab = transform(box.matrix, grown[sign * grown[:, axis] > 0.5 + MARGIN])
    if not len(slab):
        return 1.0, 0.0
    walled = (slab[:, :2] @ target.walls[:, :2].T + target.walls[:, 2] < 0).any(axis=1)
    if target.floor is not None:
        walled |= slab[:, 2] < target.floor
    return float(np.mean(walled | evidence.seen_empty(slab))), float(walled.mean())


def _disagreement(
    evidence: Evidence, placed: Placement, rivals: Sequence[Placement], symmetric: np.ndarray
) -> float:
    box, categories = Box.from_matrix(placed.pose), evidence.pool.categories
    poses = np.array([rival.pose for rival in rivals])
    quarters = (np.arctan2(poses[:, 1, 0], poses[:, 0, 0]) - box.yaw) / (np.pi / 2)
    turns = np.rint(quarters).astype(int)
    turned = ~np.append(True, symmetric)[turns % 4]
    turned |= (np.abs(quarters - turns) * np.pi / 2 > ASKEW) & ~symmetric.all()
    size = np.where(turns[:, None] % 2, sizes(poses)[:, [1, 0, 2]], sizes(poses))
    ways = [
        turned,
        np.linalg.norm(poses[:, :3, 3] - box.center, axis=1) / SHIFT,
        np.abs(np.log(size / box.size)).max(axis=1) / RESIZE,
        [categories[rival.model] != categories[placed.model] for rival in rivals],
    ]
    return float(np.minimum(np.max(ways, axis=0), 1).mean())
