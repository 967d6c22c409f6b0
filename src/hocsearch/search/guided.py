"""Guided HOC-Search: screen everything, glimpse at the likely, and evaluate the best exactly."""

import numpy as np

from hocsearch.search.fits import Fits, join
from hocsearch.search.guide import Guide
from hocsearch.search.headings import likely_boxes
from hocsearch.search.poses import quarter_turned
from hocsearch.search.problem import COARSE, GLIMPSE, Problem
from hocsearch.search.refine import CANDIDATES, Refiner
from hocsearch.search.screen import Screen

GLIMPSES = 6  # per exact evaluation of the budget
ROUNDS = 12  # in which they are spent, the guide learning from each
SHORTLIST = 0.3  # coarse renders per exact evaluation of the budget
BATCH = 8  # exact evaluations between checks of whether to go on
DOUBT = (
    0.004,
    4.0,
)  # Go on while a coarse loss is within this, or this many deviations, of the best.


def search(problem: Problem, refiner: Refiner) -> Fits:
    """The candidates that were evaluated exactly."""
    settings, budget = problem.search.guided, problem.search.iterations
    refined = problem.refine.method != "none"
    views = problem.guiding_views.thinned(2)
    screen = Screen(problem.pool, views, problem.some_points(256), problem.search.weights)
    boxes = likely_boxes(problem, screen, refiner) if refined else problem.starts[::4]
    tree = problem.pool.tree(4 * len(boxes))
    models, headings = tree.model[tree.leaves], tree.properties["pose"][tree.leaves]
    poses, features = quarter_turned(boxes), None
    if settings.screen:
        allowed = problem.pool.allowed
        features = screen.features(allowed, boxes)[np.searchsorted(allowed, models), headings]
    guide = Guide(tree, features, settings.tree, problem.search.seed)
    approximation = refiner.guided if refined else problem.approximation
    found = []
    for count in np.diff(
        np.linspace(0, budget * (GLIMPSES if settings.coarse else 1), ROUNDS + 1, dtype=int)
    ):
        if len(leaves := guide.propose(count)):
            chosen = models[leaves], poses[headings[leaves]]
            if settings.coarse:
                found.append(Fits(*chosen, approximation(GLIMPSE).losses(*chosen)))
            else:
                found.append(problem.evaluate(*chosen))
            guide.losses[leaves] = found[-1].losses
    if not settings.coarse:
        return join(*found)
    shortlist = join(*found).best(max(int(SHORTLIST * budget), CANDIDATES))
    shortlist = shortlist._replace(losses=approximation(COARSE).losses(*shortlist[:2])).best(budget)
    return _confirm(problem, shortlist, CANDIDATES if refined else 0)


def _confirm(problem: Problem, shortlist: Fits, least: int) -> Fits:
    """Evaluate down a list of coarse losses until the rest could not be among the reported."""
    wanted, exact = problem.search.alternatives + 1, shortlist.take(slice(0))
    while (done := len(exact.models)) < len(shortlist.models):
        leaders = exact.best_models(wanted).losses
        if len(leaders) == wanted and done >= least:
            errors = exact.losses - shortlist.losses[:done]
            hope = shortlist.losses[done] + errors.mean() - max(DOUBT[0], DOUBT[1] * errors.std())
            if hope > leaders[0] or least:
                break
        exact = join(exact, problem.evaluate(*shortlist.take(slice(done, done + BATCH))[:2]))
    return exact
