"""Whether two scanned objects are the same product, judged on the scans themselves.

A model in common would say little: a small library gives unlike chairs the same one.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hocsearch.alignments import Matrix
from hocsearch.geometry.boxes import Box
from hocsearch.geometry.nearest import neighbours
from hocsearch.geometry.transforms import affine, transform, yaw_rotation
from hocsearch.library.categories import kind_of
from hocsearch.scene.evidence import Evidence, Placement

if TYPE_CHECKING:
    from scipy.spatial import KDTree

HEADINGS = 8
LEAN = 0.22  # of the footprint, by which starts lie to each side: a half-seen object is off centre
# Each round: starts that are kept, points, steps, and reach as a share of the diagonal.
ROUNDS = ((4 * HEADINGS, 40, 4, 0.08), (8, 80, 6, 0.04))  # on the scan, completed by its model
ASTRAY, HOPELESS = 0.04, 0.35  # of the diagonal; the share of points that far off, in no twin
FINALISTS, POINTS, REACH = 4, 200, 0.025  # on the scan alone
FINALS = (POINTS // 2, 5), (POINTS, 4)  # points and steps
DAMPING = 0.01
OVERSHOOT = 1.4  # Distances to samples understate how freely a surface slides.
SAME_MOVE = 0.25  # of the points' spread, within which two starts have come together
PROBES, TRIM = 700, 0.01  # points that are compared; the share of them beyond each side
NEAR, APART = 0.02, 0.03  # of the diagonal: one surface in both scans; one that a scan lacks
BASE = 0.15  # metres above the floor that are not compared: bases swivel, and masks hold floor
UNSHARED = 0.12  # what it counts against a pair that the scans have no surface in common
EXCUSED = 0.08  # and that all of the first has to be taken as unscanned in the second
TIE = 0.04  # between differences, within which the move that fits more closely is taken
LEAST_SHARED = 0.4
SAME_EXTENT = 0.12  # of the diagonal; beyond this the second is at best a part of the first
SAME_AREA = 0.9  # of the first's area, from which the second counts as equally well seen
PART_SHARED, PART_SPAN = 0.8, 0.85  # of a part, that must lie on the first; of its best extent
LOPSIDED = 0.06  # of the diagonal, between the two scans' centroids
PART_LIFT = 0.1  # metres by which a part may have to be raised or lowered
RIM = 0.015  # metres from a scan's open edge, within which it may have gone on unscanned
CLASH, LEAST_INNER = 0.015, 0.2  # of the diagonal, between surfaces; share of points to be compared
OF_CLASH = (0, 1), (0.07, 0.47)  # from the share of a seat that clashes, to a difference
PLAIN, SKIN = 0.7, 0.04  # A box-like object has this share within this of its box's faces.
SEATS = "chair", "stool"  # They may be box-like, but are not made in several widths.


class Match(NamedTuple):
    first_from_second: Matrix
    difference: float  # about the share of one's surface that the other was seen not to have


def is_seat(evidence: Evidence, placed: Placement) -> bool:
    return kind_of(evidence.pool.categories[placed.model]) in SEATS


def compare(
    first: Evidence, placed: Placement, second: Evidence, other: Placement, seen: float
) -> Match:
    """Lay `second`, of which `seen` times as much was scanned, on `first`."""
    box, own = Box.from_matrix(placed.pose), Box.from_matrix(other.pose)
    diagonal = float(np.linalg.norm(box.size))
    turns = yaw_rotation(box.yaw - own.yaw + np.arange(HEADINGS) * 2 * np.pi / HEADINGS)
    centers = transform(placed.pose, LEAN * np.vstack([np.eye(2, 3), -np.eye(2, 3)]))
    moves = np.concatenate([affine(turns, center - turns @ own.center) for center in centers])
    moves[:, 2, 3] = _rise(first, box, second, own)
    completed = neighbours(np.vstack([first.surface(placed)[:500], first.points[:2000]]))
    upper = second.points[np.argsort(_in_base(second, second.points, diagonal), kind="stable")]
    for kept, count, steps, reach in ROUNDS:
        moves = _closest(completed, upper[:count], moves[:kept], steps, reach * diagonal)
    points = upper[:POINTS]
    if np.mean(completed.query(transform(moves[0], points))[0] > ASTRAY * diagonal) > HOPELESS:
        return Match(moves[0].tolist(), 1.0)
    moves = np.concatenate([moves[:FINALISTS], _flush(first, box, points, moves[0])])
    for count, steps in FINALS:
        moves = _closest(first.cloud, points[:count], moves, steps, REACH * diagonal)[:FINALISTS]
    seat = is_seat(first, placed)
    matches = [Match(m.tolist(), _difference(first, box, second, m, seen, seat)) for m in moves]
    least = min(match.difference for match in matches)
    closest = next(match for match in matches if match.difference <= least + TIE)
    return closest._replace(difference=least)


def _flush(first: Evidence, box: Box, points: np.ndarray, move: np.ndarray) -> np.ndarray:
    """The move, slid until the points reach each side of the first: ICP stalls along a seat."""
    sides = np.vstack([box.rotation.T[:2], -box.rotation.T[:2]])
    ours, theirs = (
        np.quantile(each @ sides.T, 1 - TRIM, axis=0)
        for each in (first.points[:PROBES], transform(move, points))
    )
    return affine(np.tile(np.eye(3), (4, 1, 1)), sides * (ours - theirs)[:, None]) @ move


def _rise(first: Evidence, box: Box, second: Evidence, own: Box) -> float:
    """From the second's level to the first's: that of their floors, or else of their tops."""
    tops = (box.center + box.size / 2 - own.center - own.size / 2)[2]
    floors = _floors_apart(first, second)
    on_floor = (
        first.target.floor is not None and box.corners[:, 2].min() < first.target.floor + BASE
    )
    return float(floors if on_floor else tops)


def _floors_apart(first: Evidence, second: Evidence) -> float:
    floors = first.target.floor, second.target.floor
    return 0.0 if floors[0] is None or floors[1] is None else floors[0] - floors[1]


def _difference(
    first: Evidence, box: Box, second: Evidence, move: np.ndarray, seen: float, seat: bool
) -> float:
    diagonal = float(np.linalg.norm(box.size))
    ours, theirs = first.points[:PROBES], transform(move, second.points[:PROBES])
    shared, extra = _against(first, theirs, diagonal)
    if shared < LEAST_SHARED:
        return 1.0
    ours_there = transform(np.linalg.inv(move), ours)
    lacking = _against(second, ours_there, diagonal)[1]
    whole, part = (Box.around(points, box.yaw, TRIM) for points in (ours, theirs))
    smaller = np.abs(whole.size - part.size).max() > SAME_EXTENT * diagonal
    if smaller:
        # A small cabinet is just like part of a large one, so box-like things must match whole.
        inside = (whole.size / 2 - np.abs(whole.local(ours))).min(axis=1)
        if (
            (np.mean(inside < SKIN * diagonal) > PLAIN and not seat)
            or (part.size < PART_SPAN * whole.size).all()
            or abs(move[2, 3] - _floors_apart(first, second)) > PART_LIFT
        ):
            return 1.0
    # Virtual cameras see through what was not scanned. That leaves a scan small or lopsided,
    # whereas a chair that only has no arms is neither.
    cut = smaller or np.linalg.norm((ours - theirs).mean(axis=0)[:2]) > LOPSIDED * diagonal
    excusable = cut and shared > PART_SHARED and second.target.cameras.sensor is None
    excused = min(max(SAME_AREA - seen, 0), lacking) if excusable else 0
    difference = max(extra, lacking - excused) + UNSHARED * (1 - shared) + EXCUSED * excused
    if not (seat and cut) or difference < OF_CLASH[1][0]:
        return difference
    clash = max(_clash(first, theirs, diagonal), _clash(second, ours_there, diagonal))
    return min(difference, float(np.interp(clash, *OF_CLASH)))


def _clash(one: Evidence, points: np.ndarray, diagonal: float) -> float:
    """The share of the points that lie off its scan, of those that are not beyond an open edge.

    This needs no empty space, so it also compares two scans that each lack another part.
    """
    gaps, nearest = one.cloud.query(points, eps=0.2)
    at_rim = np.isfinite(one.rim.query(one.points[nearest], distance_upper_bound=RIM)[0])
    inner = ~at_rim & ~_in_base(one, points, diagonal)
    return float(np.mean(gaps[inner] > CLASH * diagonal)) if inner.mean() > LEAST_INNER else 1.0


def _against(one: Evidence, points: np.ndarray, diagonal: float) -> tuple[float, float]:
    """The shares of the points that lie on its scan, and where it was seen not to be."""
    gaps = one.cloud.query(points, distance_upper_bound=2 * APART * diagonal)[0] / diagonal
    absent = one.seen_empty(points[(gaps > APART) & ~_in_base(one, points, diagonal)])
    return float(np.mean(gaps < NEAR)), float(absent.sum() / len(points))


def _in_base(one: Evidence, points: np.ndarray, diagonal: float) -> np.ndarray:  # (N,) bool
    floor = -np.inf if one.target.floor is None else one.target.floor
    return points[:, 2] < floor + BASE * min(diagonal, 1)


def _closest(
    cloud: "KDTree", points: np.ndarray, moves: np.ndarray, steps: int, reach: float
) -> np.ndarray:
    """Robust upright ICP from each of (N, 4, 4) moves. The distinct results, best first."""
    radius = float(np.linalg.norm(points.std(axis=0)))
    for _ in range(steps):
        moved = points @ moves[:, :3, :3].mT + moves[:, None, :3, 3]
        gaps, nearest = cloud.query(moved, eps=0.3)
        normals = (cloud.data[nearest] - moved) / np.maximum(gaps[..., None], 1e-9)
        pivots = moved.mean(axis=1)
        arms = (moved - pivots[:, None]) / radius
        rows = np.dstack([normals, arms[..., 0] * normals[..., 1] - arms[..., 1] * normals[..., 0]])
        weighted = rows / (1 + (gaps[..., None] / reach) ** 2) ** 2
        damped = weighted.mT @ rows + DAMPING * len(points) * np.eye(4)
        step = OVERSHOOT * np.linalg.solve(damped, weighted.mT @ gaps[..., None])[..., 0]
        turn = yaw_rotation(step[:, 3] / radius)
        moves = affine(turn, pivots + step[:, :3] - (turn @ pivots[..., None])[..., 0]) @ moves
    moves = moves[np.argsort(np.minimum(gaps, reach).sum(axis=1), kind="stable")]
    marks = points[:8] @ moves[:, :3, :3].mT + moves[:, None, :3, 3]
    apart = np.linalg.norm(marks[:, None] - marks, axis=-1).mean(axis=-1)
    return moves[~np.tril(apart < SAME_MOVE * radius, -1).any(axis=1)]
