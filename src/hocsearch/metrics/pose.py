"""How far one placed box is from another."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from hocsearch.geometry.boxes import UNIT_CORNERS, Box
from hocsearch.geometry.transforms import yaw_rotation
from hocsearch.scan.annotations import Annotation

EDGES = np.argwhere(np.triu(np.abs(UNIT_CORNERS[:, None] - UNIT_CORNERS).sum(axis=2) == 1))
TOUCHING = 1e-9  # metres


class PoseErrors(NamedTuple):
    """Errors, or the limits on them."""

    translation: float  # metres
    rotation_degrees: float
    scale: float  # as a share of the true value


SCAN2CAD_LIMITS = PoseErrors(0.2, 20.0, 0.2)


def within(errors: PoseErrors, limits: PoseErrors) -> bool:
    return all(error <= limit for error, limit in zip(errors, limits, strict=True))


def pose_errors(box: Box, truth: Annotation) -> PoseErrors:
    """The strict errors: of the centre, of the axes, and of the size along the worst axis."""
    degrees, turn = _closest_turn(box, truth.box, truth.symmetry)
    # A quarter turn swaps width and depth. Only round objects have turns in between: an ellipse.
    true_size = np.linalg.norm(turn.T * truth.box.size, axis=1)
    return PoseErrors(
        float(np.linalg.norm(box.center - truth.box.center)),
        degrees,
        float(np.abs(box.size / true_size - 1).max()),
    )


def benchmark_errors(pose: Box, truth: Box, symmetry: int) -> PoseErrors:
    """The errors as Scan2CAD and ROCA define them: scale errors of opposite sign cancel."""
    return PoseErrors(
        float(np.linalg.norm(pose.center - truth.center)),
        _closest_turn(pose, truth, symmetry)[0],
        float(abs(np.mean(pose.size / truth.size) - 1)),
    )


def _closest_turn(box: Box, truth: Box, symmetry: int) -> tuple[float, np.ndarray]:
    """The least angle in degrees to a symmetric turn of the truth, and that (3, 3) turn."""
    turns = yaw_rotation(2 * np.pi * np.arange(symmetry) / symmetry)
    traces = np.einsum("ij,tij->t", box.rotation, truth.rotation @ turns)
    cosine = np.clip((traces.max() - 1) / 2, -1, 1)
    return float(np.degrees(np.arccos(cosine))), turns[traces.argmax()]


def box_iou(a: Box, b: Box) -> float:
    """Exact intersection over union of two boxes in any orientation."""
    if 2 * np.linalg.norm(a.center - b.center) > np.linalg.norm(a.size) + np.linalg.norm(b.size):
        return 0.0
    corners = np.vstack([_clipped_edges(a, b), _clipped_edges(b, a)]) - a.center
    try:
        shared = ConvexHull(corners).volume if len(corners) else 0.0
    except QhullError:  # They only touch.
        return 0.0
    return min(float(shared / (a.size.prod() + b.size.prod() - shared)), 1.0)


def _clipped_edges(box: Box, clip: Box) -> np.ndarray:  # (N, 3) ends of the parts inside `clip`
    start, end = box.corners[EDGES.T]
    origin, step = clip.local(start), (end - start) @ clip.rotation
    half = clip.size / 2 + TOUCHING
    with np.errstate(divide="ignore", invalid="ignore"):
        crossings = np.stack([(-half - origin) / step, (half - origin) / step])
    enter = crossings.min(axis=0).max(axis=1, initial=0)
    leave = crossings.max(axis=0).min(axis=1, initial=1)
    inside = enter <= leave
    along = np.stack([enter[inside], leave[inside]])[..., None]
    return (start[inside] + along * (end - start)[inside]).reshape(-1, 3)
