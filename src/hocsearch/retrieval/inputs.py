"""What a network reads of each object: computed once, kept in the store, and read by the batch."""

from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
import torch

from hocsearch import store
from hocsearch.errors import InputError
from hocsearch.neural.runtime import on_threads, torch_device
from hocsearch.progress import with_progress
from hocsearch.retrieval.types import Query, Task
from hocsearch.retrieval.views import Figure

CHUNK = 64  # objects in memory at a time


class Encoding(NamedTuple):
    key: Any  # JSON-like: all that `apply` depends on, its code included
    apply: Callable[[Figure], np.ndarray]  # of the same shape and type for every object

    def of(self, query: Query) -> np.ndarray:
        try:
            figure = Figure.of(query.mesh, query.colors, query.normals)
        except InputError as error:
            raise InputError(f"{query.id}: {error}") from error
        return self.apply(figure)


class Inputs:
    """The encodings of several objects, one in each row."""

    def __init__(
        self, task: Task, encoding: Encoding, digests: Sequence[Any], get: Callable[[int], Query]
    ) -> None:
        def write(path: Path) -> None:
            count = len(digests)
            parts = (range(count)[start : start + CHUNK] for start in range(0, count, CHUNK))
            rows = chain.from_iterable(
                on_threads(lambda n: encoding.of(get(n)), part, task.threads) for part in parts
            )
            with h5py.File(path, "w", locking=False) as file:
                for n, row in enumerate(with_progress(rows, count, "Encoded {} objects")):
                    if not n:
                        packing = "lzf" if row.dtype == np.uint8 else None  # Pictures are sparse.
                        shape, chunks = (count, *row.shape), (1, *row.shape)
                        table = file.create_dataset(
                            "rows", shape, row.dtype, chunks=chunks, compression=packing
                        )
                    table[n] = row

        identity = store.key(encoding.key, digests, store.code_of("retrieval/inputs.py"))
        path = store.fetch("retrieval", f"{identity}.h5", write)
        self._rows = h5py.File(path, "r", locking=False)["rows"]
        self._device = torch_device(task.device)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: np.ndarray) -> torch.Tensor:  # on the task's device
        return torch.from_numpy(np.stack([self._rows[row] for row in rows])).to(self._device)


def query_inputs(task: Task, encoding: Encoding, queries: Sequence[Query] | None = None) -> Inputs:
    """Of the training queries, unless others are given."""
    chosen = queries or [example.query for example in task.training]
    return Inputs(task, encoding, [query.digest for query in chosen], chosen.__getitem__)


def model_inputs(task: Task, encoding: Encoding, models: np.ndarray | None = None) -> Inputs:
    """Of the whole gallery, unless some of its models are given."""
    gallery = task.gallery
    chosen = range(len(gallery)) if models is None else models.tolist()
    digests = [gallery.digest + str(model) for model in chosen]
    return Inputs(
        task, encoding, digests, lambda n: Query(gallery.ids[chosen[n]], gallery.mesh(chosen[n]))
    )
