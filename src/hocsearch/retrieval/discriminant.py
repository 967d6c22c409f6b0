"""A linear classifier that needs no iterations and little data."""

from typing import NamedTuple

import numpy as np

SHRINKAGE = 0.5  # of the mean variance, added to each


class Discriminant(NamedTuple):
    """Linear discriminant analysis of the examples' directions from their centre."""

    center: np.ndarray  # (D,)
    weights: np.ndarray  # (D, C)
    bias: np.ndarray  # (C,)

    @classmethod
    def taught(cls, examples: np.ndarray, labels: np.ndarray) -> "Discriminant":  # (N, D), (N,)
        center = examples.mean(axis=0)
        units = _unit(examples - center)
        means = np.array([units[labels == n].mean(axis=0) for n in range(labels.max() + 1)])
        residuals = units - means[labels]
        scatter = residuals.T @ residuals / len(units)
        scatter[np.diag_indices_from(scatter)] += SHRINKAGE * scatter.diagonal().mean() + 1e-9
        weights = np.linalg.solve(scatter, means.T)
        return cls(center, weights, -(means.T * weights).sum(axis=0) / 2)

    def scores(self, example: np.ndarray) -> np.ndarray:  # (C,) log likelihoods, plus a constant
        return _unit(example - self.center) @ self.weights + self.bias


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
