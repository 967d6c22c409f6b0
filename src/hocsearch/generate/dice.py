"""Random draws that are short to write, since a piece of furniture takes dozens."""

import hashlib
from typing import TypeVar

import numpy as np

T = TypeVar("T")


class Dice:
    """A random stream that depends only on its key."""

    def __init__(self, *key: str | int) -> None:
        self.name = hashlib.blake2b(repr(key).encode(), digest_size=16).hexdigest()
        self.rng = np.random.default_rng(int(self.name, 16))

    def __call__(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def count(self, least: int, most: int) -> int:
        return int(self(least, most + 1))

    def pick(self, *options: T) -> T:
        return options[self.count(0, len(options) - 1)]

    def maybe(self, probability: float, low: float, high: float) -> float:
        """An amount of a feature that is otherwise absent."""
        return self(low, high) if self.chance(probability) else 0.0
