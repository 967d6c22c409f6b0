"""HOC-Search as published (section 4.2): Monte Carlo tree search over the HOC-Tree."""

from collections.abc import Callable

import numpy as np

from hocsearch.search.fits import Fits, join
from hocsearch.search.poses import yawed
from hocsearch.search.problem import Problem
from hocsearch.tree.nodes import Tree

BRANCHES = 4  # pose nodes


class TreeSearch:
    """The state of the search: each node's visits, best score and lock."""

    def __init__(self, tree: Tree, rng: np.random.Generator) -> None:
        self._tree, self._rng = tree, rng
        self._visits = np.zeros(len(tree.parent))
        self._scores = np.full(len(tree.parent), -np.inf)
        self._locked = np.zeros(len(tree.parent), dtype=bool)

    @property
    def exhausted(self) -> bool:
        return bool(self._locked[0])

    def select(self, exploration: float) -> int:
        """Descend to a leaf: by equation 4 through the known nodes, and at random below them."""
        node = 0
        while len(children := self._tree.children(node)):
            children = children[~self._locked[children]]
            visits = self._visits[children]
            if visits.all():
                bonus = exploration * np.sqrt(np.log(self._visits[node]) / visits)
                node = children[np.argmax(self._scores[children] + bonus)]
            else:
                fresh = children[visits == 0]
                node = fresh[self._rng.integers(len(fresh))]
        return int(node)

    def update(self, node: int, score: float) -> None:
        """Back a leaf's score up as a maximum, and lock what is fully explored."""
        while node >= 0:
            self._visits[node] += 1
            self._scores[node] = max(self._scores[node], score)
            self._locked[node] = self._locked[self._tree.children(node)].all()
            node = self._tree.parent[node]


def search(problem: Problem, refine: Callable[[Fits], Fits]) -> Fits:
    """Every candidate that was scored. `refine` is applied to each new best one."""
    settings, tree = problem.search.hoc, problem.pool.tree(BRANCHES)
    state = TreeSearch(tree, np.random.default_rng(problem.search.seed))
    branch_poses = problem.starts[:BRANCHES].copy()
    iterations = problem.search.iterations
    trial = not problem.target.oriented and (iterations > 1 or not settings.trials_count)
    if trial and settings.trials_count:
        iterations //= 2
    found: list[Fits] = []
    lowest = np.inf
    for exploration in np.linspace(*settings.exploration, iterations):
        if state.exhausted:
            break
        leaf = state.select(exploration)
        branch = tree.properties["pose"][leaf]
        poses = branch_poses[[branch]]
        if trial:
            poses = np.concatenate([poses, yawed(poses, np.pi / 4)])
        fit = problem.evaluate(np.full(len(poses), tree.model[leaf]), poses).best(1)
        if fit.losses[0] < lowest:
            refined = refine(fit)
            if refined is not fit:
                fit, branch_poses[branch] = refined, refined.poses[0]
            lowest = fit.losses[0]
        state.update(leaf, -settings.score_scale * fit.losses[0])
        found.append(fit)
    return join(*found)
