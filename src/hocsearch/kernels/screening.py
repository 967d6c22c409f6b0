"""Per-model arithmetic of the screen, which scores a whole library without rendering."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from hocsearch.kernels.jit import shared

CLOSE = 24  # distance steps; about one and a half cells
PLANES = 3  # sets of empty cells
FEATURES = 2 + PLANES


class ScreenArrays(NamedTuple):
    """What was seen inside each of P poses, on the models' grid."""

    cells: np.ndarray  # (P, C) uint16 cell of each of the object's points
    empty: np.ndarray  # (P, PLANES, GRID^3 / 64) uint64 cells seen to be empty


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    return types.uint64(types.uint64), lambda _, builder, __, values: builder.ctpop(values[0])


@shared
def cell_terms(distance: np.ndarray, cell: int) -> tuple[int, int]:
    """A point's distance to the model, whole and capped."""
    value = int(distance[cell])
    return value, min(value, CLOSE)
