"""How far a model is stored turned about its up axis. Per-axis scales need its own axes."""

import numpy as np

from hocsearch.geometry.mesh import Mesh, area_vectors, sample_surface
from hocsearch.geometry.transforms import yaw_rotation

QUARTER = np.pi / 2
BINS = 360  # in a quarter turn
PARALLEL = np.radians(1.0)  # within which a face counts as lying along an axis
CLEARLY = 0.1  # by which a heading must score better than the file's own
ALIKE = 0.78  # overlap from which two densities are the same, given the noise of sampling
SAMPLES = 4096
CELLS = 10  # along each side of the grid on which symmetry is judged


def stored_heading(mesh: Mesh, rng: np.random.Generator) -> float:
    """Radians about Z, within 45 degrees of 0, for an upright mesh.

    Furniture has flat sides along its axes or, if it is curved, a mirror plane. The direction of
    most of its sides and that of its greatest spread are compared with the file's axes by both.
    """
    normals = area_vectors(mesh)
    weights = np.hypot(normals[:, 0], normals[:, 1])
    if not weights.any():
        return 0.0
    angles, weights = np.arctan2(normals[:, 1], normals[:, 0]), weights / weights.sum()

    def along(heading: float) -> np.ndarray:
        return weights * (np.abs(_wrapped(angles - heading)) < PARALLEL)

    if along(0.0).sum() > 0.5:
        return 0.0
    samples = sample_surface(mesh, SAMPLES, rng)
    if np.minimum(density(samples), density(samples @ yaw_rotation(QUARTER / 2))).sum() > ALIKE:
        return 0.0  # It is round, however few sides that was modelled with.
    shares = np.bincount(np.rint(angles / QUARTER * BINS).astype(int) % BINS, weights, BINS)
    sides = (shares + np.roll(shares, 1) + np.roll(shares, -1)).argmax() / BINS * QUARTER
    sides += np.average(_wrapped(angles - sides), weights=along(sides))
    (xx, xy), (_, yy) = np.cov(samples[:, :2].T)
    spread = np.arctan2(2 * xy, xx - yy) / 2

    def score(heading: float) -> float:
        grid = density(samples @ yaw_rotation(heading))
        return along(heading).sum() + max(mirror_overlap(grid, 0), mirror_overlap(grid, 1))

    best = float(_wrapped(max(sides, spread, key=score)))
    return best if score(best) > score(0.0) + CLEARLY else 0.0


def density(points: np.ndarray) -> np.ndarray:  # (CELLS, CELLS, CELLS), summing to 1
    """The share of the points in each cell of their bounding box."""
    low, size = points.min(axis=0), np.ptp(points, axis=0)
    cells = ((points - low) / (size + 1e-9 * size.max()) * CELLS).astype(int)
    counts = np.bincount(cells @ (CELLS**2, CELLS, 1), minlength=CELLS**3)
    return counts.reshape(CELLS, CELLS, CELLS) / len(points)


def mirror_overlap(grid: np.ndarray, axis: int) -> float:  # 1 for perfect symmetry
    return float(np.minimum(grid, np.flip(grid, axis)).sum())


def _wrapped(angles: np.ndarray | float) -> np.ndarray:
    return (np.asarray(angles) + QUARTER / 2) % QUARTER - QUARTER / 2
