"""Which way is up in a scan, from its floor, its walls, its furniture and its cameras."""

from typing import NamedTuple

import numpy as np

from hocsearch.geometry.mesh import Mesh, area_vectors
from hocsearch.geometry.transforms import UP_ROTATIONS, upright_from

SAMPLES = 20_000
SEEDS = 200  # normals tried as the direction of a family of planes
FAMILIES = 4
SQUARE = np.radians(15)  # within which a face counts as level, or as plumb
LEVEL = np.radians(2)  # A scan that is this nearly level is not tilted.
LAYER = 0.06  # metres
CELL = 0.25  # metres
WEIGHTS = {"square": 3.0, "floor": 1.0, "low": 2.0, "flat": 1.0, "facing": 1.0, "cameras": 2.0}


class Patches(NamedTuple):
    points: np.ndarray  # (N, 3) metres, spread evenly over the surface
    normals: np.ndarray  # (N, 3) unit


def patches_of(mesh: Mesh) -> Patches:
    vectors = area_vectors(mesh)
    areas = np.linalg.norm(vectors, axis=1)
    rng = np.random.default_rng(0)
    faces = rng.choice(len(areas), SAMPLES, p=areas / areas.sum())
    points = np.einsum(
        "nc,nck->nk", rng.dirichlet((1, 1, 1), SAMPLES), mesh.vertices[mesh.faces[faces]]
    )
    return Patches(points, vectors[faces] / areas[faces, None])


def find_up(patches, wound, cameras, usual, trust):
    found = []
    for axis in _axes(patches.normals):
        for up in (axis, -axis):
            cues = _cues(patches, wound, cameras, up)
            score = sum(WEIGHTS[name] * value for name, value in cues.items())
            found.append((score + trust * (up @ upright_from(usual)[2, :3] > np.cos(SQUARE)), up))
    return max(found, key=lambda item: item[0])[1]


def standing(up: np.ndarray) -> np.ndarray:  # (3, 3)
    """The rotation that takes `up` to Z: a quarter turn, then the least tilt, if it needs one."""
    quarter = max((upright_from(name)[:3, :3] for name in UP_ROTATIONS), key=lambda r: r[2] @ up)
    x, y, z = quarter @ up / np.linalg.norm(up)
    if z > np.cos(LEVEL):
        return quarter
    skew = np.array([[0, 0, -x], [0, 0, -y], [x, y, 0]])
    return (np.eye(3) + skew + skew @ skew / (1 + z)) @ quarter


def _axes(normals: np.ndarray) -> list[np.ndarray]:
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


def _cues(patches, wound, cameras, up):
    points, normals = patches
    along = normals @ up
    level, plumb = np.abs(along) > np.cos(SQUARE), np.abs(along) < np.sin(SQUARE)
    heights = points @ up
    low, high = np.quantile(heights, [0.01, 0.99])
    heights = heights - low
    floor = level & (heights < 3 * LAYER)
    cues = {
        "square": np.mean(level | plumb),
        "floor": np.sqrt(floor.mean()),
        "low": 1 - 2 * heights.mean() / max(high - low, LAYER),
        "flat": -np.log(max(high - low, 2.5) / 2.5),
        "facing": wound * along.mean(),
    }
    if cameras is not None:
        cues["cameras"] = -cameras[:, :3, 1].mean(axis=0) @ up
    return cues
