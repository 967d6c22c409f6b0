"""One object's search problem: everything that a strategy or a refinement may use."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hocsearch.lazy import unshared_property
from hocsearch.objects.types import Target
from hocsearch.objects.views import Observation, Views
from hocsearch.search.chamfer import Chamfer
from hocsearch.search.fits import Fits
from hocsearch.search.library import Pool
from hocsearch.search.objective import Objective, PointDistance, RenderAndCompare
from hocsearch.search.poses import start_poses
from hocsearch.search.prior import Prior
from hocsearch.search.screen import Screen
from hocsearch.settings import RefineSettings, SearchSettings


class Level(NamedTuple):
    """A cheaper version of the objective."""

    step: int  # one pixel in this many, across and down
    views: int | None
    points: int


GLIMPSE = Level(8, 6, 64)  # about 20 times cheaper than an exact evaluation
COARSE = Level(4, None, 256)  # 5 times
FINE = Level(2, None, 1024)  # 3 times


@dataclass
class Problem:
    pool: Pool
    target: Target
    seen: Observation
    search: SearchSettings
    refine: RefineSettings
    embedding: np.ndarray | None = None  # of the object's points, for the strategies that use it
    evaluations: int = 0  # exact ones, spent on choosing a model
    _approximations: dict[Level, Objective] = field(default_factory=dict)

    @unshared_property
    def objective(self) -> Objective:
        return self.objective_on(self.seen.views, len(self.seen.points))

    @unshared_property
    def starts(self) -> np.ndarray:  # (4 or 8, 4, 4)
        return start_poses(self.target)

    @unshared_property
    def prior(self) -> Prior:
        return Prior(self.pool, self.target, self.seen.points)

    @unshared_property
    def guiding_views(self) -> Views:
        """The views that approximations use. Refinement leaves out what was not observed."""
        if self.refine.method != "gauss_newton":
            return self.seen.views
        if self.seen.views.sensor is None and self.prior.facade:
            return self.seen.views.blind_to(self.prior.facade.shadow)
        return self.seen.views.trusted()

    @unshared_property
    def screen(self) -> Screen:
        views = self.guiding_views.thinned(2)
        return Screen(self.pool, views, self.some_points(256), self.search.weights)

    def approximation(self, level: Level) -> Objective:
        if level not in self._approximations:
            views = self.guiding_views.thinned(level.step, level.views)
            self._approximations[level] = self.objective_on(views, level.points)
        return self._approximations[level]

    def objective_on(self, views: Views, count: int) -> Objective:
        """The configured objective on these views and `count` of the object's points."""
        points = self.some_points(count)
        match self.search.objective:
            case "render":
                return RenderAndCompare(self.pool, views, points, self.search.weights)
            case "mscd":
                return PointDistance(self.pool, points)
            case "chamfer":
                return Chamfer(self.pool, points)

    def some_points(self, count: int) -> np.ndarray:
        points = self.seen.points
        return points[np.arange(count) * len(points) // count]

    def score(self, models: np.ndarray, poses: np.ndarray) -> Fits:
        """Exact losses, at the nearest poses that the library's scale allows."""
        poses = self.pool.conform(models, poses)
        return Fits(models, poses, self.objective.losses(models, poses))

    def evaluate(self, models: np.ndarray, poses: np.ndarray) -> Fits:
        """The same, spent out of the search's budget, as a refinement's are not."""
        self.evaluations += len(models)
        return self.score(models, poses)
