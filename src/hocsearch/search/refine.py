"""The default refinement: align many candidates, polish the best few, and only then choose."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hocsearch.geometry.boxes import Box
from hocsearch.lazy import unshared_property
from hocsearch.search.consensus import consensus_of, dissent
from hocsearch.search.fits import Fits, first_of_each, join
from hocsearch.search.gauss_newton import GaussNewton
from hocsearch.search.library import Pool
from hocsearch.search.objective import Objective, PointDistance
from hocsearch.search.polish import polish
from hocsearch.search.prior import Prior
from hocsearch.search.problem import COARSE, FINE, GLIMPSE, Level, Problem

CANDIDATES = 32
WITH_BOX, WITHOUT_BOX = 1.5, 0.4  # weights of the prior
FAR, LEFT_OUT = 0.12, 4.0  # of the object's diagonal; loss for a mean distance of one beyond that
WHOLE = 0.75  # share of each length of a model that the points of a whole object span
STEPS = 10  # of Gauss-Newton
# Each round of polish: candidates, level, probe lengths, and the prior's weight. The prior does its
# work in choosing among candidates; the last small moves follow the scan.
POLISH = (
    (24, GLIMPSE, [0.05, 0.035], 1.0),
    (5, COARSE, [0.03], 1.0),
    (2, COARSE, [0.03, 0.02], 0.3),
    (1, FINE, [0.03, 0.02, 0.015, 0.01, 0.007, 0.004], 0.15),
)


class _WithPrior(NamedTuple):
    objective: Objective
    prior: Prior
    weight: float
    facing: bool  # whether it counts which way a model faces
    consensus: Box | None = None

    @property
    def pool(self) -> Pool:
        return self.objective.pool

    def losses(self, models: np.ndarray, poses: np.ndarray) -> np.ndarray:
        losses = self.objective.losses(models, poses)
        losses += self.prior.losses(models, poses, self.weight)
        if self.consensus:
            losses += self.weight * dissent(self.consensus, poses)
        return losses + self.prior.facing.losses(models, poses) if self.facing else losses


class Refiner:
    def __init__(self, problem: Problem) -> None:
        self._problem, self._upright = problem, problem.refine.upright

    def guided(self, level: Level, weight: float = 1.0, facing: bool = True) -> _WithPrior:
        # With a given box the prior knows more than the scan shows, so it never fades.
        weight = WITH_BOX if self._problem.target.box_is_given else WITHOUT_BOX * weight
        return _WithPrior(self._problem.approximation(level), self._problem.prior, weight, facing)

    def align(self, models: np.ndarray, poses: np.ndarray) -> Fits:
        """Gauss-Newton alone. Losses are approximate, and include the prior."""
        poses = self._gauss_newton.align(models, poses, STEPS, self._upright)
        return Fits(models, poses, self.guided(COARSE).losses(models, poses))

    def finish(self, found: Fits, count: int, score: Callable[..., Fits]) -> Fits:
        """The best of the candidates and up to `count - 1` runners-up, as `score` rates them."""
        start = found.best(CANDIDATES)
        start = start._replace(poses=self._problem.pool.conform(start.models, start.poses))
        fits = self.align(start.models, start.poses)
        # A box that was already right can beat its alignment.
        kept = start._replace(losses=self.guided(COARSE).losses(start.models, start.poses))
        rows = np.arange(len(fits.models))
        fits = join(fits, kept).take(rows + len(rows) * (kept.losses < fits.losses))
        order = fits.best(len(rows))  # Whatever lasts longer comes earlier.
        consensus = None
        for survivors, level, probes, weight in POLISH:
            # Once polished, a model's several starts have mostly come to the same pose.
            fits = fits.best(survivors) if level == GLIMPSE else fits.best_models(survivors)
            # The facing chooses among headings. It knows too little to steer one.
            objective = self.guided(level, weight, facing=False)._replace(consensus=consensus)
            fits = polish(objective, fits, probes, self._upright)
            fits = fits._replace(losses=fits.losses + self._faults(fits.models, fits.poses))
            if level == GLIMPSE and (consensus := self._consensus(fits)):
                fits.losses[:] += objective.weight * dissent(consensus, fits.poses)
            order = join(fits.best(survivors), order)
        models, poses, _ = order.take(first_of_each(order.models)[:count])
        exact = score(models, self._problem.prior.facing.turned(models, poses))
        # One that scores lower than the winner does so by a pose that the prior has ruled out.
        return exact.take(exact.losses >= exact.losses[0]).best(count)

    def _consensus(self, fits: Fits) -> Box | None:
        """None for a half-seen object with no given box: there all the fits are too small."""
        problem, agreed = self._problem, consensus_of(fits)
        seen = np.ptp(agreed.local(problem.some_points(COARSE.points)), axis=0)
        known = problem.target.box_is_given or (seen > WHOLE * agreed.size).all()
        return agreed if known and problem.pool.scale == "free" else None

    def _faults(self, models: np.ndarray, poses: np.ndarray) -> np.ndarray:  # (N,) losses
        """What tells headings apart: the facing, and parts of the object that are left out."""
        points = self._problem.some_points(COARSE.points)
        diagonal = float(np.linalg.norm(np.ptp(points, axis=0)))
        far = PointDistance(self._problem.pool, points).far_losses(models, poses, FAR * diagonal)
        return self._problem.prior.facing.losses(models, poses) + LEFT_OUT * far / diagonal

    @unshared_property
    def _gauss_newton(self) -> GaussNewton:
        problem, prior = self._problem, self._problem.prior
        bounds = np.vstack([prior.body, problem.seen.points, problem.target.box.corners])
        if prior.floor is not None:
            bounds = np.vstack([bounds, [*bounds[0, :2], prior.floor]])
        views = problem.guiding_views.thinned(2)
        return GaussNewton(problem.pool, views, problem.seen.points, bounds, prior)
