"""Kernel ridge regression from objects' traits to their classes, whatever way they face."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from hocsearch.retrieval.traits import symmetries

RIDGE = 0.05  # of an example's mean likeness to itself
SIZE = 0.1  # weight of the squared differences of the sides' logarithms, beside the traits'
TOLERANCE = 0.05  # metres added to every side


class Recogniser(NamedTuple):
    traits: np.ndarray  # (N, ...) of its examples
    sizes: np.ndarray  # (N, 3) metres
    weights: np.ndarray  # (2, N, C) without sizes and with them

    @classmethod
    def taught(cls, traits: np.ndarray, sizes: np.ndarray, labels: np.ndarray) -> "Recogniser":
        wanted = np.eye(labels.max() + 1)[labels]
        alike = _alike(traits, traits)
        ridge = RIDGE * alike.diagonal().mean() * np.eye(len(labels))
        kernels = np.array([alike, alike * _alike_in_size(sizes, sizes)]) + ridge
        return cls(traits, sizes, np.linalg.solve(kernels, wanted - wanted.mean(axis=0)))

    def scores(self, traits: np.ndarray, size: np.ndarray | None) -> np.ndarray:  # (C,)
        """A sure class leads by about 1. `size` is (3,) metres, if they are known."""
        alike = _alike(traits[None], self.traits)[0]
        if size is None:
            return alike @ self.weights[0]
        return alike * _alike_in_size(size[None], self.sizes)[0] @ self.weights[1]


def _alike(traits: np.ndarray, others: np.ndarray) -> np.ndarray:  # (A, B)
    flat = others.reshape(len(others), -1)
    turned = (each.reshape(len(each), -1) for each in symmetries(traits))
    lengths = np.vecdot(flat, flat)
    terms = (np.exp(2 * t @ flat.T - np.vecdot(t, t)[:, None] - lengths) for t in turned)
    return reduce(np.add, terms)


def _alike_in_size(sizes: np.ndarray, others: np.ndarray) -> np.ndarray:  # (A, B)
    own, other = (
        np.log(np.vstack([np.sort(each[:, :2]).T, each[:, 2]]) + TOLERANCE)
        for each in (sizes, others)
    )
    return np.exp(-SIZE * sum((a[:, None] - b) ** 2 for a, b in zip(own, other, strict=True)))
