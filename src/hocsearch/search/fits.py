"""Scored candidates."""

from typing import NamedTuple

import numpy as np


class Fits(NamedTuple):
    models: np.ndarray  # (N,) numbers in a pool
    poses: np.ndarray  # (N, 4, 4) scan_from_unit
    losses: np.ndarray  # (N,)

    def take(self, rows: np.ndarray | slice) -> "Fits":
        return Fits(self.models[rows], self.poses[rows], self.losses[rows])

    def best(self, count: int) -> "Fits":
        return self.take(np.argsort(self.losses, kind="stable")[:count])

    def best_models(self, count: int) -> "Fits":
        """The best pose of each of the `count` best models, best first."""
        ranked = self.best(len(self.losses))
        return ranked.take(first_of_each(ranked.models)[:count])


def first_of_each(models: np.ndarray) -> np.ndarray:
    """The rows at which each model first appears, in order."""
    return np.sort(np.unique(models, return_index=True)[1])


def join(*parts: Fits) -> Fits:
    return Fits(*map(np.concatenate, zip(*parts, strict=True)))


def every_pair(models: np.ndarray, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each model in each pose, model by model."""
    return np.repeat(models, len(poses)), np.tile(poses, (len(models), 1, 1))
