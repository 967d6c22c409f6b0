"""The paper's refinement: Adam on all nine degrees of freedom."""

import numpy as np

from hocsearch.search.fits import Fits
from hocsearch.search.objective import RenderAndCompare
from hocsearch.search.problem import Problem

DECAYS = 0.9, 0.999  # of the first and second moment, as in Kingma and Ba


def refine(problem: Problem, start: Fits, steps: int) -> Fits:
    """The best pose that each candidate passes through."""
    assert isinstance(problem.objective, RenderAndCompare)
    rate, poses = problem.refine.adam.learning_rate, start.poses
    best_poses, best_losses = poses.copy(), start.losses.copy()
    mean, square = np.zeros((2, len(poses), 9))
    for step in range(1, steps + 1):
        losses, gradients = problem.objective.gradients(start.models, poses)
        better = losses < best_losses
        best_poses[better], best_losses[better] = poses[better], losses[better]
        mean += (1 - DECAYS[0]) * (gradients - mean)
        square += (1 - DECAYS[1]) * (gradients**2 - square)
        spread = np.sqrt(square / (1 - DECAYS[1] ** step)) + 1e-8
        poses = problem.pool.stepped(
            start.models, poses, -rate * mean / (1 - DECAYS[0] ** step) / spread
        )
    return Fits(start.models, best_poses, best_losses)
