"""Batches of poses, each a (4, 4) `scan_from_unit`, and steps in their nine parameters."""

import numpy as np

from hocsearch.geometry.transforms import affine, yaw_rotation
from hocsearch.objects.types import Target

SHIFT, SIZE, TURN = slice(0, 3), slice(3, 6), slice(6, 9)  # metres, metres, radians
SMALLEST = 0.005  # metres; a pose is never thinner
BEARINGS = np.radians(np.arange(0, 360, 3))  # at which what depends on a heading is tabulated
DIRECTIONS = np.stack([np.cos(BEARINGS), np.sin(BEARINGS)], axis=1)


def sizes(poses: np.ndarray) -> np.ndarray:  # (N, 3)
    return np.linalg.norm(poses[:, :3, :3], axis=1)


def quarter_turned(poses: np.ndarray) -> np.ndarray:  # (4 N, 4, 4)
    """Each pose's volume, with its axes turned by 0, 90, 180 and 270 degrees about its own up."""
    return (poses[:, None] @ affine(yaw_rotation(np.arange(4) * np.pi / 2))).reshape(-1, 4, 4)


def start_poses(target: Target) -> np.ndarray:  # (4 or 8, 4, 4)
    """An object's box at its four quarter turns and, if its heading is unknown, 45 degrees on."""
    turns = quarter_turned(target.box.matrix[None])
    return turns if target.oriented else np.concatenate([turns, yawed(turns, np.pi / 4)])


def stepped(poses: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Apply (N, 9) steps, all in each pose's own axes and about its centre."""
    size = sizes(poses)
    axes = poses[:, :3, :3] / size[:, None]
    skew = np.cross(np.eye(3), steps[:, None, TURN])
    angle = np.linalg.norm(steps[:, TURN], axis=1)[:, None, None] / np.pi
    turn = np.eye(3) + np.sinc(angle) * skew + np.sinc(angle / 2) ** 2 / 2 * skew @ skew
    return affine(
        axes @ turn * np.maximum(size + steps[:, SIZE], SMALLEST)[:, None],
        poses[:, :3, 3] + (axes @ steps[:, SHIFT, None])[..., 0],
    )


def yawed(poses: np.ndarray, radians: float) -> np.ndarray:
    """The same boxes, turned bodily about their own up."""
    return stepped(poses, np.tile(np.eye(9)[8] * radians, (len(poses), 1)))


def resized(poses: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The same poses at these (N, 3) sizes, with the middle of each one's base kept in place."""
    linear = poses[:, :3, :3] * (size / sizes(poses))[:, None]
    return affine(linear, poses[:, :3, 3] + (linear[:, :, 2] - poses[:, :3, 2]) / 2)
