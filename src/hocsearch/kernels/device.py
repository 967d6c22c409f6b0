"""Where kernels run. Everything above this module works the same on any device."""

import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import numpy as np

from hocsearch.cuda.probe import find_card
from hocsearch.errors import InputError
from hocsearch.kernels import loops
from hocsearch.kernels.packing import ModelArrays


class Device(Protocol):
    name: str
    callers: int  # threads that it takes to keep it busy

    def hold(self, value: Any) -> Any:
        """Keep an array, or a named tuple of them, where the kernels can read it."""

    def hold_models(self, shards: Sequence[ModelArrays]) -> Any:
        """The same for models, which are numbered through the shards in order."""

    def run(
        self,
        kernel: str,  # the name of a function in `loops`
        models: Any,
        chosen: np.ndarray,  # (N,) models
        poses: np.ndarray | None,  # (N, 3, 4) float32, for the kernels that take them
        arguments: tuple[Any, ...],
        shape: tuple[int, ...],  # of one candidate's output: work items, then values per item
    ) -> np.ndarray:  # (N, *shape) float32
        """Apply a kernel to N candidates."""


class Cpu:
    name = "cpu"
    callers = 1

    def __init__(self, threads: int = 1) -> None:
        self._threads = threads
        self._helpers = ThreadPoolExecutor(max(threads - 1, 1))

    def hold(self, value: Any) -> Any:
        return value

    def hold_models(self, shards: Sequence[ModelArrays]) -> Any:
        return shards, np.cumsum([0, *(len(shard.points) for shard in shards)])

    def run(
        self,
        kernel: str,
        models: Any,
        chosen: np.ndarray,
        poses: np.ndarray | None,
        arguments: tuple[Any, ...],
        shape: tuple[int, ...],
    ) -> np.ndarray:
        shards, first_model = models
        function, items = getattr(loops, kernel), shape[0]
        order = np.argsort(chosen, kind="stable")
        chosen = np.asarray(chosen, dtype=np.int64)[order]
        inputs = arguments if poses is None else (poses[order], *arguments)
        out = np.empty((len(chosen), *shape), dtype=np.float32)
        ends = np.searchsorted(chosen, first_model)
        slices = []  # of work items, none across two shards
        longest = -(-len(chosen) * items // (self._threads * min(max(len(chosen), 1), 16)))
        for shard in np.flatnonzero(np.diff(ends)).tolist():
            chosen[ends[shard] : ends[shard + 1]] -= first_model[shard]
            first, stop = int(ends[shard]) * items, int(ends[shard + 1]) * items
            step = longest if self._threads > 1 else stop - first
            slices += [(shard, at, min(at + step, stop)) for at in range(first, stop, step)]
        pending = iter(slices)

        def work() -> None:
            for shard, start, stop in pending:
                function(shards[shard], chosen, *inputs, out, start, stop)

        helpers = [self._helpers.submit(work) for _ in range(min(self._threads, len(slices)) - 1)]
        work()
        for helper in helpers:
            helper.result()
        result = np.empty_like(out)
        result[order] = out
        return result


def open_device(name: str, threads: int) -> Device:
    """`name` is cpu, cuda or auto. `threads` is how many the CPU gives each call."""
    card = None if name == "cpu" else find_card()
    if card is None:
        if name == "cuda":
            raise InputError(
                "device is cuda, but no NVIDIA GPU answers here. "
                "Check nvidia-smi and CUDA_VISIBLE_DEVICES, or set device to auto or cpu."
            )
        return Cpu(threads)
    if card.obstacle:
        if name == "cuda":
            raise InputError(f"Cannot use the {card.name}: {card.obstacle}, or set device to cpu.")
        print(f"Not using the {card.name}: {card.obstacle}.", file=sys.stderr)
        return Cpu(threads)

    from hocsearch.cuda.device import Cuda
    from hocsearch.cuda.parity import require_agreement

    gpu = Cuda()
    if name == "auto":
        require_agreement(gpu, Cpu())
    return gpu
