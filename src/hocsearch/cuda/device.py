"""The Device of one NVIDIA GPU.

Each Python thread has a stream of its own, so the launches of several objects overlap on the card.
numba-cuda does not promise to be thread-safe, so threads take turns to call it, and give up their
turn while they wait for a kernel.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from numba import cuda
from numba.cuda.core import config
from numba.cuda.cudadrv.driver import CudaAPIError, device_to_host, host_to_device

from hocsearch.cuda import points, views
from hocsearch.cuda.blocks import Kernel
from hocsearch.cuda.models import HeldModels, size_of, upload, visitors
from hocsearch.errors import InputError
from hocsearch.kernels.packing import ModelArrays
from hocsearch.kernels.pixels import ViewArrays

KERNELS = {
    name: value
    for module in (views, points)
    for name, value in vars(module).items()
    if isinstance(value, Kernel)
}
RESERVE = 2**30  # bytes that models leave free, for views, results and visiting models
MOST_VISITING = 2**26  # bytes of models that one thread uploads at a time
MOST_BLOCKS = 2**16  # in a launch: ample for any card, and brief enough for a display's watchdog
MOST_VALUES = 2**20  # that a launch returns

config.CUDA_LOW_OCCUPANCY_WARNINGS = (
    0  # Small launches from several threads fill the card together.
)


class _Queue(threading.local):
    """One thread's stream, and the buffers that its launches reuse: freeing stalls every stream."""

    stream: Any = None
    flat: Any = ()  # the memory of `candidates`
    candidates: Any = ()
    out: Any = ()

    def reserve(self, candidates: int, values: int) -> None:
        if len(self.candidates) < candidates:
            self.flat = cuda.device_array(16 * max(2 * candidates, 2**10), np.float32)
            self.candidates = self.flat.reshape(-1, 4, 4)
        if len(self.out) < values:
            self.out = cuda.device_array(max(2 * values, 2**16), np.float32)


class Cuda:
    name = "cuda"
    callers = 16

    def __init__(self) -> None:
        self._lock, self._queue = threading.RLock(), _Queue()

    def hold(self, value: Any) -> Any:
        if isinstance(value, ViewArrays) and value.width > views.WIDEST:
            raise InputError(
                f"The GPU draws views of up to {views.WIDEST} pixels across. "
                "Lower objects.pixels, or set device to cpu."
            )
        if isinstance(value, tuple):
            held = {id(part): part for part in value}  # A virtual camera's sensor is its scan.
            held = {key: self.hold(part) for key, part in held.items()}
            return type(value)(*(held[id(part)] for part in value))
        if not isinstance(value, np.ndarray):
            return value
        with self._turn() as stream:
            array = cuda.to_device(np.ascontiguousarray(value), stream=stream)
            stream.synchronize()  # Any thread may read it.
        return array

    def hold_models(self, shards: Sequence[ModelArrays]) -> HeldModels:
        first_model = np.cumsum([0, *(len(shard.points) for shard in shards)])
        with self._turn() as stream:
            sizes = np.cumsum([size_of(shard) for shard in shards])
            if fitting := int((sizes <= free_memory() - RESERVE).sum()):
                with suppress(CudaAPIError):  # Another job took the memory first.
                    resident = upload(shards[:fitting], stream)
                    return HeldModels(shards, first_model, resident, first_model[fitting])
        return HeldModels(shards, first_model, None, 0)

    def run(
        self,
        kernel: str,
        models: HeldModels,
        chosen: np.ndarray,
        poses: np.ndarray | None,
        arguments: tuple[Any, ...],
        shape: tuple[int, ...],
    ) -> np.ndarray:
        # Arguments that are not held yet are uploaded for this call.
        arguments = tuple(self.hold(a) if isinstance(a, np.ndarray) else a for a in arguments)
        out = np.empty((len(chosen), *shape), dtype=np.float32)
        batch = max(min(MOST_BLOCKS // shape[0], MOST_VALUES // int(np.prod(shape))), 1)
        for arrays, rows, numbers in self._groups(models, np.asarray(chosen)):
            candidates = np.zeros((len(rows), 4, 4), dtype=np.float32)
            candidates[:, 3, 0] = numbers
            if poses is not None:
                candidates[:, :3] = poses[rows]
            for at in range(0, len(rows), batch):
                out[rows[at : at + batch]] = self._launch(
                    KERNELS[kernel], arrays, candidates[at : at + batch], arguments, shape
                )
        return out

    def _groups(self, models: HeldModels, chosen: np.ndarray) -> Iterator[Any]:
        """Models on the GPU, the rows of `chosen` that are among them, and their numbers there."""
        is_resident = chosen < models.resident_models
        yield models.resident, np.flatnonzero(is_resident), chosen[is_resident]
        if is_resident.all():
            return
        with self._turn():
            room = int(min(free_memory() / (4 * self.callers), MOST_VISITING))
        for numbers, arrays in visitors(models, np.unique(chosen[~is_resident]), room):
            rows = np.flatnonzero((chosen >= numbers[0]) & (chosen <= numbers[-1]))
            yield self.hold(arrays), rows, np.searchsorted(numbers, chosen[rows])

    def _launch(
        self,
        kernel: Kernel,
        models: ModelArrays,
        candidates: np.ndarray,
        arguments: tuple[Any, ...],
        shape: tuple[int, ...],
    ) -> np.ndarray:
        result = np.empty((len(candidates), *shape), dtype=np.float32)
        queue = self._queue
        with self._turn() as stream:
            queue.reserve(len(candidates), result.size)
            # Slicing device arrays for their own copy methods would double the cost of a launch.
            host_to_device(queue.flat, candidates.reshape(-1), candidates.nbytes, stream)
            launch = kernel.function[result.shape[:2], kernel.threads, stream]
            launch(models, queue.candidates, *arguments, queue.out)
        with _plain_errors():
            stream.synchronize()
            device_to_host(result.reshape(-1), queue.out, result.nbytes, stream)
            stream.synchronize()
        return result

    @contextmanager
    def _turn(self) -> Iterator[Any]:
        with self._lock, _plain_errors():
            self._queue.stream = self._queue.stream or cuda.stream()
            yield self._queue.stream


def free_memory() -> float:  # bytes
    return cuda.current_context().get_memory_info().free


@contextmanager
def _plain_errors() -> Iterator[None]:
    """A failing card is no fault of one object's, so it ends the job."""
    try:
        yield
    except CudaAPIError as error:
        raise OSError(
            f"The GPU failed: {error}. If its memory is full, close other programs that use it. "
            "Otherwise set device to cpu, and please report this."
        ) from error
