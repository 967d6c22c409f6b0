"""What the scan leaves open about a placed model: its heading, and where the object ends."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hocsearch.geometry.boxes import STRAYS, Box
from hocsearch.geometry.mesh import face_areas, sample_surface
from hocsearch.geometry.nearest import neighbours
from hocsearch.geometry.transforms import transform
from hocsearch.library.sizes import smallness
from hocsearch.objects.surface import SAMPLE_SPACING
from hocsearch.scene.evidence import Evidence, Placement, peers
from hocsearch.scene.misfit import FAR, NEAR, PROBES
from hocsearch.search.fits import every_pair
from hocsearch.search.objective import PointDistance
from hocsearch.search.poses import quarter_turned, sizes

ALIKE = 0.02  # share of a model's surface that may move in a turn that counts as a symmetry
SQUARE = 0.1  # log ratio of width to depth, up to which a quarter turn can be one
LOSS_FLOOR = 0.1  # added to a loss before others are taken as shares of it
GROWTH, MARGIN = 0.4, 0.1  # of a size: the slab beyond a side that is examined
END = 0.08  # of a size: the slab within a side
TOP = 0.15  # of its height
STRIP, ABOVE_BASE = (0.03, 0.3), 0.05  # metres: of ground beyond a side; of its height
CELLS = 4  # along and across that strip
CHALLENGERS, GLANCE = 3, 64  # other models for each heading; points by which they are chosen
SHIFT, RESIZE, ASKEW = 0.2, 0.5, 0.3  # metres, log size, radians: a rival that wholly disagrees
NO_RIVALS = 0.35  # the usual disagreement


class Measures(NamedTuple):
    """Sides are in the order -x, +x, -y, +y, -z, +z of the model."""

    size: list[float]  # metres
    smallness: list[float]  # see `sizes.smallness`
    margins: list[float]  # relative rise in loss at 90, 180 and 270 degrees
    challenges: list[float]  # the same for the best of it and its category's other models
    changed: list[bool]  # whether each of those turns gives another shape
    symmetric: list[bool]  # whether it gives the same shape at the same scales
    closed: list[float]  # share of the space beyond each side that it cannot take
    short: list[float]  # share of its size by which the points stop before each side
    capped: list[float]  # share of the points at their end on each side: few where a scan is cut
    exposed: list[float]  # share of the model's end on each side that lies in space seen empty
    ground: list[float]  # share of the strip beyond each upright side that is scanned, or walled
    unscanned: float  # share of the model's surface that is far from the points
    unscanned_top: float  # and of its top
    disagreement: float  # of the search's runners-up with its pose and category, from 0 to 1


def measure(evidence: Evidence, placed: Placement, rivals: Sequence[Placement]) -> Measures:
    box, pool = Box.from_matrix(placed.pose), evidence.pool
    surface = evidence.surface(placed)
    model, unit = neighbours(surface), box.local(surface[:PROBES]) / box.size
    turns = pool.conform(np.full(4, placed.model), quarter_turned(placed.pose[None]))
    near = NEAR * np.linalg.norm(box.size)
    moved = model.query([transform(pose, unit) for pose in turns[1:]], distance_upper_bound=near)[0]
    changed = np.isinf(moved).mean(axis=1) > ALIKE
    square = abs(np.log(box.size[0] / box.size[1])) < SQUARE
    symmetric = ~changed & [square, True, square]
    options = [Placement(placed.model, pose) for pose in turns]
    own, *others = evidence.losses(options + _challengers(evidence, placed.model, turns[1:]))
    margins = (np.reshape(others, (-1, 3)) - own) / (own + LOSS_FLOOR)
    sides = [_closed(evidence, box, unit, axis, sign) for axis in range(3) for sign in (-1, 1)]
    closed, walled = np.transpose(sides)
    if evidence.target.cameras.sensor is None:
        closed[-1] = 1  # Over an object, virtual cameras look into a void: few scans have ceilings.
    outward = _outward(box.local(evidence.points[: 3 * PROBES]) / box.size)
    ends, rims = np.quantile(outward, 1 - STRAYS, axis=0), _outward(unit) > 0.5 - END
    far = FAR * np.linalg.norm(box.size)
    unscanned = np.isinf(evidence.cloud.query(surface[:PROBES], distance_upper_bound=far)[0])
    top = unscanned[unit[:, 2] >= unit[:, 2].max() - TOP]
    return Measures(
        box.size.tolist(),
        smallness(pool.categories[placed.model], box.size).tolist(),
        margins[0].tolist(),
        margins.min(axis=0).tolist(),
        changed.tolist(),
        symmetric.tolist(),
        closed.tolist(),
        ((0.5 - ends) * (1 - walled)).tolist(),
        np.mean(outward > ends - END, axis=0).tolist(),
        (evidence.seen_empty(surface[:PROBES]) @ (rims / rims.sum(axis=0).clip(1))).tolist(),
        np.maximum(_ground(evidence, box), walled[:4]).tolist(),
        float(unscanned.mean()),
        float(top.mean()),
        _disagreement(evidence, placed, rivals, symmetric) if rivals else NO_RIVALS,
    )


def _outward(unit: np.ndarray) -> np.ndarray:  # (N, 3) -> (N, 6) towards each side
    return (unit[..., None] * [-1, 1]).reshape(-1, 6)


def _challengers(evidence: Evidence, model: int, turns: np.ndarray) -> list[Placement]:
    """The likeliest other models at each of the turns, rank by rank.

    The winner was chosen to suit its heading, so turning it alone flatters that heading.
    """
    pool = evidence.pool
    models, poses = every_pair(peers(pool, model), turns)
    poses = pool.conform(models, poses)
    misses = PointDistance(pool, evidence.points[:GLANCE]).losses(models, poses)
    ranks = np.argsort(misses.reshape(-1, len(turns)), axis=0, kind="stable")[:CHALLENGERS]
    rows = (ranks * len(turns) + np.arange(len(turns))).ravel()
    return list(map(Placement, models[rows], poses[rows]))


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


def _ground(evidence: Evidence, box: Box) -> np.ndarray:  # (4,)
    """An object hides what it stands on, so it ends where that was scanned."""
    tiles = evidence.context.scan.tiles
    around = tiles.part(tiles.near(box, STRIP[1]))
    heights = around.vertices[:, 2][around.faces].min(axis=1)
    low = around._replace(faces=around.faces[heights < box.corners[:, 2].min() + ABOVE_BASE])
    if not (count := int(face_areas(low).sum() / SAMPLE_SPACING**2)):
        return np.zeros(4)
    points = box.local(sample_surface(low, count, np.random.default_rng(0)))
    points = points[points[:, 2] < ABOVE_BASE - box.size[2] / 2]
    shares = []
    for side, beyond in enumerate(_outward(points).T[:4]):
        axis = side // 2
        across = points[:, 1 - axis] / box.size[1 - axis]
        cells = np.histogram2d(beyond - box.size[axis] / 2, across, CELLS, [STRIP, (-0.5, 0.5)])[0]
        shares.append(np.mean(cells > 0))
    return np.array(shares)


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
