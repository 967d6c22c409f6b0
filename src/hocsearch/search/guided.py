"""Guided HOC-Search: screen everything, glimpse at the likely, and evaluate the best exactly."""

import numpy as np

from hocsearch.search.fits import Fits, join
from hocsearch.search.guide import Guide
from hocsearch.search.headings import likely_boxes
from hocsearch.search.poses import quarter_turned
from hocsearch.search.problem import COARSE, GLIMPSE, Problem
from hocsearch.search.refine import CANDIDATES, Refiner

GLIMPSES = 6  # per exact evaluation of the budget
ROUNDS = 12  # in which they are spent, the guide learning from each
SHORTLIST = 0.3  # coarse renders per exact evaluation of the budget
BATCH = 8  # exact evaluations between checks of whether to go on
DOUBT = (
    0.004,
    4.0,
)  # Go on while a coarse loss is within this, or this many deviations, of the best.


def shortlist(problem: Problem, refiner: Refiner) -> Fits:
    """The likeliest candidates, best first, with approximate losses."""
    settings, budget = problem.search.guided, problem.search.iterations
    refined = problem.refine.method != "none"
    boxes = likely_boxes(problem, refiner) if refined else problem.starts[::4]
    tree = problem.pool.tree(4 * len(boxes))
    models, headings = tree.model[tree.leaves], tree.properties["pose"][tree.leaves]
    poses, features = quarter_turned(boxes), None
    if settings.screen:
        allowed = problem.pool.allowed
        features = problem.screen.features(allowed, boxes)
        features = features[np.searchsorted(allowed, models), headings]
    guide = Guide(tree, features, settings.tree, problem.search.seed)
    approximation = refiner.guided if refined else problem.approximation
    glimpse, found = approximation(GLIMPSE), []
    spent = np.linspace(0, budget * (GLIMPSES if settings.coarse else 1), ROUNDS + 1, dtype=int)
    for count in np.diff(spent):
        if len(leaves := guide.propose(count)):
            chosen = models[leaves], problem.pool.conform(models[leaves], poses[headings[leaves]])
            if settings.coarse:
                found.append(Fits(*chosen, glimpse.losses(*chosen)))
            else:
                found.append(problem.evaluate(*chosen))
            guide.losses[leaves] = found[-1].losses
    glimpsed = join(*found)
    if not settings.coarse:
        return glimpsed
    best = glimpsed.best(max(int(SHORTLIST * budget), CANDIDATES))
    return best._replace(losses=approximation(COARSE).losses(*best[:2])).best(len(best.models))


def confirm(problem: Problem, likely: Fits) -> Fits:
    """Evaluate down a shortlist exactly, until the rest of it could not win."""
    if not problem.search.guided.coarse:
        return likely
    likely = likely.take(slice(problem.search.iterations))
    wanted, exact = problem.search.alternatives + 1, likely.take(slice(0))
    while (done := len(exact.models)) < len(likely.models):
        if len(np.unique(exact.models)) >= wanted:
            errors = exact.losses - likely.losses[:done]
            hope = likely.losses[done] + errors.mean() - max(DOUBT[0], DOUBT[1] * errors.std())
            if hope > exact.losses.min():
                break
        exact = join(exact, problem.evaluate(*likely.take(slice(done, done + BATCH))[:2]))
    return exact
