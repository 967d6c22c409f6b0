"""Whether two scanned objects are the same product, judged on the scans themselves.

A model in common would say little: a small library gives unlike chairs the same one.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hocsearch.alignments import Matrix
from hocsearch.geometry.boxes import Box
from hocsearch.geometry.transforms import affine, transform, yaw_rotation
from hocsearch.scene.evidence import Evidence, Placement, neighbours

if TYPE_CHECKING:
    from scipy.spatial import KDTree

HEADINGS = 8
LEAN = 0.25  # of the footprint, by which starts lie to either side: a half-seen one is off centre
# Each round: starts that are kept, points, steps, and reach as a share of the diagonal.
ROUNDS = ((2 * HEADINGS, 48, 5, 0.1), (6, 96, 6, 0.04))  # on the scan, completed by its model
FINALISTS, POINTS, STEPS, REACH = 3, 200, 8, 0.02  # on the scan alone
DAMPING = 0.01
OVERSHOOT = 1.4  # Distances to samples understate how freely a surface slides.
PROBES = 1000
NEAR, APART = 0.02, 0.03  # of the diagonal: one surface in both scans; one that a scan lacks
BASE = 0.15  # metres above the floor that are not compared: bases swivel, and masks hold floor
UNSHARED = 0.12  # what it counts against a pair that the scans have no surface in common
SAME_AREA = 0.9  # of the first's area, from which the second counts as equally well seen


class Match(NamedTuple):
    first_from_second: Matrix
    difference: float  # about the share of one's surface that the other was seen not to have


def compare(
    first: Evidence, placed: Placement, second: Evidence, other: Placement, seen: float
) -> Match:
    """Lay `second`, of which `seen` times as much was scanned, on `first`."""
    box, own = Box.from_matrix(placed.pose), Box.from_matrix(other.pose)
    diagonal = float(np.linalg.norm(box.size))
    turns = yaw_rotation(box.yaw - own.yaw + np.arange(HEADINGS) * 2 * np.pi / HEADINGS)
    lean = LEAN * box.size[:2].min() * box.rotation[:, 1]
    shifts = box.center - turns @ own.center
    moves = np.concatenate([affine(turns, shifts - lean), affine(turns, shifts + lean)])
    moves[:, 2, 3] = (box.center - box.size / 2 - own.center + own.size / 2)[2]
    completed = neighbours(np.vstack([first.surface(placed)[:500], first.points[:2000]]))
    for kept, count, steps, reach in ROUNDS:
        moves = _closest(completed, second.points[:count], moves[:kept], steps, reach * diagonal)
    points = second.points[:POINTS]
    moves = _closest(first.cloud, points, moves[:FINALISTS], STEPS, REACH * diagonal)
    # Virtual cameras see through what was not scanned, so that much of `first` proves nothing.
    excused = max(SAME_AREA - seen, 0) if second.target.cameras.sensor is None else 0
    matches = []
    for move in moves:
        shared, extra = _against(first, transform(move, second.points[:PROBES]), diagonal)
        back = transform(np.linalg.inv(move), first.points[:PROBES])
        lacking = _against(second, back, diagonal)[1] - excused
        matches.append(Match(move.tolist(), max(extra, lacking) + UNSHARED * (1 - shared)))
    return min(matches, key=lambda match: match.difference)


def _against(one: Evidence, points: np.ndarray, diagonal: float) -> tuple[float, float]:
    """The shares of the points that lie on its scan, and where it was seen not to be."""
    gaps = one.cloud.query(points, distance_upper_bound=2 * APART * diagonal)[0] / diagonal
    absent = (gaps > APART) & one.seen_empty(points)
    if one.target.floor is not None:
        absent &= points[:, 2] > one.target.floor + BASE * min(diagonal, 1)
    return float(np.mean(gaps < NEAR)), float(absent.mean())


def _closest(
    cloud: "KDTree", points: np.ndarray, moves: np.ndarray, steps: int, reach: float
) -> np.ndarray:
    """Robust upright ICP from each of (N, 4, 4) moves. The best fitting come first."""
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
    return moves[np.argsort(np.minimum(gaps, reach).sum(axis=1), kind="stable")]
