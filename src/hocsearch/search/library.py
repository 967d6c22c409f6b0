"""A prepared library as the search sees it: pools of numbered models, each with its tree."""

import threading
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hocsearch import store
from hocsearch.errors import InputError
from hocsearch.geometry.mesh import Mesh
from hocsearch.kernels.device import Device
from hocsearch.kernels.packing import ModelArrays, unpack_points
from hocsearch.library.categories import of_kind
from hocsearch.library.shards import Shard, open_shard
from hocsearch.library.source import exists
from hocsearch.library.stored import stored_mesh
from hocsearch.search.fits import first_of_each
from hocsearch.search.poses import SIZE, resized, sizes, stepped
from hocsearch.tree.nodes import NONE, Tree, branch, flat_tree, pruned
from hocsearch.tree.storage import read_tree

SAME_SIZE = 0.002  # relative difference within which two copies of a shape are one model


@dataclass(frozen=True, eq=False)
class Pool:
    """The models among which one object is sought."""

    names: list[str]
    categories: list[str]  # of each model
    unit_from_file: np.ndarray  # (M, 4, 4)
    proportions: np.ndarray  # (M, 3) each model's own extent: in metres if `sized`
    trees: list[Tree]  # one per category; their leaves are the models that may be chosen
    embeddings: list[str]  # entries of the store that hold them, in the models' order
    shards: list[ModelArrays]
    device: Device
    models: Any  # as the device holds them
    scale: str  # free, uniform or fixed, as `library.scale` was decided
    sized: np.ndarray  # (M,) bool: it has a true size. One that has none is never fixed.
    shapes: np.ndarray  # (M,) the same number for copies of one shape, whatever their size

    def conform(self, models: np.ndarray, poses: np.ndarray) -> np.ndarray:  # (N, 4, 4)
        """The nearest poses that the library's scale allows, each standing where it stood."""
        if self.scale == "free":
            return poses
        fitted = (self.freedom(models) @ sizes(poses)[..., None])[..., 0]
        return resized(poses, np.where(self._fixed(models), self.proportions[models], fitted))

    def freedom(self, models: np.ndarray) -> np.ndarray:  # (N, 3, 3)
        """Projects a change of size onto those that a uniform or fixed scale allows."""
        own = self.proportions[models]
        along = own / np.linalg.norm(own, axis=1, keepdims=True) * ~self._fixed(models)
        return along[:, :, None] * along[:, None]

    def stepped(self, models: np.ndarray, poses: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """`poses.stepped`, less the part of each step that the library's scale forbids."""
        if self.scale != "free":
            steps = steps.copy()
            steps[:, SIZE] = (self.freedom(models) @ steps[:, SIZE, None])[..., 0]
        return self.conform(models, stepped(poses, steps))

    def misfit(self, models: np.ndarray, boxes: np.ndarray) -> np.ndarray:  # (N, B)
        """How far each model is from filling each of (B, 3) sizes, at the best scale allowed."""
        logs = np.log(boxes) - np.log(self.proportions[models, None])
        logs -= logs.mean(axis=2, keepdims=True) * ~self._fixed(models)[..., None]
        return np.abs(logs).sum(axis=2)

    def nearest_sizes(self, models: np.ndarray, poses: np.ndarray) -> np.ndarray:  # (N,) models
        """Of each model's copies in other true sizes, the one that its pose scales the least."""
        others = self.allowed
        scales = sizes(poses).max(axis=1)[:, None] / self.proportions[others].max(axis=1)
        copies = (self.shapes[models, None] == self.shapes[others]) & self.sized[others]
        nearest = np.where(copies, np.abs(np.log(scales)), np.inf).argmin(axis=1)
        return np.where(copies.any(axis=1), others[nearest], models)

    def _fixed(self, models: np.ndarray) -> np.ndarray:  # (N, 1) bool
        return self.sized[models, None] & (self.scale == "fixed")

    def without(self, names: Collection[str]) -> "Pool":
        """The same pool, from which these models are not chosen, nor more than one of any copies.

        A cluster that loses its central model takes another of its members.
        """
        usable = np.flatnonzero([name not in names for name in self.names])
        kept = np.zeros(len(self.names), dtype=bool)
        # Where sizes are true, one shape in two sizes is two models.
        size = np.where(self.sized, np.rint(np.log(self.proportions.max(axis=1)) / SAME_SIZE), 0.5)
        kept[usable[first_of_each((self.shapes + 1j * size)[usable])]] = True
        trees = [left for tree in self.trees if (left := pruned(tree, kept))]
        if not trees:
            raise InputError(f"All its models are gone from the library, such as {min(names)}.")
        return replace(self, trees=trees)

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

    def peers(self, category: str, most: int) -> np.ndarray:
        """An even spread of a category's models."""
        first, count = self.categories.index(category), self.categories.count(category)
        return np.arange(first, first + count, -(-count // most))

    def mesh(self, model: int) -> Mesh:  # simplified, in the unit box
        return stored_mesh(*self.locate(model))

    def samples(self, model: int) -> np.ndarray:  # (MODEL_POINTS, 3) in the unit box
        shard, row = self.locate(model)
        return unpack_points(shard.points[row])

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
        self.manifest, self.folder = manifest, Path(manifest["folder"])
        self.device = device
        self._categories = manifest["categories"]
        self._pools: dict[str | None, tuple[Pool, Pool]] = {}  # with and without copies
        self._lock = threading.Lock()

    @property
    def categories(self) -> list[str]:
        return list(self._categories)

    def entries(self, category: str | None) -> dict[str, Any]:
        """What the manifest says of one category, or of all: their contents and their scale.

        A kind, such as "chair", stands for its categories, such as "office chairs" and "armchairs".
        """
        names = self.categories if category is None else [category]
        if category is not None and category not in self._categories:
            names = of_kind(category, self._categories)
        return {name: self._categories[name] for name in names if self._categories[name]["models"]}

    def pool(
        self, category: str | None, only: Collection[str] | None = None, gone: Collection[str] = ()
    ) -> Pool:
        """One category, or all for None, narrowed to the models named in `only` and not `gone`."""
        with self._lock:
            if category not in self._pools:
                whole = self._open(category)
                self._pools[category] = whole, whole.without(())
        (whole, pool), gone = self._pools[category], set(gone)
        if only is None:
            return whole.without(gone) if gone else pool
        kept = [n for n, name in enumerate(pool.names) if name in only and name not in gone]
        if not kept:
            raise InputError(f"The scene's own pool has no model of the category {category!r}.")
        return replace(pool, trees=[flat_tree(kept)])

    def missing(self, names: Iterable[str]) -> list[str]:
        """Those whose files have left the library since it was prepared."""
        return [name for name in names if not exists(self.folder / name)]

    def _open(self, category: str | None) -> Pool:
        entries = self.entries(category)
        if not entries:
            raise InputError(f"Every model of the category {category!r} was rejected as broken.")
        shards, trees, categories = list[Shard](), list[Tree](), list[str]()
        metres, unsized = list[float](), set[str]()
        for name, entry in entries.items():
            shards += [open_shard(store.entry("shards", shard)) for shard in entry["shards"]]
            tree = read_tree(store.entry("trees", entry["tree"]))
            shifted = np.where(tree.model == NONE, NONE, tree.model + len(categories))
            trees.append(replace(tree, model=shifted))
            categories += [name] * entry["models"]
            scale = entry.get("scale", {})
            metres += [scale.get("metres") or np.nan] * entry["models"]
            unsized.update(scale.get("unsized", ()))
        names = [name for shard in shards for name in shard.names]
        sized = np.isfinite(metres) & np.array([name not in unsized for name in names])
        extents = np.concatenate([shard.size for shard in shards])
        extents *= np.where(sized, metres, 1.0)[:, None]
        arrays = [shard.arrays for shard in shards]
        return Pool(
            names=names,
            categories=categories,
            unit_from_file=np.concatenate([shard.unit_from_file for shard in shards]),
            proportions=extents,
            trees=trees,
            embeddings=[name for entry in entries.values() for name in entry["embeddings"]],
            shards=arrays,
            device=self.device,
            models=self.device.hold_models(arrays),
            scale=self.manifest["scale"],
            sized=sized,
            shapes=_numbered(np.concatenate([shard.shape for shard in shards])),
        )


def _numbered(digests: np.ndarray) -> np.ndarray:
    """Small numbers for the shapes' digests. Each unknown shape gets a negative one of its own."""
    return np.where(
        digests, np.unique(digests, return_inverse=True)[1], -1 - np.arange(len(digests))
    )
