"""Which way is up in a scan, from its floor, its walls, its furniture and its cameras."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from hocsearch.errors import InputError
from hocsearch.geometry.mesh import Mesh, area_vectors
from hocsearch.geometry.transforms import UP_ROTATIONS, upright_from

SAMPLES = 12_000
SEEDS = 200  # normals tried as the direction of a family of planes
FAMILIES = 4
SQUARE = np.radians(15)  # within which a face counts as level, or as plumb
LEVEL = np.radians(2)  # A scan that is this nearly level is not tilted.
ODD, UPRIGHT = np.radians(
    [20, 10]
)  # from the room's axes, and from plumb, of a turned thing's side
FLOOR = 0.12  # metres above the scan's bottom that count as floor
FURNITURE = (0.3, 1.1)  # metres above it of seats and table tops
SEATS, TABLES = (0.38, 0.55), (0.68, 0.79)  # of most of either
BARE = (0.08, 0.33)  # where little is level, whereas much stands out that far from a wall
EYES = (0.7, 2.1)  # of a hand-held camera
ROOM = (2.2, 2.7)  # and of most ceilings
HIGHEST = 3.2  # of any
ROUGH = (0.005, 0.13)  # metres by which the flattest floor is uneven, and a missing one
LOAD = (0.05, 0.5)  # metres, the height of what stands on a table
CELL, COLUMN = 0.25, 0.1  # metres, of the floor plan, and of the one that shows what is over what
LEAST_FLOOR = 12  # cells; with fewer, a scan is of no room and says little about its up
DOUBT, FILMED_DOUBT = 2.5, 1.5  # a lead in score that is too small to decide; with cameras
TIE = 0.5  # and one that is no reason to doubt the usual axis of a scan without a floor
# Scanners level their files but seldom turn them, so a wall faces exactly Y or Z only by chance.
ALIGNED, ALIGNED_START = np.radians(3), 3.0  # how exactly; the head start of such a direction


class Patches(NamedTuple):
    points: np.ndarray  # (N, 3) metres, spread evenly over the surface
    normals: np.ndarray  # (N, 3) unit
    wound: bool  # whether the normals point to the side that was scanned


class Candidate(NamedTuple):
    score: float
    up: np.ndarray  # (3,) unit
    has_floor: bool


def patches_of(mesh: Mesh, wound: bool) -> Patches:
    vectors = area_vectors(mesh)
    areas = np.linalg.norm(vectors, axis=1)
    rng = np.random.default_rng(0)
    faces = rng.choice(len(areas), SAMPLES, p=areas / areas.sum())
    corners = mesh.vertices[mesh.faces[faces]]
    points = np.einsum("nc,nck->nk", rng.dirichlet((1, 1, 1), SAMPLES), corners)
    return Patches(points, vectors[faces] / areas[faces, None], wound)


def find_up(
    path: Path,
    patches: Patches,
    cameras: np.ndarray | None,  # (F, 4, 4) in the frame of the patches
    usual: str,  # the axis that is up in most files of this kind
    trust: float,  # its head start in score
) -> tuple[np.ndarray, list[str]]:  # the (3, 3) rotation that stands the scan upright, and notes
    unturned = upright_from(usual)[:3, :3]
    found = candidates(patches, cameras)

    def is_usual(candidate: Candidate) -> bool:
        return bool(candidate.up @ unturned[2] > np.cos(SQUARE))

    def backed(candidate: Candidate) -> float:
        aligned = candidate.up[1:].max() > np.cos(ALIGNED)
        return candidate.score + max(trust * is_usual(candidate), ALIGNED_START * aligned)

    best = max(found, key=backed)
    if not best.has_floor and cameras is None:
        kept = max(map(backed, filter(is_usual, found)), default=-np.inf)
        if backed(best) - kept > TIE:
            raise InputError(
                f"{path} shows no floor, and does not seem to stand with {usual} up. "
                "Set scan.up to its up axis, or to a direction [x, y, z]."
            )
        if not any(other.has_floor for other in found):  # It is one small object.
            return unturned, [f"The scan shows no floor, so {usual} was taken as up (scan.up)."]
    rival = max((other for other in found if other.up @ best.up < np.cos(SQUARE)), key=backed)
    turn, doubt = standing(best.up), DOUBT if cameras is None else FILMED_DOUBT
    outscored = rival.score - best.score > doubt  # No head start makes up for that.
    if outscored or backed(best) - backed(rival) < doubt:
        raise InputError(
            f"In {path}, up may be {up_name(turn[2])} or {up_name(standing(rival.up)[2])}: its "
            "floor and walls leave doubt. Set scan.up to the right one."
        )
    if np.array_equal(turn, unturned):
        return turn, []
    return turn, [f"By its floor and walls, up is {up_name(turn[2])} (scan.up)."]


def candidates(patches: Patches, cameras: np.ndarray | None) -> list[Candidate]:
    """Both ways along each of the `plane_axes`."""
    axes = plane_axes(patches.normals)
    odd = np.abs(patches.normals @ np.transpose([*axes[:2], axes[-1]])).max(axis=1) < np.cos(ODD)
    return [_candidate(patches, odd, cameras, sign * axis) for axis in axes for sign in (1, -1)]


def stated_turn(up: str | tuple[float, float, float]) -> np.ndarray:  # (3, 3)
    """The rotation that takes an axis, or a direction, to Z."""
    if isinstance(up, str):
        return upright_from(up)[:3, :3]
    if not any(up):
        raise InputError("scan.up is [0, 0, 0], which is no direction. Correct it.")
    return standing(np.array(up))


def quarter_turn(up: np.ndarray) -> np.ndarray:  # (3, 3)
    """The rotation that takes the axis nearest `up` to Z."""
    return max((upright_from(name)[:3, :3] for name in UP_ROTATIONS), key=lambda r: r[2] @ up)


def standing(up: np.ndarray) -> np.ndarray:  # (3, 3)
    """The rotation that takes `up` to Z: a quarter turn, then the least tilt, if it needs one."""
    quarter = quarter_turn(up)
    x, y, z = quarter @ up / np.linalg.norm(up)
    if z > np.cos(LEVEL):
        return quarter
    skew = np.array([[0, 0, -x], [0, 0, -y], [x, y, 0]])
    return (np.eye(3) + skew + skew @ skew / (1 + z)) @ quarter


def plane_axes(normals: np.ndarray) -> list[np.ndarray]:
    """The normals of the largest families of parallel planes, and the line that two share."""
    seeds = normals[:SEEDS]
    support = (np.abs(seeds @ normals[: SAMPLES // 4].T) > np.cos(SQUARE)).sum(axis=1)
    axes: list[np.ndarray] = []
    while len(axes) < FAMILIES and support.any():
        axes.append(seeds[support.argmax()])
        support[np.abs(seeds @ axes[-1]) > np.cos(2 * SQUARE)] = 0
    if len(axes) > 1:
        axes.append(np.cross(axes[0], axes[1]) / np.linalg.norm(np.cross(axes[0], axes[1])))
    return [_refined(normals, axis) for axis in axes]


def _refined(normals: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The direction nearby that lies along the level faces' normals and across the plumb ones'."""
    for width in SQUARE * np.array([1, 1, 0.7, 0.5, 0.5, 0.5]):
        along = np.square(normals @ up)
        weights = np.exp(-(1 - along) / width**2) - np.exp(-along / width**2)
        up = np.linalg.eigh((normals.T * weights) @ normals + 1e-6 * np.outer(up, up))[1][:, -1]
    return up


def _candidate(
    patches: Patches,
    odd: np.ndarray,  # (N,) bool, those that face along none of the room's axes
    cameras: np.ndarray | None,
    up: np.ndarray,
) -> Candidate:
    """How like a room the scan is this way up. The weights were chosen on real rooms."""
    along, heights = patches.normals @ up, patches.points @ up
    level, plumb = np.abs(along) > np.cos(SQUARE), np.abs(along) < np.sin(SQUARE)
    bottom, top = np.quantile(heights, [0.01, 0.99])
    heights -= bottom
    plan = patches.points @ np.linalg.svd(up[None])[2][1:].T
    cell, column = _cells(plan / CELL), _cells(plan / COLUMN)
    ceiling = level & (heights > max(top - bottom - FLOOR, ROOM[0]))
    raised, ground = (heights > FLOOR) & ~ceiling, level & (heights <= FLOOR)
    undersides = level & (along < 0) & ~ceiling & patches.wound
    tops = level & (heights > FURNITURE[0]) & ~ceiling & ~undersides
    floor = len(np.unique(cell[ground]))
    unevenness = np.std(heights[ground]) if floor > 1 else ROUGH[1]
    lowest = _least(cell, heights, raised)  # of what stands or hangs in each cell
    loads = -_least(column, -heights, odd)[column] - heights
    score = (
        12 * np.mean(level | plumb)  # Surfaces are level or plumb,
        + 8 * _amount(odd & (np.abs(along) < np.sin(UPRIGHT)))  # as things are turned, not tilted.
        + 4 * floor / len(lowest)  # A floor lies under everything,
        - 1.5 * np.log(ROUGH[0] + unevenness)  # and is flatter than a wall with its fittings.
        - 4 * _amount(level & _within(heights, BARE))
        + 12 * _amount(tops & _within(heights, SEATS))
        + 6 * _amount(tops & _within(heights, TABLES))
        + 5 * _amount(tops & np.isin(column, column[ground]))  # The floor shows beneath those,
        + 15 * _amount(tops & _within(loads, LOAD))  # and clutter rests on them.
        + 2 * _share(lowest[cell[raised]] < FURNITURE[0])  # Things reach the floor,
        + 6 * _share(lowest[lowest < np.inf] < FURNITURE[1])  # and few hang high above it.
        + 8 * _amount(ceiling & (heights < HIGHEST))
        - 3 * np.log(max((top - bottom) / ROOM[1], 1))
        - 1.5 * _amount(undersides)  # Undersides go unscanned.
    )
    if cameras is not None:
        score += 2 * _share(_within(cameras[:, :3, 3] @ up - bottom, EYES))
        score -= 2 * np.mean(cameras[:, :3, 1] @ up)  # Most images are the right way up.
    return Candidate(float(score), up, floor >= LEAST_FLOOR)


def _cells(plan: np.ndarray) -> np.ndarray:  # (N, 2) -> (N,) the number of each one's unit square
    return np.unique(np.floor(plan) @ [1, 1j], return_inverse=True)[1]


def _least(cell: np.ndarray, values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """For each cell, the least of the chosen values in it; infinite if there is none."""
    least = np.full(cell.max() + 1, np.inf)
    np.minimum.at(least, cell[chosen], values[chosen])
    return least


def _amount(flags: np.ndarray) -> float:
    """The root of a share of the surface, since the first of a kind says the most."""
    return float(np.sqrt(flags.mean()))


def _within(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    return (values > limits[0]) & (values < limits[1])


def _share(flags: np.ndarray) -> float:
    return float(flags.mean()) if len(flags) else 1.0


def up_name(up: np.ndarray) -> str:
    """As `scan.up` takes it."""
    axes = (name for name, rows in UP_ROTATIONS.items() if np.array_equal(rows[2], up))
    return next(axes, str((up.round(3) + 0).tolist()))
