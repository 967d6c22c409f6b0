"""Every method on one object, timed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hocsearch.experiments.methods import EXHAUSTIVE, UNLIMITED, Method
from hocsearch.objects.types import Target
from hocsearch.progress import clock_of
from hocsearch.scan.types import Scan
from hocsearch.search.fit import fit
from hocsearch.search.fits import Fits
from hocsearch.search.library import Library
from hocsearch.search.problem import Problem
from hocsearch.search.scene import observe_visible

WARM_UP = 2  # models, iterations and Adam steps


class Trial(NamedTuple):
    method: str
    budget: int | None
    model: str
    scan_from_model: list[list[float]]  # the model file's vertices -> the scan file's frame
    loss: float
    evaluations: int
    seconds: float
    rank: int  # of its model in exhaustive search; models of equal loss share the better rank


@dataclass(frozen=True)
class Outcome:
    id: str
    category: str | None
    candidates: int  # models times yaws
    view_seconds: float  # of rendering the scan, which all methods share
    trials: list[Trial]


class Bench:
    def __init__(self, library: Library, scan: Scan, methods: Sequence[Method]) -> None:
        """The first method must be exhaustive search, by which the others are ranked."""
        assert methods[0].name == EXHAUSTIVE
        self._library, self._scan, self._methods = library, scan, methods
        self._clock = clock_of(library.device.name)[1]
        self._warm = False

    def run(self, target: Target, embedding: np.ndarray | None) -> Outcome:
        if not self._warm:
            self._warm_up(self._problem(target, embedding))
        pool = self._library.pool(target.category)
        start = self._clock()
        problem = self._problem(target, embedding)
        view_seconds = self._clock() - start
        candidates = len(pool.allowed) * len(problem.starts)
        runs = [
            (method.name, *run)
            for method in self._methods
            for run in self._at_each_budget(problem, method, candidates)
        ]
        ranking = runs[0][2]
        trials = []
        for name, budget, fits, evaluations, seconds in runs:
            model, loss = fits.models[0], float(fits.losses[0])
            matrix = self._scan.file_from_scan @ fits.poses[0] @ pool.unit_from_file[model]
            rank = 1 + int((ranking.losses < ranking.losses[ranking.models == model]).sum())
            winner = pool.names[model], matrix.tolist(), loss
            trials.append(Trial(name, budget, *winner, evaluations, seconds, rank))
        return Outcome(target.id, target.category, candidates, view_seconds, trials)

    def _problem(self, target: Target, embedding: np.ndarray | None) -> Problem:
        pool, seen = self._library.pool(target.category), observe_visible(self._scan, target)
        first = self._methods[0]
        return Problem(pool, target, seen, first.search, first.refine, embedding)

    def _at_each_budget(
        self, base: Problem, method: Method, candidates: int
    ) -> Iterator[tuple[int | None, Fits, int, float]]:
        """Once every candidate is evaluated and none refined, a larger budget would do the same."""
        evaluations = 0
        for budget in method.budgets:
            if evaluations < candidates or method.refine.method != "none":
                problem = _fresh(base, method, budget or UNLIMITED)
                start = self._clock()
                fits = fit(problem)
                evaluations, seconds = problem.evaluations, self._clock() - start
            yield budget, fits, evaluations, seconds

    def _warm_up(self, base: Problem) -> None:
        """Compile or load every kernel, so that no method's time includes that."""
        pool = self._library.pool(base.target.category, base.pool.names[:WARM_UP])
        for method in self._methods:
            adam = method.refine.adam.model_copy(update={"steps": 0, "final_steps": WARM_UP})
            brief = replace(method, refine=method.refine.model_copy(update={"adam": adam}))
            fit(_fresh(replace(base, pool=pool), brief, WARM_UP))
        self._warm = True


def _fresh(base: Problem, method: Method, budget: int) -> Problem:
    """A problem that shares no cached work with any other."""
    search = method.search.model_copy(update={"iterations": budget})
    return Problem(base.pool, base.target, base.seen, search, method.refine, base.embedding)
