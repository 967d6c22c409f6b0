"""k-means for thousands of small problems, with all the restarts of one problem run side by side.

Products go through einsum, not BLAS, whose rounding depends on the number of threads.
"""

import numpy as np

RESTARTS = 4  # The authors use 100 restarts of up to 1000 iterations.
MAX_ITERATIONS = 25


def kmeans(
    points: np.ndarray,  # (N, Z) centred on their mean, so that float32 resolves their differences
    k: int,
    rng: np.random.Generator,
) -> np.ndarray:  # (N,) labels below k; some go unused if fewer than k points differ
    """Lloyd's algorithm from k-means++ seeds; the restart with the least squared error wins."""
    points = points.astype(np.float32)
    centres = np.stack([_seeds(points, k, rng) for _ in range(RESTARTS)])  # (R, k, Z)
    labels = np.full((RESTARTS, len(points)), -1)
    for _ in range(MAX_ITERATIONS):
        # (R, N, k) squared distances, less each point's own squared length
        cost = (centres**2).sum(axis=2)[:, None] - 2 * np.einsum("nz,rkz->rnk", points, centres)
        previous, labels = labels, cost.argmin(axis=2)
        if np.array_equal(labels, previous):
            break
        for restart in np.flatnonzero((labels != previous).any(axis=1)):
            for label in np.unique(labels[restart]):
                centres[restart, label] = points[labels[restart] == label].mean(axis=0)
    return labels[cost.min(axis=2).sum(axis=1, dtype=np.float64).argmin()]


def _seeds(points: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:  # (k, Z)
    """Draw each seed with a chance proportional to its squared distance from the earlier ones."""
    chosen = [int(rng.integers(len(points)))]
    nearest = np.full(len(points), np.inf)
    for _ in range(k - 1):
        offsets = points - points[chosen[-1]]
        nearest = np.minimum(nearest, np.einsum("nz,nz->n", offsets, offsets))
        running = nearest.cumsum()
        chosen.append(int(running.searchsorted(rng.random() * running[-1])))
    return points[chosen]
