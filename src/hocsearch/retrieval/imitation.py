"""What a scan might show of a model, in a few milliseconds. Lengths are in its diagonals."""

import numpy as np

from hocsearch.objects.clouds import cameras, splat, thinned

STRETCH = 0.1  # deviation of each side's logarithm
EYES, PIXELS = 4, 48
ARC, ELEVATION = (40, 270), (15, 60)  # degrees, from least to most
BEHIND = 0.025  # the surface that a camera sees, a point still counts as seen
LOW_CUT = 0.5  # of the height, at most; mostly far less
SIDE_CHANCE, SIDE_CUT = 0.4, 0.35  # that one side is missing, and at most how much
HOLES, HOLE_RADIUS = 3, (0.05, 0.25)
WAVES, WARP, NOISE = 12.0, 0.01, 0.002  # radians a diagonal; then two amplitudes


def as_scanned(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """From (N, 3) points on a model that is centred, with Z up."""
    points = np.asfortranarray(samples, float)  # NumPy is slow along a short last axis.
    points = points * np.exp(rng.normal(0, STRETCH, 3))
    points /= np.linalg.norm(np.ptp(points, axis=0))
    around = rng.uniform(0, 360) + np.linspace(0, rng.uniform(*ARC), EYES)
    eyes = cameras(around, rng.uniform(*ELEVATION, EYES), PIXELS)
    kept = (splat(points, eyes, PIXELS)[1] < BEHIND).any(axis=0)

    heights = points[:, 2] - points[:, 2].min()
    parts = [heights > heights.max() * (0.02 + LOW_CUT * rng.random() ** 3)]
    if rng.random() < SIDE_CHANCE:
        along = points[:, :2] @ rng.normal(size=2)
        parts.append(along > np.quantile(along, rng.uniform(0, SIDE_CUT)))
    for center in rng.choice(points, rng.integers(HOLES + 1)):
        parts.append(np.linalg.norm(points - center, axis=1) > rng.uniform(*HOLE_RADIUS))
    for part in parts:
        if (kept & part).sum() > kept.sum() / 2:
            kept &= part

    points = points[rng.permutation(np.flatnonzero(kept))]
    waves = np.sin(points @ rng.normal(0, WAVES, (3, 3)) + rng.uniform(0, 2 * np.pi, 3))
    return thinned(points + waves * rng.uniform(0, WARP) + rng.normal(0, NOISE, points.shape))
