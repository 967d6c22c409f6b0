"""Batches of poses, each a (4, 4) `scan_from_unit`, and steps in their nine parameters."""

import numpy as np

from hocsearch.geometry.boxes import Box
from hocsearch.geometry.transforms import affine

SHIFT, SIZE, TURN = slice(0, 3), slice(3, 6), slice(6, 9)  # metres, metres, radians
SMALLEST = 0.005  # metres; a pose is never thinner


def sizes(poses: np.ndarray) -> np.ndarray:  # (N, 3)
    return np.linalg.norm(poses[:, :3, :3], axis=1)


def quarter_turns(box: Box) -> np.ndarray:  # (4, 4, 4)
    return np.array([box.quarter_turned(turns).matrix for turns in range(4)])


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
