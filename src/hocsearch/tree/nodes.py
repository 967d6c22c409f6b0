"""Trees as plain arrays, and the property nodes that join them (paper, section 4.1)."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

NONE = -1  # no parent, no model, or a property that is not chosen yet


@dataclass(frozen=True, eq=False)
class Tree:
    """Node 0 is the root and is never a leaf. Every parent is numbered before its children."""

    parent: np.ndarray  # (n,) int32
    # (n,) int32: a leaf's model, or a cluster's member nearest its centroid. NONE for a property
    # node and above one. Models are numbered within their category.
    model: np.ndarray
    # Each (n,) int32: the value that a node has or inherits; NONE above the level that chooses it.
    properties: dict[str, np.ndarray] = field(default_factory=dict)

    def children(self, node: int) -> np.ndarray:  # int32, ascending; empty for a leaf
        return self._by_parent[self._first_child[node] : self._first_child[node + 1]]

    @cached_property
    def leaves(self) -> np.ndarray:  # int32, ascending
        return np.flatnonzero(np.diff(self._first_child) == 0).astype(np.int32)

    @cached_property
    def depth(self) -> np.ndarray:  # (n,) int32; 0 at the root
        depth = (self.parent != NONE).astype(np.int32)  # steps from each node up to its `ancestor`
        ancestor = np.maximum(self.parent, 0)
        while ancestor.any():
            depth, ancestor = depth + depth[ancestor], ancestor[ancestor]
        return depth

    @cached_property
    def _by_parent(self) -> np.ndarray:  # (n - 1,) every node but the root, siblings side by side
        return np.argsort(self.parent, kind="stable")[1:].astype(np.int32)

    @cached_property
    def _first_child(self) -> np.ndarray:  # (n + 1,) where a node's children start in `_by_parent`
        return np.cumsum(np.bincount(self.parent[1:] + 1, minlength=len(self.parent) + 1))


def branch(name: str, subtrees: Sequence[Tree]) -> Tree:
    """Join trees under a new root that chooses the property `name`.

    The root of subtree i becomes the i-th child, a property node with value i. The paper's
    Figure 3 is `branch("category", [branch("pose", [tree] * 4) for tree in trees])`.
    """
    inner = dict.fromkeys(other for tree in subtrees for other in tree.properties)
    if not subtrees or name in inner:
        raise ValueError(f"Branching on {name!r} needs subtrees that do not choose it themselves.")
    sizes = [len(tree.parent) for tree in subtrees]
    roots = np.cumsum([1, *sizes[:-1]], dtype=np.int32)

    def join(columns: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate([[NONE], *columns], dtype=np.int32)

    parent = join([tree.parent + root for tree, root in zip(subtrees, roots, strict=True)])
    model = join([tree.model for tree in subtrees])
    parent[roots], model[roots] = 0, NONE
    properties = {name: join([np.full(size, value) for value, size in enumerate(sizes)])}
    for other in inner:
        properties[other] = join(
            [tree.properties.get(other, np.full_like(tree.parent, NONE)) for tree in subtrees]
        )
    return Tree(parent, model, properties)


def pruned(tree: Tree, kept: np.ndarray) -> Tree | None:
    """The tree of the models that are `kept`, if it has any."""
    nodes = tree.leaves[kept[tree.model[tree.leaves]]]
    if len(nodes) in (0, len(tree.leaves)):
        return tree if len(nodes) else None
    member = np.full_like(tree.model, NONE)
    member[nodes] = tree.model[nodes]
    while len(nodes := nodes[nodes > 0]):
        member[tree.parent[nodes]] = member[nodes]
        nodes = np.unique(tree.parent[nodes])
    alive = member != NONE
    parent = np.where(tree.parent == NONE, NONE, (np.cumsum(alive) - 1)[tree.parent])
    model = np.where(kept[tree.model], tree.model, member)
    return Tree(parent[alive].astype(np.int32), model[alive])


def flat_tree(models: Sequence[int]) -> Tree:
    parent = np.array([NONE] + [0] * len(models), dtype=np.int32)
    return Tree(parent, np.array([models[0], *models], dtype=np.int32))
