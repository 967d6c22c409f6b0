"""A process pool that outlives the crash of a worker."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, Future
from itertools import islice
from typing import Any

from loky import ProcessPoolExecutor

TASKS_AHEAD = 32  # per worker: enough to ride out a slow task, and a bound on memory
WATCH_SECONDS = 0.2  # between a worker's looks at its parent
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def map_surviving(
    function: Callable[..., Any], tasks: Iterable[tuple[Any, ...]], workers: int
) -> Generator[Any, None, None]:
    """Yield `function(*task)` for each task in order, or None for one that kills its process."""
    waiting = deque(tasks)
    while waiting:
        try:
            yield from _drain(function, waiting, workers, TASKS_AHEAD * workers)
        except BrokenExecutor:  # Any submitted task may be to blame, so run those one by one.
            count = min(len(waiting), TASKS_AHEAD * workers)
            suspects = deque(waiting.popleft() for _ in range(count))
            while suspects:
                try:
                    yield from _drain(function, suspects, 1, 1)
                except BrokenExecutor:
                    suspects.popleft()
                    yield None


def _drain(
    function: Callable[..., Any], waiting: deque[tuple[Any, ...]], workers: int, ahead: int
) -> Generator[Any, None, None]:
    """Yield results in order, taking each task off `waiting` only once it has one."""
    pool = ProcessPoolExecutor(
        min(workers, len(waiting)), initializer=_end_with, initargs=[os.getpid()], env=ONE_THREAD
    )
    try:
        if failure := pool.submit(int).exception():  # No task is to blame for this.
            raise RuntimeError("Worker processes do not start.") from failure
        running: deque[Future[Any]] = deque()
        while waiting:
            running.extend(pool.submit(function, *t) for t in islice(waiting, len(running), ahead))
            result = running.popleft().result()
            waiting.popleft()
            yield result
    finally:
        pool.shutdown()


def _end_with(parent: int) -> None:
    """A worker whose parent is killed would wait for ever, and hold the user's terminal open."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
