"""Rotational Projection Statistics (Guo et al. 2013), on points spread evenly over a surface."""

import numpy as np
from scipy.spatial import cKDTree

from hocsearch.kernels.jit import kernel

TURNS, BINS, STATISTICS = 3, 5, 5  # about each axis; along each side of a projection; of each
LENGTH = 3 * TURNS * 3 * STATISTICS


def rops(points: np.ndarray, centers: np.ndarray, radius: float) -> np.ndarray:  # (C, LENGTH)
    """Describe the (N, 3) points within `radius` of each of (C, 3) centres, in any pose alike."""
    pairs = cKDTree(centers).sparse_distance_matrix(cKDTree(points), radius, output_type="ndarray")
    pairs = pairs[np.argsort(pairs["i"], kind="stable")]
    center, offsets = pairs["i"], points[pairs["j"]] - centers[pairs["i"]]
    starts = np.searchsorted(center, np.arange(len(centers)))  # Each centre is one of the points.
    weighted = offsets * np.square(radius - pairs["v"])[:, None]
    axes = np.linalg.eigh(np.add.reduceat(weighted[:, :, None] * offsets[:, None], starts))[1].mT
    axes *= np.where(axes @ np.add.reduceat(weighted, starts)[..., None] < 0, -1, 1)
    frames = np.stack([axes[:, 2], np.cross(axes[:, 0], axes[:, 2]), axes[:, 0]], axis=1)
    local = np.einsum("pij,pj->pi", frames[center], offsets)
    out = np.empty((len(centers), 3, TURNS, 3, STATISTICS), np.float32)
    logs = np.log(np.arange(len(points) + 1).clip(1))
    _describe(local, np.append(starts, len(local)), logs, out)
    return out.reshape(len(centers), LENGTH)


@kernel
def _describe(local: np.ndarray, starts: np.ndarray, logs: np.ndarray, out: np.ndarray) -> None:
    """Turn each patch about each axis of its frame, and project it along each axis."""
    bins, counts = np.empty((len(logs), 3)), np.empty((BINS, BINS))
    for patch in range(len(out)):
        points = local[starts[patch] : starts[patch + 1]]
        total = len(points)
        for axis in range(3):
            for turn in range(TURNS):
                angle = (turn + 1) * np.pi / 2 / (TURNS + 1)
                cos, sin = np.cos(angle), np.sin(angle)
                for n in range(total):
                    a, b = points[n, axis - 2], points[n, axis - 1]
                    bins[n, 0], bins[n, 1] = cos * a - sin * b, sin * a + cos * b
                    bins[n, 2] = points[n, axis]
                for k in range(3):
                    low = high = 0.0  # the centre
                    for n in range(total):
                        low, high = min(low, bins[n, k]), max(high, bins[n, k])
                    for n in range(total):
                        bins[n, k] = (bins[n, k] - low) * (BINS / (high - low + 1e-9))
                for plane in range(3):
                    counts[:] = 0
                    mean_i = mean_j = 0
                    for n in range(total):
                        i, j = int(bins[n, plane - 2]), int(bins[n, plane - 1])
                        counts[i, j] += 1
                        mean_i, mean_j = mean_i + i, mean_j + j
                    m11 = m21 = m12 = m22 = entropy = 0.0
                    for i in range(BINS):
                        for j in range(BINS):
                            share = counts[i, j] / total
                            x, y = i - mean_i / total, j - mean_j / total
                            m11, m21 = m11 + share * x * y, m21 + share * x * x * y
                            m12, m22 = m12 + share * x * y * y, m22 + share * x * x * y * y
                            entropy -= share * (logs[int(counts[i, j])] - logs[total])
                    for k, value in enumerate((m11, m21, m12, m22, entropy)):
                        out[patch, axis, turn, plane, k] = value
