"""The default refinement: align many candidates, polish the best few, and only then choose."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from hocsearch.search.fits import Fits, join
from hocsearch.search.gauss_newton import GaussNewton
from hocsearch.search.objective import Objective
from hocsearch.search.polish import polish
from hocsearch.search.prior import Prior
from hocsearch.search.problem import COARSE, FINE, Level, Problem

CANDIDATES = 32
STEPS = 10  # of Gauss-Newton
# How many candidates go on to each level, and the probe lengths of their polish there.
POLISH = ((8, COARSE, [0.04, 0.03]), (3, COARSE, [0.03, 0.02]), (1, FINE, [0.02, 0.012, 0.008]))


class _WithPrior(NamedTuple):
    objective: Objective
    prior: Prior

    def losses(self, models: np.ndarray, poses: np.ndarray) -> np.ndarray:
        expected = self.prior.losses(models, poses) + self.prior.facing_losses(models, poses)
        return self.objective.losses(models, poses) + expected


class Refiner:
    def __init__(self, problem: Problem) -> None:
        self._problem, self._upright = problem, problem.refine.upright

    @cached_property
    def prior(self) -> Prior:
        return Prior(self._problem.pool, self._problem.target, self._problem.seen.points)

    def guided(self, level: Level) -> Objective:
        return _WithPrior(self._problem.approximation(level), self.prior)

    def align(self, models: np.ndarray, poses: np.ndarray, level: Level = COARSE) -> Fits:
        """Gauss-Newton alone. Losses are approximate, and include the prior."""
        poses = self._gauss_newton.align(models, poses, STEPS, self._upright)
        return Fits(models, poses, self.guided(level).losses(models, poses))

    def finish(self, found: Fits) -> Fits:
        """The best of the candidates and its runners-up, refined, with exact losses."""
        start, count = found.best(CANDIDATES), self._problem.search.alternatives + 1
        fits = self.align(start.models, start.poses)
        # A box that was already right can beat its alignment.
        kept = start._replace(losses=self.guided(COARSE).losses(start.models, start.poses))
        rows = np.arange(len(fits.models))
        fits = join(fits, kept).take(rows + len(rows) * (kept.losses < fits.losses))
        ranked = fits
        for survivors, level, probes in POLISH:
            fits = polish(self.guided(level), fits.best(survivors), probes, self._upright)
            ranked = join(fits, ranked) if level == COARSE else ranked
        others = ranked.take(ranked.models != fits.models[0]).best_models(count - 1)
        models, poses, _ = join(fits, others)
        return Fits(models, poses, self._problem.objective.losses(models, poses))

    @cached_property
    def _gauss_newton(self) -> GaussNewton:
        problem = self._problem
        bounds = np.vstack([problem.seen.points, problem.target.box.corners])
        if self.prior.floor is not None:
            bounds = np.vstack([bounds, [*bounds[0, :2], self.prior.floor]])
        views = problem.guiding_views.thinned(2)
        return GaussNewton(problem.pool, views, problem.seen.points, bounds, self.prior)
