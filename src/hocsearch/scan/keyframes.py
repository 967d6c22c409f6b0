"""A bounded choice of frames that still shows all that a long capture shows."""

import numpy as np

GAZE = 1.5  # metres ahead of a camera at which it is taken to look
SAME_VIEW = 0.02  # metres that eye and gaze must move for a frame to add anything


def key_frames(poses: np.ndarray, most: int) -> list[int]:
    """Of (F, 4, 4) cameras, each time the one least like those chosen; in the order of filming."""
    views = np.hstack([poses[:, :3, 3], poses[:, :3, 3] + GAZE * poses[:, :3, 2]])
    apart, chosen = np.full(len(views), np.inf), []
    for _ in range(min(most, len(views))):
        if apart[best := int(apart.argmax())] < SAME_VIEW**2:
            break
        chosen.append(best)
        apart = np.minimum(apart, np.square(views - views[best]).sum(axis=1))
    return sorted(chosen)
