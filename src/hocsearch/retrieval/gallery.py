"""The target models: a prepared library, with the ids and labels that a benchmark gives them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hocsearch import store
from hocsearch.geometry.mesh import Mesh
from hocsearch.kernels.device import Cpu
from hocsearch.retrieval.tables import Label
from hocsearch.search.library import Library


class Gallery:
    """Models are numbered as in `pool`. CAD units are arbitrary, so every longest side is 1."""

    def __init__(
        self,
        manifest: dict[str, Any],  # of a library with its embeddings and trees
        labels: Mapping[str, Label] | None = None,  # by each model's path; else the library's own
    ) -> None:
        self.library = Library(manifest, Cpu())
        self.pool = pool = self.library.pool(None)
        rows = [
            labels[name] if labels else Label(name, category, category)
            for name, category in zip(pool.names, pool.categories, strict=True)
        ]
        self.ids = [row.id for row in rows]
        self.categories = [row.category for row in rows]
        self.classes = sorted(set(self.categories))
        self.labels = np.searchsorted(self.classes, self.categories)  # (M,) indices of `classes`
        self.sizes = pool.proportions / pool.proportions.max(axis=1, keepdims=True)  # (M, 3)
        # Of the models' shapes and order, but not their labels, for keys in the store.
        self.digest = store.key([entry["shards"] for entry in self.library.entries(None).values()])

    def __len__(self) -> int:
        return len(self.ids)

    def mesh(self, model: int) -> Mesh:  # simplified, Z up, its box centred on the origin
        vertices, faces = self.pool.mesh(model)
        return Mesh(vertices * self.sizes[model], faces)

    def samples(self, model: int) -> np.ndarray:  # (MODEL_POINTS, 3) on its surface, likewise
        return self.pool.samples(model) * self.sizes[model]
