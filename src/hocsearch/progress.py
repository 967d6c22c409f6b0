"""Telling the user how far long work has come, and timing it."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
SECONDS = 5.0  # between two lines


def with_progress(items: Iterable[Item], total: int, text: str) -> Iterator[Item]:
    """Work that ends within `SECONDS` says nothing. `text` is like "Prepared {} models"."""
    for done, item in enumerate(items, 1):
        now = time.monotonic()
        if done == 1:  # It waited for workers to start and kernels to compile.
            start = shown = now
        if now - shown > SECONDS or (done == total and shown > start):
            shown = now
            show_progress(text, done, total, (now - start) / (done - 1))
        yield item


def show_progress(text: str, done: int, total: int, seconds_each: float) -> None:
    left = seconds_each * (total - done)
    count, unit = (left, "s") if left < 90 else (left / 60, "min")
    ending = f", about {count:,.0f} {unit} left" if left else ""
    print(text.format(f"{done:,} of {total:,}") + ending, file=sys.stderr, flush=True)


def clock_of(device: str) -> tuple[str, Callable[[], float]]:
    """CPU time does not count what other jobs take, nor what a GPU does."""
    return ("CPU", time.process_time) if device == "cpu" else ("wall", time.perf_counter)
