"""What all CUDA kernels have in common.

Each takes (models, candidates, ..., out) like its namesake in `kernels.loops`, and gives one block
of threads to each work item of each candidate. `candidates` is (N, 4, 4) float32, so that one copy
uploads it: a pose in three rows, then the model's number. `out` is flat. Sums run in a fixed order
and atomic operations take only integers, so results do not depend on how threads are scheduled.

Inner loops use `while`, and count in float32 or uint32: Numba's `range`, its negative indices and
its 64-bit integers would otherwise cost more than the arithmetic.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import cuda
from numba.cuda.core import caching, config

from hocsearch.kernel_cache import make_safe
from hocsearch.kernels.triangles import ZERO
from hocsearch.store import code_hash

SIMULATED = bool(config.ENABLE_CUDASIM)  # Each simulated thread is a Python thread, so use few.
WARP = 4 if SIMULATED else 32  # It shapes memory accesses; nothing relies on running in step.

make_safe(caching)

inlined: Callable[[Callable[..., Any]], Any] = cuda.jit(
    device=True, **({} if SIMULATED else {"forceinline": True})
)


class Kernel(NamedTuple):
    function: Any
    threads: int  # in a block


def kernel(threads: int) -> Callable[[Callable[..., None]], Kernel]:
    def decorate(function: Callable[..., None]) -> Kernel:
        function.__qualname__ += "_" + code_hash("kernels", "cuda")[:8]  # as in `kernels.jit`
        # Without link-time optimisation, the PTX that the tests inspect is the code that runs.
        options = {} if SIMULATED else {"launch_bounds": threads, "lto": False}
        return Kernel(cuda.jit(cache=True, **options)(function), threads)

    return decorate


@inlined
def real(value: int) -> np.float32:
    return np.float32(np.int32(value))


@inlined
def put(values: Any, row: np.ndarray) -> None:
    """Copy a tuple into the start of an array."""
    k = 0
    while k < len(values):
        row[k] = values[k]
        k += 1


@inlined
def this_block(candidates: np.ndarray) -> tuple[np.uint32, np.ndarray, np.uint32]:
    """The block's model, pose and work item."""
    pose = candidates[cuda.blockIdx.x]
    return np.uint32(pose[3, 0]), pose, np.uint32(cuda.blockIdx.y)


@inlined
def first_output(values: int) -> int:
    """Where this block's values begin in `out`."""
    return (cuda.blockIdx.x * cuda.gridDim.y + cuda.blockIdx.y) * values


@inlined
def write_sums(sums: Any, scratch: np.ndarray, out: np.ndarray) -> None:
    """Add up a tuple of values over the block's threads. `scratch` has a row for each thread."""
    put(sums, scratch[cuda.threadIdx.x])
    cuda.syncthreads()
    for k in range(cuda.threadIdx.x, len(sums), len(scratch)):
        total, thread = ZERO, 0
        while thread < len(scratch):
            total, thread = total + scratch[thread, k], thread + 1
        out[first_output(len(sums)) + k] = total
