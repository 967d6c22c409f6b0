"""A cached property for objects that threads work on side by side."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property
from typing import Any, TypeVar

T = TypeVar("T")


class unshared_property(cached_property[T]):
    """In Python 3.11, all instances of a class wait on one lock to compute a cached property."""

    def __init__(self, func: Callable[[Any], T]) -> None:
        super().__init__(func)
        self.lock = nullcontext()
