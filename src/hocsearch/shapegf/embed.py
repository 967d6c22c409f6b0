"""Embeddings of a library's models, kept in the store, and of scanned objects.

torch and Numba take seconds to import, so they are imported only once there is work for them.
"""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np

from hocsearch import store
from hocsearch.errors import InputError
from hocsearch.files import atomic, check_format
from hocsearch.progress import with_progress
from hocsearch.shapegf.clouds import ENCODER_POINTS, to_network_frame

if TYPE_CHECKING:
    from hocsearch.shapegf.networks import Encoder

SHIPPED_ENCODER = Path(__file__).with_name("encoder.pt")  # trained on generated furniture only
FORMAT = 1
DATASET = "embeddings"  # (M, Z) float32, in the shard's order


def embed_library(
    manifest: dict[str, Any],
    checkpoint: Path | None,  # None for the shipped encoder
    workers: int,
) -> dict[str, Any]:
    """Add to each category its "embeddings": the name of one store entry for each shard."""
    weights = _weights_file(checkpoint)
    recipe = store.file_digest(weights), store.code_hash("shapegf")
    categories = {
        name: {**category, "embeddings": [store.key(s, recipe) + ".h5" for s in category["shards"]]}
        for name, category in manifest["categories"].items()
    }
    missing = {
        shard: store.entry("embeddings", name)
        for category in categories.values()
        for shard, name in zip(category["shards"], category["embeddings"], strict=True)
        if not store.is_whole(store.entry("embeddings", name))
    }
    if missing:
        _embed_shards(missing, weights, workers)
    return {**manifest, "categories": categories}


def read_embeddings(names: Sequence[str]) -> np.ndarray:  # (M, Z) float32
    """Join a category's "embeddings" entries, so that row i is its model i."""
    parts = []
    for name in names:
        path = store.entry("embeddings", name)
        try:
            with h5py.File(path, "r", locking=False) as file:
                check_format(path, file.attrs.get("format", FORMAT), FORMAT)
                parts.append(file[DATASET][:])
        except (OSError, KeyError) as error:
            raise InputError(
                f"The embeddings {path} are missing or damaged. "
                "Delete the file if it is there, and prepare the library again."
            ) from error
    return np.concatenate(parts) if parts else np.empty((0, 0), np.float32)


def embed_clouds(
    clouds: Sequence[np.ndarray],  # each (N, 3), Z up, at any place and scale
    checkpoint: Path | None,  # None for the shipped encoder
) -> np.ndarray:  # (len(clouds), Z) float32
    from hocsearch.shapegf.checkpoint import load_encoder

    for index, cloud in enumerate(clouds):
        if cloud.shape[1:] != (3,) or not len(cloud) or not np.isfinite(cloud).all():
            raise InputError(f"Cannot embed cloud {index}: give at least one finite xyz point.")
    return _encode(load_encoder(_weights_file(checkpoint)), clouds)


def _weights_file(checkpoint: Path | None) -> Path:
    path = checkpoint or SHIPPED_ENCODER
    if not path.is_file():
        raise InputError(
            f"The ShapeGF checkpoint {path} is not a file. "
            "Correct the path, or leave it unset to use the shipped encoder."
        )
    return path


def _embed_shards(outputs: dict[str, Path], weights: Path, workers: int) -> None:
    from hocsearch.kernels.packing import MODEL_POINTS, unpack_points
    from hocsearch.library.shards import open_shard
    from hocsearch.neural.runtime import torch_threads
    from hocsearch.shapegf.checkpoint import load_encoder

    encoder = load_encoder(weights)

    def embed(name: str) -> None:
        shard = open_shard(store.entry("shards", name))
        even_samples = shard.arrays.points[:, :: MODEL_POINTS // ENCODER_POINTS]
        clouds = (unpack_points(p) * size for p, size in zip(even_samples, shard.size, strict=True))
        with atomic(outputs[name]) as partial, h5py.File(partial, "w", locking=False) as file:
            file.attrs["format"] = FORMAT
            file[DATASET] = _encode(encoder, clouds)

    # torch's thread count is partly global: hold it at one, or a finishing worker would restore it.
    with torch_threads(1), ThreadPoolExecutor(workers) as pool:
        list(with_progress(pool.map(embed, outputs), len(outputs), "Embedded {} shards"))


def _encode(encoder: "Encoder", clouds: Iterable[np.ndarray]) -> np.ndarray:  # (M, Z) float32
    """Encode one cloud at a time: in a batch, its rounding would depend on the batch's size."""
    import torch

    from hocsearch.neural.runtime import torch_threads

    latents = []
    with torch_threads(1), torch.inference_mode():
        for cloud in clouds:
            chosen = np.random.default_rng(0).permutation(len(cloud))[:ENCODER_POINTS]
            # Repeating points changes no maximum, and torch compiles kernels for one shape only.
            points = to_network_frame(cloud)[np.resize(chosen, ENCODER_POINTS)]
            latents.append(encoder.embed(torch.tensor(points)[None])[0].numpy())
    return np.array(latents, np.float32).reshape(len(latents), encoder.fc3.out_features)
