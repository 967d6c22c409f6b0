"""A pool of models on the GPU: as many shards as fit stay there, and the rest visit."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import cuda

from hocsearch.kernels.packing import ModelArrays, concatenate


class HeldModels(NamedTuple):
    shards: Sequence[ModelArrays]  # on the host
    first_model: np.ndarray  # of each shard, then their number
    resident: ModelArrays | None  # the leading shards, joined, on the GPU
    resident_models: int


def size_of(arrays: ModelArrays) -> int:  # bytes
    return sum(array.nbytes for array in arrays)


def upload(shards: Sequence[ModelArrays], stream: Any) -> ModelArrays:
    """Like `concatenate`, into the GPU's memory and with no joined copy on the host."""
    first_vertex = np.cumsum([0, *(len(shard.vertices) for shard in shards)]).tolist()
    face_counts = np.concatenate([[0], *(np.diff(shard.face_start) for shard in shards)])

    def joined(name: str) -> Any:
        if name == "face_start":
            return cuda.to_device(np.cumsum(face_counts, dtype=np.int64), stream=stream)
        parts = [getattr(shard, name) for shard in shards]
        shape = (sum(map(len, parts)), *parts[0].shape[1:])
        whole, at = cuda.device_array(shape, parts[0].dtype), 0
        for part, first in zip(parts, first_vertex, strict=False):
            source = part + first if name == "faces" else part
            whole[at : at + len(part)].copy_to_device(source, stream=stream)
            at += len(part)
        return whole

    arrays = ModelArrays(*map(joined, ModelArrays._fields))
    stream.synchronize()
    return arrays


def visitors(
    held: HeldModels, models: np.ndarray, room: int
) -> Iterator[tuple[np.ndarray, ModelArrays]]:
    """Split models into runs of about `room` bytes. Yields their numbers, and their arrays."""
    parts: list[ModelArrays] = []
    size = 0
    shards = np.searchsorted(held.first_model, models, side="right") - 1
    for stop, (model, shard) in enumerate(zip(models, shards, strict=True), 1):
        parts.append(_one_model(held.shards[shard], model - held.first_model[shard]))
        size += size_of(parts[-1])
        if size >= room or stop == len(models):
            yield models[stop - len(parts) : stop], concatenate(parts)
            parts, size = [], 0


def _one_model(shard: ModelArrays, model: int) -> ModelArrays:
    faces = shard.faces[shard.face_start[model] : shard.face_start[model + 1]]
    return ModelArrays(
        shard.vertices[faces.min() : faces.max() + 1],
        faces - faces.min(),
        np.array([0, len(faces)]),
        *(array[model : model + 1] for array in shard[3:]),
    )
