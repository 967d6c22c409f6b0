"""How an object looks to a pretrained network, and how scans of a gallery's models would look."""

import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import h5py
import numpy as np
import torch
from scipy import ndimage

from hocsearch import store
from hocsearch.detect.pretrained import on_threads
from hocsearch.geometry.transforms import transform, upright_from
from hocsearch.objects.clouds import FAR, Shape, cameras, splat, squared_up
from hocsearch.progress import with_progress
from hocsearch.retrieval.backbones import load_backbone, normalised
from hocsearch.retrieval.gallery import Gallery
from hocsearch.retrieval.imitation import as_scanned
from hocsearch.retrieval.views import WHITE

PIXELS = 64
CORNERS = cameras(range(45, 360, 90), [30] * 4, PIXELS)
LAYERS = 7  # of ResNet-18: its stem and three stages. The fourth tells partial shapes apart worse.
AMBIENT, LIGHT = 0.25, (0.2, -0.3, 0.55)  # from the right, from above and from the camera
SCANS, MOST_SCANS = 200, 4  # imitated, of a category and of one model; each model has at least one
BETWEEN_REPORTS = 16  # models for each thread


def looks_of(shape: Shape) -> np.ndarray:  # (1024,)
    """Each channel's strength at four heights, averaged over views from above its box's corners."""
    depth = ndimage.minimum_filter(splat(shape.points, CORNERS, PIXELS)[0], (1, 2, 2))
    mask = depth < FAR
    total, weight = ndimage.gaussian_filter(np.array([depth * mask, mask]), (0, 0, 1, 1))
    slopes = np.gradient(total / weight.clip(1e-6) * PIXELS, axis=(2, 1))
    normals = np.stack([*slopes, np.ones_like(depth)], axis=-1)
    shade = (AMBIENT + normals @ LIGHT / np.linalg.norm(normals, axis=-1)).clip(0, 1) * mask
    pixels = torch.from_numpy(np.repeat(WHITE * shade[..., None], 3, axis=-1).astype(np.float32))
    with torch.no_grad():
        return _network()(normalised(pixels)).mean(3).sqrt().mean(0).flatten().numpy()


@cache
def _network() -> torch.nn.Module:
    layers = load_backbone("resnet18").convolutions[:LAYERS].eval()
    return layers.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def gallery_looks(gallery: Gallery, threads: int) -> tuple[np.ndarray, np.ndarray]:
    """The (S, 1024) looks of imitated scans, and the (S,) model of each, in the models' order.

    The store keeps them by shard, so that a new model costs only its own shard's.
    """
    shards = [
        (name, int(np.clip(round(SCANS / entry["models"]), 1, MOST_SCANS)))
        for entry in gallery.library.entries(None).values()
        for name in entry["shards"]
    ]
    counts = [len(arrays.points) for arrays in gallery.pool.shards]
    members = np.split(np.arange(len(gallery)), np.cumsum(counts)[:-1])
    progress = with_progress(gallery.ids, len(gallery), "Indexed {} models")
    looks = [
        imitated(gallery, name, models, ["z"] * scans, threads, progress)
        for (name, scans), models in zip(shards, members, strict=True)
    ]
    scans = np.repeat([scans for _, scans in shards], counts)
    return np.vstack(looks), np.repeat(np.arange(len(gallery)), scans)


def imitated(
    gallery: Gallery,
    name: str,  # that stands for these models in the store
    models: np.ndarray,
    ups: list[str],  # for each scan of a model, the axis that is then turned up
    threads: int,
    progress: Iterator[object],  # advanced once for each model
) -> np.ndarray:  # (len(models) * len(ups), 1024)
    def scanned(model: int) -> list[np.ndarray]:
        samples = gallery.samples(model)
        rng = np.random.default_rng(zlib.crc32(samples.tobytes()))
        scans = (transform(upright_from(up), as_scanned(samples, rng)) for up in ups)
        return [looks_of(squared_up(points)) for points in scans]

    def write(path: Path) -> None:
        _network()  # Load it before the threads would each do so.
        parts = np.array_split(models, -(-len(models) // (BETWEEN_REPORTS * threads)))
        found = (rows for part in parts for rows in on_threads(scanned, part, threads))
        looks = [rows for rows, _ in zip(found, progress, strict=False)]
        with h5py.File(path, "w", locking=False) as file:
            file["looks"] = np.vstack(looks, dtype=np.float16)

    key = store.key(name, ups, store.code_of("retrieval/looks.py"))
    with h5py.File(store.fetch("retrieval", f"{key}.h5", write), "r", locking=False) as file:
        return file["looks"][()].astype(np.float32)
