"""Which candidates to render next: the screen's guess, corrected through the HOC-Tree.

A leaf's loss is predicted as a linear function of its screen features, fitted to the losses seen so
far. What that leaves unexplained is backed up the tree, so a cluster that did better than expected
promotes its other members. As in the UCB of equation 4, little-visited nodes get a bonus.
"""

import numpy as np

from hocsearch.tree.nodes import Tree

FIRST_GUESS = np.array([1.0, 0.2, 0.0, 0.1, 0.15])  # per feature, in units of its mean
RIDGE = 10.0  # candidates' worth of belief in that guess
SHRINK = 5.0  # visits at which a node's own mean residual counts half
EXPLORATION = 1.0  # standard deviations


def first_guess(features: np.ndarray) -> np.ndarray:  # (..., F) -> (...), lower is better
    return _scaled(features) @ FIRST_GUESS


def _scaled(features: np.ndarray) -> np.ndarray:
    return features / np.maximum(
        features.reshape(-1, len(FIRST_GUESS)).mean(axis=0, dtype=float), 1
    )


class Guide:
    def __init__(self, tree: Tree, features: np.ndarray | None, use_tree: bool, seed: int) -> None:
        """`features` is (leaves, F), in the order of `tree.leaves`."""
        count = len(tree.leaves)
        self._nodes = len(tree.parent)
        self._paths = _paths(tree) if use_tree else np.empty((0, count), dtype=int)
        self._features = np.zeros((count, len(FIRST_GUESS)))
        if features is not None:
            self._features = _scaled(features)
        self._ties = np.random.default_rng(seed).random(count) * 1e-9
        self.losses = np.full(count, np.nan)  # The caller fills in what it learns.

    def propose(self, count: int) -> np.ndarray:
        """The most promising leaves whose loss is still unknown."""
        known = np.flatnonzero(~np.isnan(self.losses))
        promise = self._predict(known) if len(known) > 1 else self._features @ FIRST_GUESS
        promise = promise + self._ties
        promise[known] = np.inf
        count = min(count, len(promise) - len(known))
        return np.sort(np.argpartition(promise, count - 1)[:count])

    def _predict(self, known: np.ndarray) -> np.ndarray:
        # Only the order among good candidates matters, so hopeless ones are all alike.
        losses = np.minimum(self.losses[known], np.quantile(self.losses[known], 0.9))
        x, y = self._features[known] - self._features[known].mean(axis=0), losses - losses.mean()
        prior = FIRST_GUESS * y.std() / max((x @ FIRST_GUESS).std(), 1e-9)
        belief = RIDGE * (x.var(axis=0) + 1e-9)
        weights = np.linalg.solve(x.T @ x + np.diag(belief), x.T @ y + belief * prior)
        predicted, residuals = self._features @ weights, y - x @ weights
        spread, doubt = residuals.std(), np.zeros(len(predicted))
        for nodes in self._paths:
            visits = np.bincount(nodes[known], minlength=self._nodes) + SHRINK
            effect = np.bincount(nodes[known], residuals, self._nodes) / visits
            residuals = residuals - effect[nodes[known]]
            predicted += effect[nodes]
            doubt += (1 / visits)[nodes]
        return predicted - EXPLORATION * spread * np.sqrt(doubt)


def _paths(tree: Tree) -> np.ndarray:  # (levels, leaves)
    """Each leaf's ancestor at every depth below the root; a shallow leaf stands in for itself."""
    nodes, levels = tree.leaves, []
    for depth in range(tree.depth.max() - 1, 0, -1):
        nodes = np.where(tree.depth[nodes] > depth, tree.parent[nodes], nodes)
        levels.append(nodes)
    return np.array(levels[::-1])
