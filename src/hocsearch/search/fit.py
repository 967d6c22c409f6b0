"""One object: run the configured strategy and refinement."""

from functools import partial

from hocsearch.search import adam, baselines, guided, hoc
from hocsearch.search.fits import Fits, first_of_each, join
from hocsearch.search.problem import Problem
from hocsearch.search.refine import Refiner


def fit(problem: Problem) -> Fits:
    """The winner, then its runners-up."""
    fits = _search(problem)
    if problem.pool.scale != "uniform":
        return fits
    # Scaled to fit, the sizes of one product all look the same.
    models = problem.pool.nearest_sizes(fits.models, fits.poses)
    rows = first_of_each(models)
    return problem.score(models[rows], fits.poses[rows])


def _search(problem: Problem) -> Fits:
    refiner, count = Refiner(problem), problem.search.alternatives + 1
    match problem.search.strategy:
        case "guided" if problem.refine.method == "gauss_newton" and problem.search.guided.coarse:
            # Exact evaluations come last of all, once the candidates are refined.
            found = guided.shortlist(problem, refiner)
            return refiner.finish(found, min(count, problem.search.iterations), problem.evaluate)
        case "guided":
            found = guided.confirm(problem, guided.shortlist(problem, refiner))
        case "hoc":
            found = hoc.search(problem, partial(_refine_briefly, problem, refiner))
        case "embedding":  # Its order stands, whatever the objective says.
            found = problem.evaluate(*baselines.embedding(problem)[:2])
            return join(
                _finish(problem, refiner, found.take(slice(1)), 1), found.take(slice(1, None))
            )
        case name:
            found = getattr(baselines, name)(problem)
    return _finish(problem, refiner, found, count)


def _refine_briefly(problem: Problem, refiner: Refiner, fit: Fits) -> Fits:
    match problem.refine.method:
        case "adam":
            return adam.refine(problem, fit, problem.refine.adam.steps)
        case "gauss_newton":
            return join(fit, problem.score(*refiner.align(fit.models, fit.poses)[:2])).best(1)
    return fit


def _finish(problem: Problem, refiner: Refiner, found: Fits, count: int) -> Fits:
    match problem.refine.method:
        case "gauss_newton":
            return refiner.finish(found, count, problem.score)
        case "adam":
            found = join(
                adam.refine(problem, found.best(1), problem.refine.adam.final_steps), found
            )
    return found.best_models(count)
