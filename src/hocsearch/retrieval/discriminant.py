"""A linear classifier that needs no iterations and little data."""

import numpy as np
from scipy.linalg import solve


class Discriminant:
    """Linear discriminant analysis, with the covariance shrunk half way to a ball."""

    def __init__(self, examples: np.ndarray, labels: np.ndarray) -> None:  # (N, D), (N,) from 0
        means = np.array([examples[labels == n].mean(axis=0) for n in range(labels.max() + 1)])
        residuals = examples - means[labels]
        covariance = residuals.T @ residuals / len(examples)
        covariance[np.diag_indices_from(covariance)] += covariance.diagonal().mean() + 1e-9
        self._weights = solve(covariance, means.T, assume_a="pos")
        self._bias = -(means.T * self._weights).sum(axis=0) / 2

    def __call__(self, example: np.ndarray) -> np.ndarray:  # (C,) log likelihoods, plus a constant
        return example @ self._weights + self._bias
