"""Where PyTorch runs, and on how many threads."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch

from hocsearch.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


def torch_device(device: str) -> str:
    """Resolve the setting, which is cpu, cuda or auto."""
    if device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError(
            f"device is cuda, but PyTorch {torch.__version__} finds no GPU. Check nvidia-smi and "
            "that this is a CUDA build of PyTorch, or set device to auto or cpu."
        )
    return device


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Rounding depends on the number of threads, so fix it for a block and then put it back."""
    previous = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(previous)


def on_threads(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """Each item gets one thread, so the results do not depend on their number."""
    with torch_threads(1), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))
