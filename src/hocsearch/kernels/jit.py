"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import register_jitable

from hocsearch.store import code_hash

FAST_MATH = {"contract", "nsz", "arcp"}  # Reordering sums or assuming finite values is not safe.


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a CPU loop that Python calls. It releases the GIL, so threads run it in parallel."""
    # Numba's disk cache watches only the function's own file, not the shared functions it inlines.
    function.__qualname__ += "_" + code_hash("kernels")[:8]
    return numba.njit(cache=True, nogil=True, fastmath=FAST_MATH, error_model="numpy")(function)


def shared(function: Callable[..., Any]) -> Any:
    """Mark arithmetic that CPU and CUDA kernels both inline, and that also runs as plain Python."""
    return register_jitable(fastmath=FAST_MATH, error_model="numpy", forceinline=True)(function)
