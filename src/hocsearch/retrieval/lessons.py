"""What imitated scans of a gallery's models teach: its categories, and how things stand."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

from hocsearch import store
from hocsearch.geometry.transforms import UP_ROTATIONS, upright_from
from hocsearch.objects.clouds import Shape, squared_up
from hocsearch.progress import with_progress
from hocsearch.retrieval.gallery import Gallery
from hocsearch.retrieval.imitation import as_scanned
from hocsearch.retrieval.recogniser import Recogniser
from hocsearch.retrieval.traits import traits_of

SCANS, MOST_SCANS = 600, 4000  # of a large gallery, and of one with very many categories
LEAST_SCANS = 20  # of a category
TOPPLED = 250  # scans that are also shown on a side or upside down
FALLS = [upright_from(axis)[:3, :3] for axis in UP_ROTATIONS if axis != "z"]


class Lessons(NamedTuple):
    categories: Recogniser  # of the gallery's classes
    stances: Recogniser  # of the upright and the toppled


def lessons_of(gallery: Gallery, sizes: np.ndarray, threads: int) -> Lessons:
    """`sizes` are the models' (M, 3) metres. The store keeps the result."""

    def write(path: Path) -> None:
        with h5py.File(path, "w", locking=False) as file:
            for name, recogniser in _learnt(gallery, sizes, threads)._asdict().items():
                file.create_group(name).update(recogniser._asdict())

    known = gallery.digest, gallery.categories, sizes.max(axis=1).tolist()
    key = store.key(known, store.code_of("retrieval/lessons.py"))
    with h5py.File(store.fetch("retrieval", f"{key}.h5", write), "r", locking=False) as file:
        groups = (file[name] for name in Lessons._fields)
        return Lessons(*(Recogniser(**{k: v[()] for k, v in group.items()}) for group in groups))


def _learnt(gallery: Gallery, sizes: np.ndarray, threads: int) -> Lessons:
    models = _chosen(gallery.labels)
    falling = _spread(np.arange(len(models)), min(TOPPLED, len(models)))
    falls = {number: FALLS[n % len(FALLS)] for n, number in enumerate(falling)}

    def scanned(number: int) -> tuple[np.ndarray, list[np.ndarray]]:
        rng = np.random.default_rng(number)
        shapes = [shape := squared_up(as_scanned(gallery.samples(models[number]), rng))]
        if (fall := falls.get(number)) is not None:
            shapes.append(Shape(shape.points @ fall, np.abs(shape.size @ fall)))
        return shape.size, [traits_of(each) for each in shapes]

    with ThreadPoolExecutor(threads) as pool:
        work = pool.map(scanned, range(len(models)))
        shares, traits = zip(*with_progress(work, len(models), "Imitated {} scans"), strict=True)
    metres = np.array(shares) * np.linalg.norm(sizes[models], axis=1, keepdims=True)
    pairs = np.concatenate([traits[number] for number in falling])
    return Lessons(
        Recogniser.taught(np.array([each[0] for each in traits]), metres, gallery.labels[models]),
        Recogniser.taught(pairs, np.ones((len(pairs), 3)), np.arange(len(pairs)) % 2),
    )


def _chosen(labels: np.ndarray) -> np.ndarray:
    """The model of each scan. A large category has more models than scans, a small one fewer."""
    counts = np.bincount(labels)
    scans = counts.clip(max=SCANS // len(counts)).clip(LEAST_SCANS)
    scans = scans.clip(max=max(MOST_SCANS // len(counts), 1))
    return np.concatenate([_spread(np.flatnonzero(labels == n), k) for n, k in enumerate(scans)])


def _spread(items: np.ndarray, count: int) -> np.ndarray:
    return items[np.arange(count) * len(items) // count]
