"""Per-pixel arithmetic of the objective (equations 6 and 7 of the paper).

A candidate changes only the pixels at which it stands in front of the scan without the object, so
each function gives the change from that empty slot.
"""

from typing import Any, NamedTuple

import numpy as np

from hocsearch.kernels.jit import shared
from hocsearch.kernels.lanes import Real, select
from hocsearch.kernels.triangles import ONE, ZERO, Vector


class ViewArrays(NamedTuple):
    """V views of one object. Depths are float32 metres, with rows padded to a multiple of 8."""

    pixel_from_scan: np.ndarray  # (V, 3, 4) float32, to (x z, y z, z)
    scan: np.ndarray  # (V, H, stride) the whole scan, rendered; 0 = missing
    background: np.ndarray  # (V, H, stride) the scan without the object; never 0
    sensor: np.ndarray  # (V, H, stride) as captured; 0 = missing
    width: int


@shared
def _error_change(visible: Any, depth: Real, background: Real, measured: Real) -> Real:
    change = abs(depth - measured) - abs(background - measured)
    return select(visible & (measured > ZERO), change, ZERO)


@shared
def pixel_terms(inverse: Real, scan: Real, background: Real, sensor: Real) -> Any:
    """Change in depth error to scan and to sensor; in the candidate's silhouette; in both."""
    depth = ONE / inverse
    visible = depth < background
    return (
        _error_change(visible, depth, background, scan),
        _error_change(visible, depth, background, sensor),
        select(visible, ONE, ZERO),
        select(visible & (scan > ZERO) & (scan < background), ONE, ZERO),
    )


@shared
def _error_slope(depth: Real, measured: Real, weight: float) -> Real:
    return select(measured > ZERO, select(depth > measured, weight, -weight), ZERO)


@shared
def pixel_gradient(
    inverse: Real,
    slope: tuple[Real, Real],  # of the inverse depth of the face seen, in x and y
    x: Real,
    y: float,
    depths: Vector,  # scan, background, sensor
    weights: tuple[float, float],  # of one pixel's error to scan and to sensor
) -> tuple[Vector, Vector]:
    """The depth term's derivative by the surface point seen, and that point, both as (x z, y z, z).

    The face lies in the plane m . h = 1, so moving it by dh changes the depth by z m . dh.
    """
    scan, background, sensor = depths
    visible = inverse * background > ONE
    depth = select(visible, ONE / inverse, ZERO)
    pull = depth * (_error_slope(depth, scan, weights[0]) + _error_slope(depth, sensor, weights[1]))
    offset = inverse - slope[0] * x - slope[1] * y
    return (pull * slope[0], pull * slope[1], pull * offset), (x * depth, y * depth, depth)
