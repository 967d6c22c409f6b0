"""Which way up one model looks right: a small network on measures of its shape.

Things stand on a wide base, have level surfaces at telling heights, and are seldom the same
upside down. `benchmarks/train_upright.py` fits the weights.
"""

from functools import cache
from pathlib import Path

import numpy as np

from hocsearch.errors import InputError
from hocsearch.files import read_json
from hocsearch.geometry.mesh import Mesh, area_vectors, sample_surface
from hocsearch.geometry.transforms import UP_ROTATIONS, yaw_rotation
from hocsearch.library.clean import read_clean
from hocsearch.library.heading import ALIKE, SAMPLES, density, mirror_overlap, stored_heading

WEIGHTS = Path(__file__).with_name("upright.json")
LEVELS = np.array([0.02, 0.1, 0.25, 0.4, 0.6, 0.75, 0.9, 0.98])  # of the height, between slices
COLUMNS = 10  # along each side of the footprint
THINNEST = 0.02  # of the longest side


def file_evidence(path: Path) -> list[float] | None:
    try:
        return up_evidence(read_clean(path)).tolist()
    except InputError:  # It is rejected when its shard is built.
        return None


def up_evidence(mesh: Mesh) -> np.ndarray:  # (6,) log probabilities, in the order of UP_ROTATIONS
    measures = shape_measures(mesh)
    if measures[:, 0].min() > ALIKE:  # A plain box or a ball has no top.
        return np.full(len(measures), -np.log(len(measures)))
    return log_probabilities(measures, _weights())


def log_probabilities(measures: np.ndarray, weights: dict[str, np.ndarray]) -> np.ndarray:
    scores = np.maximum(measures @ weights["hidden"] + weights["bias"], 0) @ weights["output"]
    return scores - np.logaddexp.reduce(scores, axis=-1, keepdims=True)


def shape_measures(mesh: Mesh) -> np.ndarray:  # (6, F), the same at any heading, place and scale
    rng = np.random.default_rng(0)
    samples = sample_surface(mesh, SAMPLES, rng)
    normals, centers = area_vectors(mesh), mesh.vertices[mesh.faces].mean(axis=1)
    areas = np.linalg.norm(normals, axis=1)
    rows = []
    for up in "zyx":
        upright = np.array(UP_ROTATIONS[up], float).T
        heading = stored_heading(Mesh(mesh.vertices @ upright, mesh.faces), rng)
        points = samples @ upright @ yaw_rotation(heading)
        low, size = points.min(axis=0), np.ptp(points, axis=0)
        size = np.maximum(size, THINNEST * size.max())
        heights = (centers @ upright[:, 2] - low[2]) / size[2]
        lift = np.abs(normals @ upright[:, 2])
        level, plumb = areas * (lift > 0.95 * areas), areas * (lift < 0.1 * areas)
        grid = density(points)
        whole = [
            mirror_overlap(grid, 2),
            *sorted(mirror_overlap(grid, axis) for axis in (0, 1)),
            np.minimum(grid, np.rot90(grid)).sum(),
            *np.log(size[2] / np.sort(size[:2])),
            level.sum() / areas.sum(),
            plumb.sum() / areas.sum(),
        ]
        unit = (points - low) / size
        rows.append([*whole, *_by_height(unit, heights, level / areas.sum())])
        unit[:, 2] = unit[:, 2].max() - unit[:, 2]
        rows.append([*whole, *_by_height(unit, 1 - heights, level / areas.sum())])
    return np.array(rows)


def _by_height(unit: np.ndarray, heights: np.ndarray, level: np.ndarray) -> np.ndarray:
    """What changes when the model is turned over. `unit` is its samples in the box from 0 to 1."""
    count, slices = len(LEVELS) + 1, np.searchsorted(LEVELS, unit[:, 2])
    columns = np.minimum(unit[:, :2] * COLUMNS, COLUMNS - 1).astype(int) @ (COLUMNS, 1)
    filled = np.zeros((count, COLUMNS**2), bool)
    filled[slices, columns] = True
    footprint = filled.any(axis=0)
    corners = np.zeros((2, count, 2))
    for index in np.unique(slices):
        inside = unit[slices == index, :2]
        corners[:, index] = inside.min(axis=0) - 0.5, inside.max(axis=0) - 0.5
    lowest, highest = filled.argmax(axis=0)[footprint], filled[::-1].argmax(axis=0)[footprint]
    return np.concatenate(
        [
            np.sqrt(np.bincount(np.searchsorted(LEVELS, heights), level, count)),
            np.sqrt(filled.sum(axis=1) / footprint.sum()),
            (corners[1] - corners[0]).min(axis=1),
            np.abs(corners.sum(axis=0)).max(axis=1),
            np.array([lowest.mean(), lowest.std(), highest.mean(), highest.std()]) / count,
            [unit[:, 2].mean()],
        ]
    )


@cache
def _weights() -> dict[str, np.ndarray]:
    return {name: np.array(values) for name, values in read_json(WEIGHTS).items()}
