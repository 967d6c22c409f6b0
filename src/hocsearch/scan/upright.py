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
FLOOR = 0.12  # metres above the scan's bottom that count as floor
FURNITURE = (0.3, 1.1)  # metres above it of seats and table tops
EYES = (0.7, 2.1)  # and of a hand-held camera
ROOM = (2.2, 2.7)  # and of most ceilings
CELL = 0.25  # metres, of the floor plan
LEAST_FLOOR = 12  # cells; with fewer, a scan is of no room and says little about its up
DOUBT = 1.0  # a lead in score that is too small to decide
# In a corner of a room a wall often outscores the floor, so it takes more to leave the usual axis.
CORNER, CORNER_DOUBT = 2.7, 2.5  # metres across, below which a scan is one; that lead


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
    found = [
        _candidate(patches, cameras, sign * axis)
        for axis in plane_axes(patches.normals)
        for sign in (1, -1)
    ]

    def is_usual(candidate: Candidate) -> bool:
        return bool(candidate.up @ unturned[2] > np.cos(SQUARE))

    def backed(candidate: Candidate) -> float:
        return candidate.score + trust * is_usual(candidate)

    best = max(found, key=backed)
    if not best.has_floor and cameras is None:
        if not any(map(is_usual, found)):
            raise InputError(
                f"{path} shows no floor, and its surfaces are not level with {usual} up. "
                "Set scan.up to its up axis, or to a direction [x, y, z]."
            )
        return unturned, [f"The scan shows no floor, so {usual} was taken to be up (scan.up)."]
    rival = max((other for other in found if other.up @ best.up < np.cos(SQUARE)), key=backed)
    turn = standing(best.up)
    width = np.sqrt(12 * np.linalg.eigvalsh(np.cov(patches.points.T))[1])  # of a like, even slab
    doubt = CORNER_DOUBT if cameras is None and width < CORNER else DOUBT
    outscored = rival.score - best.score > doubt  # No head start makes up for that.
    if outscored or backed(best) - backed(rival) < (DOUBT if is_usual(best) else doubt):
        raise InputError(
            f"In {path}, up may be {up_name(turn[2])} or {up_name(standing(rival.up)[2])}: its "
            "floor and walls leave doubt. Set scan.up to the right one."
        )
    if np.array_equal(turn, unturned):
        return turn, []
    return turn, [f"By its floor and walls, up is {up_name(turn[2])} (scan.up)."]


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


def _candidate(patches: Patches, cameras: np.ndarray | None, up: np.ndarray) -> Candidate:
    """How like a room the scan is this way up. The weights were chosen on real rooms."""
    along, heights = patches.normals @ up, patches.points @ up
    level, plumb = np.abs(along) > np.cos(SQUARE), np.abs(along) < np.sin(SQUARE)
    bottom, top = np.quantile(heights, [0.01, 0.99])
    heights -= bottom
    plan = np.floor(patches.points @ np.linalg.svd(up[None])[2][1:].T / CELL)
    cells, cell = np.unique(plan[:, 0] + 1j * plan[:, 1], return_inverse=True)
    ceiling = level & (heights > max(top - bottom - FLOOR, ROOM[0]))
    raised = (heights > FLOOR) & ~ceiling
    floor = len(np.unique(cell[level & (heights <= FLOOR)]))
    lowest = np.full(len(cells), np.inf)  # of what stands or hangs in each cell
    np.minimum.at(lowest, cell[raised], heights[raised])
    undersides = np.mean(level & (along < 0) & ~ceiling)
    score = (
        12 * np.mean(level | plumb)  # Surfaces are level or plumb.
        + 3 * floor / len(cells)  # A floor lies under everything.
        + 4 * np.sqrt(np.mean(level & _within(heights, FURNITURE)))  # Seats and tables
        + 2 * _share(lowest[cell[raised]] < FURNITURE[0])  # Things reach the floor,
        + 6 * _share(lowest[lowest < np.inf] < FURNITURE[1])  # and few hang high above it.
        - np.log(max(top - bottom, 1))  # Rooms are wider than tall.
        - 3 * np.log(max((top - bottom) / ROOM[1], 1))
        - 1.5 * patches.wound * np.sqrt(undersides)  # Undersides go unscanned.
    )
    if cameras is not None:
        score += 2 * _share(_within(cameras[:, :3, 3] @ up - bottom, EYES))
        score -= 2 * np.mean(cameras[:, :3, 1] @ up)  # Most images are the right way up.
    return Candidate(float(score), up, floor >= LEAST_FLOOR)


def _within(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    return (values > limits[0]) & (values < limits[1])


def _share(flags: np.ndarray) -> float:
    return float(flags.mean()) if len(flags) else 1.0


def up_name(up: np.ndarray) -> str:
    """As `scan.up` takes it."""
    axes = (name for name, rows in UP_ROTATIONS.items() if np.array_equal(rows[2], up))
    return next(axes, str((up.round(3) + 0).tolist()))
