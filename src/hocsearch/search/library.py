"""A prepared library as the search sees it: pools of numbered models, each with its tree."""

import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hocsearch import store
from hocsearch.errors import InputError
from hocsearch.kernels.device import Device
from hocsearch.kernels.packing import GRID, ModelArrays, unpack_points
from hocsearch.library.shards import open_shard
from hocsearch.search.fits import first_of_each
from hocsearch.tree.nodes import NONE, Tree, branch
from hocsearch.tree.storage import read_tree


@dataclass(frozen=True, eq=False)
class Pool:
    """The models among which one object is sought."""

    names: list[str]
    categories: list[str]  # of each model
    unit_from_file: np.ndarray  # (M, 4, 4)
    proportions: np.ndarray  # (M, 3) each model's own extent, in its file's units
    trees: list[Tree]  # one per category; their leaves are the models that may be chosen
    embeddings: list[str]  # entries of the store that hold them, in the models' order
    shards: list[ModelArrays]
    device: Device
    models: Any  # as the device holds them

    @property
    def allowed(self) -> np.ndarray:
        return np.sort(np.concatenate([tree.model[tree.leaves] for tree in self.trees]))

    def spread(self, count: int) -> np.ndarray:
        """About `count` unlike models: the central ones of the largest clusters."""
        levels = np.concatenate([tree.depth for tree in self.trees])
        models = np.concatenate([tree.model for tree in self.trees])[
            np.argsort(levels, kind="stable")
        ]
        models = models[models != NONE]
        return np.sort(models[first_of_each(models)[:count]])

    def samples(self, model: int) -> np.ndarray:  # (MODEL_POINTS, 3) in the unit box
        shard, row = self.locate(model)
        return unpack_points(shard.points[row])

    def occupancy(self, model: int) -> np.ndarray:  # (GRID, GRID, GRID) 0 or 1
        shard, row = self.locate(model)
        return np.unpackbits(shard.occupancy[row].view(np.uint8)).reshape(GRID, GRID, GRID)

    def locate(self, model: int) -> tuple[ModelArrays, int]:
        for shard in self.shards:
            if model < len(shard.points):
                return shard, model
            model -= len(shard.points)
        raise IndexError(model)

    def tree(self, poses: int) -> Tree:
        """The HOC-Tree: category nodes, then pose nodes, then clusters (the paper's Figure 3)."""
        return branch("category", [branch("pose", [tree] * poses) for tree in self.trees])


class Library:
    """Opens categories on first use. Threads may share it."""

    def __init__(self, manifest: dict[str, Any], device: Device) -> None:
        self.folder = Path(manifest["folder"])
        self.device = device
        self._categories = manifest["categories"]
        self._pools: dict[str | None, Pool] = {}
        self._lock = threading.Lock()

    @property
    def categories(self) -> list[str]:
        return list(self._categories)

    def entries(self, category: str | None) -> dict[str, Any]:
        """What the manifest says of one category, or of all: it identifies their contents."""
        names = self.categories if category is None else [category]
        return {name: self._categories[name] for name in names if self._categories[name]["models"]}

    def pool(self, category: str | None, only: Collection[str] | None = None) -> Pool:
        """One category, or all for None; `only` narrows it to the models with these names."""
        with self._lock:
            if category not in self._pools:
                self._pools[category] = self._open(category)
        pool = self._pools[category]
        if only is None:
            return pool
        kept = [index for index, name in enumerate(pool.names) if name in only]
        if not kept:
            raise InputError(f"The scene's own pool has no model of the category {category!r}.")
        return replace(pool, trees=[_flat_tree(kept)])

    def _open(self, category: str | None) -> Pool:
        entries = self.entries(category)
        if not entries:
            raise InputError(f"Every model of the category {category!r} was rejected as broken.")
        shards, trees, categories = [], [], []  # type: ignore[var-annotated]
        for name, entry in entries.items():
            shards += [open_shard(store.entry("shards", shard)) for shard in entry["shards"]]
            tree = read_tree(store.entry("trees", entry["tree"]))
            shifted = np.where(tree.model == NONE, NONE, tree.model + len(categories))
            trees.append(replace(tree, model=shifted))
            categories += [name] * entry["models"]
        return Pool(
            [name for shard in shards for name in shard.names],
            categories,
            np.concatenate([shard.unit_from_file for shard in shards]),
            np.concatenate([shard.size for shard in shards]),
            trees,
            [name for entry in entries.values() for name in entry["embeddings"]],
            [shard.arrays for shard in shards],
            self.device,
            self.device.hold_models([shard.arrays for shard in shards]),
        )


def _flat_tree(models: Sequence[int]) -> Tree:
    parent = np.array([NONE] + [0] * len(models), dtype=np.int32)
    return Tree(parent, np.array([models[0], *models], dtype=np.int32))
