"""Hierarchical clustering of a library's embeddings (paper, section 4.1)."""

from collections import deque
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hocsearch import store
from hocsearch.shapegf.embed import read_embeddings
from hocsearch.tree.kmeans import kmeans
from hocsearch.tree.nodes import NONE, Tree
from hocsearch.tree.storage import write_tree

SPARE_LEVELS = 2  # No tree is deeper than twice a balanced one, plus these.


def build_trees(manifest: dict[str, Any], k: int, seed: int) -> dict[str, Any]:
    """Add to each category that has models the name of its "tree" in the store."""

    def build(embeddings: list[str], path: Path) -> None:
        write_tree(path, cluster(read_embeddings(embeddings), k, seed))

    categories = dict(manifest["categories"])
    for name, category in manifest["categories"].items():
        if category["models"]:
            entry = store.key(category["embeddings"], k, seed, store.code_hash("tree")) + ".pkl"
            store.fetch("trees", entry, partial(build, category["embeddings"]))
            categories[name] = {**category, "tree": entry}
    return {**manifest, "categories": categories}


def cluster(embeddings: np.ndarray, k: int, seed: int) -> Tree:  # (M, Z), M >= 1, k >= 2
    """Split by k-means again and again, until each model has a leaf. Nodes are in level order.

    Where k-means cannot tell models apart, or sheds so few at a time that the tree would grow
    deep, the cluster is cut into equal parts instead.
    """
    rng = np.random.default_rng(seed)
    max_depth = 2 * _balanced_depth(len(embeddings), k) + SPARE_LEVELS
    parents: list[int] = []
    models: list[int] = []
    pending = deque([(NONE, 0, np.arange(len(embeddings)))])
    while pending:
        parent, depth, members = pending.popleft()
        node = len(parents)
        parents.append(parent)
        if len(members) == 1 and parent != NONE:
            models.append(members[0])
            continue
        offsets = embeddings[members] - embeddings[members].mean(axis=0, dtype=np.float64)
        models.append(members[(offsets**2).sum(axis=1).argmin()])
        if len(members) <= k:
            labels = np.arange(len(members))
        else:
            labels = kmeans(offsets, k, rng)
            if np.ptp(labels) == 0 or depth + _balanced_depth(len(members), k) >= max_depth:
                labels = _equal_parts(offsets, k)
        pending.extend((node, depth + 1, members[labels == label]) for label in np.unique(labels))
    return Tree(np.array(parents, np.int32), np.array(models, np.int32))


def _balanced_depth(count: int, k: int) -> int:
    return 0 if count <= 1 else 1 + _balanced_depth(-(-count // k), k)


def _equal_parts(points: np.ndarray, k: int) -> np.ndarray:  # (N, Z) -> (N,) labels
    """Cut across the coordinate that varies most."""
    order = points[:, points.var(axis=0).argmax()].argsort(kind="stable")
    return order.argsort() * k // len(points)
