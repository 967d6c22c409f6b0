"""The strategies that the paper compares with (sections 3 and 5.2)."""

import numpy as np

from hocsearch.search.fits import Fits, every_pair, join
from hocsearch.search.problem import Problem
from hocsearch.shapegf.embed import read_embeddings


def exhaustive(problem: Problem) -> Fits:
    """Every model at every heading, whatever the budget."""
    return problem.evaluate(*every_pair(problem.pool.allowed, problem.starts))


def greedy(problem: Problem) -> Fits:
    """Under each property node, follow the cluster whose central model scores best."""
    tree = problem.pool.tree(len(problem.starts))
    is_property = tree.model < 0
    nodes = np.unique(tree.parent[1:][~is_property[1:] & is_property[tree.parent[1:]]])
    found = []
    while len(nodes) and (left := problem.search.iterations - problem.evaluations) > 0:
        children = np.concatenate([tree.children(node) for node in nodes])[:left]
        if not len(children):
            break
        poses = problem.starts[tree.properties["pose"][children]]
        found.append(problem.evaluate(tree.model[children], poses))
        ranked = children[np.argsort(found[-1].losses, kind="stable")]
        nodes = ranked[np.unique(tree.parent[ranked], return_index=True)[1]]
    return join(*found)


def rerank(problem: Problem) -> Fits:
    """Score the nearest neighbours in embedding space, as far as the budget goes."""
    nearest = _by_embedding(problem).take(slice(problem.search.iterations))
    return problem.evaluate(nearest.models, nearest.poses)


def embedding(problem: Problem) -> Fits:
    """The nearest neighbours in embedding space (equation 10); losses are their distances."""
    count = min(problem.search.alternatives + 1, problem.search.iterations)
    return _by_embedding(problem).best_models(count)


def _by_embedding(problem: Problem) -> Fits:
    """Every model at every heading, nearest first. The object has an embedding per heading."""
    assert problem.embedding is not None
    models = problem.pool.allowed
    library = read_embeddings(problem.pool.embeddings)[models]
    distances = [np.linalg.norm(library - row, axis=1) for row in problem.embedding]
    fits = Fits(*every_pair(models, problem.starts), np.ravel(distances, order="F"))
    return fits.best(len(fits.losses))
