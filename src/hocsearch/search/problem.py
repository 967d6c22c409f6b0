"""One object's search problem: everything that a strategy or a refinement may use."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hocsearch.objects.types import Target
from hocsearch.objects.views import Observation, Views
from hocsearch.search.chamfer import Chamfer
from hocsearch.search.fits import Fits
from hocsearch.search.library import Pool
from hocsearch.search.objective import Objective, PointDistance, RenderAndCompare
from hocsearch.search.poses import quarter_turns, yawed
from hocsearch.settings import RefineSettings, SearchSettings


@dataclass
class Problem:
    pool: Pool
    target: Target
    seen: Observation
    search: SearchSettings
    refine: RefineSettings
    embedding: np.ndarray | None = None  # of the object's points, for the strategies that use it
    evaluations: int = 0  # exact ones, spent on choosing a model

    @cached_property
    def objective(self) -> Objective:
        return self.objective_on(self.seen.views, len(self.seen.points))

    @cached_property
    def starts(self) -> np.ndarray:  # (4 or 8, 4, 4)
        """The box at its four quarter turns and, if its heading is unknown, 45 degrees on."""
        turns = quarter_turns(self.target.box)
        return turns if self.target.oriented else np.concatenate([turns, yawed(turns, np.pi / 4)])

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

    def evaluate(self, models: np.ndarray, poses: np.ndarray) -> Fits:
        """Spend exact evaluations."""
        self.evaluations += len(models)
        return Fits(models, poses, self.objective.losses(models, poses))
