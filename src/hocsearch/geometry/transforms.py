"""Homogeneous transforms, acting on column vectors and named `a_from_b`."""

import numpy as np

UP_ROTATIONS = {  # Proper rotations that take the named axis to +Z.
    "z": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "-z": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
    "y": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "-y": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "x": ((0, 0, -1), (0, 1, 0), (1, 0, 0)),
    "-x": ((0, 0, 1), (0, 1, 0), (-1, 0, 0)),
}


def affine(
    linear: np.ndarray,  # (..., 3, 3)
    translation: np.ndarray | float = 0.0,  # (..., 3)
) -> np.ndarray:  # (..., 4, 4)
    matrix = np.zeros((*linear.shape[:-2], 4, 4))
    matrix[..., :3, :3] = linear
    matrix[..., :3, 3] = translation
    matrix[..., 3, 3] = 1.0
    return matrix


def transform(
    a_from_b: np.ndarray,  # (4, 4)
    points: np.ndarray,  # (..., 3) in frame b
) -> np.ndarray:  # (..., 3) in frame a
    return points @ a_from_b[:3, :3].T + a_from_b[:3, 3]


def yaw_rotation(radians: np.ndarray | float) -> np.ndarray:  # (...) -> (..., 3, 3)
    """Counter-clockwise turn about +Z."""
    rotation = np.zeros((*np.shape(radians), 3, 3))
    rotation[..., 0, 0] = rotation[..., 1, 1] = np.cos(radians)
    rotation[..., 1, 0] = np.sin(radians)
    rotation[..., 0, 1] = -rotation[..., 1, 0]
    rotation[..., 2, 2] = 1.0
    return rotation


def upright_from(up: str) -> np.ndarray:  # (4, 4)
    """The rotation from a frame whose `up` axis points up to one with Z up."""
    return affine(np.array(UP_ROTATIONS[up], dtype=float))


def quaternion_rotation(xyzw: np.ndarray) -> np.ndarray:  # (..., 4) -> (..., 3, 3)
    """Not finite where a quaternion is zero, which SciPy would refuse for the whole array."""
    with np.errstate(all="ignore"):
        unit = xyzw / np.linalg.norm(xyzw, axis=-1, keepdims=True)
        skew = np.cross(np.eye(3), unit[..., None, :3])
        return np.eye(3) + 2 * unit[..., 3, None, None] * skew + 2 * skew @ skew


def look_at(
    eye: np.ndarray,  # (..., 3)
    target: np.ndarray,  # (..., 3), not straight above or below the eye
) -> np.ndarray:  # (..., 4, 4) world_from_camera
    """A level camera with OpenCV axes: x right, y down, z forward."""
    forward = target - eye
    right = np.cross(forward, (0.0, 0.0, 1.0))
    axes = np.stack([right, np.cross(forward, right), forward], axis=-1)
    return affine(axes / np.linalg.norm(axes, axis=-2, keepdims=True), eye)
