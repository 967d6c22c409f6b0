"""How an object looks to a pretrained network, and how scans of a gallery's models would look."""

import zlib
from functools import cache, partial
from pathlib import Path

import h5py
import numpy as np
import torch
from scipy import ndimage

from hocsearch import store
from hocsearch.detect.pretrained import on_threads
from hocsearch.geometry.transforms import yaw_rotation
from hocsearch.progress import with_progress
from hocsearch.retrieval.backbones import load_backbone, normalised
from hocsearch.retrieval.clouds import FAR, Shape, cameras, splat, squared_up
from hocsearch.retrieval.gallery import Gallery
from hocsearch.retrieval.imitation import as_scanned
from hocsearch.retrieval.views import WHITE, ring

PIXELS = 64
CORNERS = cameras(ring(4, 30) @ yaw_rotation(np.pi / 4), PIXELS)
LAYERS = 7  # of ResNet-18: its stem and three stages. The fourth tells partial shapes apart worse.
AMBIENT, LIGHT = 0.25, (0.2, -0.3, 0.55)  # from the right, from above and from the camera
SCANS, MOST_SCANS = 200, 4  # imitated, of a category and of one model; each model has at least one


def looks_of(shape: Shape) -> np.ndarray:  # (4, 1024) from above each corner of its box
    """Each channel's strength at each of four heights in the picture."""
    depth = ndimage.minimum_filter(splat(shape.points, CORNERS, PIXELS)[0], (1, 2, 2))
    mask = depth < FAR
    total, weight = ndimage.gaussian_filter(np.array([depth * mask, mask]), (0, 0, 1, 1))
    slopes = np.gradient(total / weight.clip(1e-6) * PIXELS, axis=(2, 1))
    normals = np.stack([*slopes, np.ones_like(depth)], axis=-1)
    shade = (AMBIENT + normals @ LIGHT / np.linalg.norm(normals, axis=-1)).clip(0, 1) * mask
    pixels = torch.from_numpy(np.repeat(WHITE * shade[..., None], 3, axis=-1).astype(np.float32))
    with torch.no_grad():
        return _network()(normalised(pixels)).mean(3).sqrt().flatten(1).numpy()


@cache
def _network() -> torch.nn.Module:
    layers = load_backbone("resnet18").convolutions[:LAYERS].eval()
    return layers.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def gallery_looks(gallery: Gallery, threads: int) -> tuple[np.ndarray, np.ndarray]:
    """The (S, 1024) mean looks of imitated scans, and the (S,) model of each, in their order.

    The store keeps them by shard, so that a new model costs only its own shard's.
    """
    entries = gallery.library.entries(None).values()
    shards = [
        (name, int(np.clip(round(SCANS / entry["models"]), 1, MOST_SCANS)))
        for entry in entries
        for name in entry["shards"]
    ]
    counts = [len(arrays.points) for arrays in gallery.pool.shards]
    members = np.split(np.arange(len(gallery)), np.cumsum(counts)[:-1])
    progress = with_progress(gallery.ids, len(gallery), "Indexed {} models")

    def scanned(scans: int, model: int) -> list[np.ndarray]:
        samples = gallery.samples(model)
        rng = np.random.default_rng(zlib.crc32(samples.tobytes()))
        return [looks_of(squared_up(as_scanned(samples, rng))).mean(axis=0) for _ in range(scans)]

    def write(models: np.ndarray, scans: int, path: Path) -> None:
        _network()  # Load it before the threads would each do so.
        rows = []
        for part in np.split(models, range(8 * threads, len(models), 8 * threads)):
            found = on_threads(partial(scanned, scans), part, threads)
            rows += [row for row, _ in zip(found, progress, strict=False)]
        with h5py.File(path, "w", locking=False) as file:
            file["looks"] = np.vstack(rows, dtype=np.float16)

    looks, owners = [], []
    for (name, scans), models in zip(shards, members, strict=True):
        key = store.key(name, scans, store.code_of("retrieval/looks.py"))
        path = store.fetch("retrieval", f"{key}.h5", partial(write, models, scans))
        with h5py.File(path, "r", locking=False) as file:
            looks.append(file["looks"][()])
        owners.append(np.repeat(models, scans))
    return np.vstack(looks, dtype=np.float32), np.concatenate(owners)
