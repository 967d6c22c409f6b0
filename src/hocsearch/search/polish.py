"""Last small moves on the objective itself, whose silhouette term has no gradient.

Each face of a model's box moves almost independently of the others, so a parabola through three
losses along each of them gives a Newton step for all at once.
"""

import numpy as np

from hocsearch.search.fits import Fits
from hocsearch.search.objective import Objective
from hocsearch.search.poses import sizes

FACES = np.hstack(
    [np.vstack([np.eye(3), -np.eye(3)]) / 2, np.tile(np.eye(3), (2, 1)), np.zeros((6, 3))]
)
MOVES = np.vstack([FACES, np.eye(9)[[8, 6, 7]]])  # six faces, the yaw, and two tilts
# A model that may not be stretched shifts, grows from its base, and turns.
WHOLE_MOVES = np.vstack([np.eye(3, 9) / 2, [0, 0, 0.5, 1, 1, 1, 0, 0, 0], MOVES[6:]])
LONGEST = 3.0  # probes' lengths in one step
LENGTHS = np.array([0.5, 1.0, 1.7])  # of the Newton step, that are tried


def polish(objective: Objective, start: Fits, probes: list[float], upright: bool) -> Fits:
    """One step per probe length, given as a share of the box's size. No loss ever rises."""
    models, pool = start.models, objective.pool
    poses = pool.conform(models, start.poses)
    basis = MOVES if pool.scale == "free" else WHOLE_MOVES
    losses, rows = objective.losses(models, poses), np.arange(len(models))

    def tried(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:  # (N, K, 9)
        each = np.repeat(models, steps.shape[1])
        moved = pool.stepped(each, np.repeat(poses, steps.shape[1], axis=0), steps.reshape(-1, 9))
        values = objective.losses(each, moved)
        return moved.reshape(len(models), -1, 4, 4), values.reshape(len(models), -1)

    for probe in probes:
        size = sizes(poses)
        size = (size + size.mean(axis=1, keepdims=True)) / 2
        moves = (
            basis[: -2 if upright else None]
            * probe
            * np.hstack([size, size, size * 0 + 1.5])[:, None]
        )
        probed, values = tried(np.concatenate([moves, -moves], axis=1))
        ahead, behind = np.split(values, 2, axis=1)
        slope, curve = (ahead - behind) / 2, ahead + behind - 2 * losses[:, None]
        amounts = -slope / np.maximum(curve, np.abs(slope) / LONGEST + 1e-12)
        newton, newton_values = tried(LENGTHS[:, None] * (amounts[:, None] @ moves))
        options = np.concatenate([poses[:, None], probed, newton], axis=1)
        values = np.hstack([losses[:, None], values, newton_values])
        poses, losses = options[rows, values.argmin(axis=1)], values.min(axis=1)
    return Fits(models, poses, losses)
