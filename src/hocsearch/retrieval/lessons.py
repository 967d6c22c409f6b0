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
from hocsearch.retrieval.discriminant import Discriminant
from hocsearch.retrieval.gallery import Gallery
from hocsearch.retrieval.imitation import as_scanned
from hocsearch.retrieval.looks import looks_of
from hocsearch.retrieval.recogniser import Recogniser
from hocsearch.retrieval.traits import traits_of

SCANS, MOST_SCANS = 600, 4000  # of a large gallery, and of one with very many categories
LEAST_SCANS = 20  # of a category
TOPPLED = 250  # scans that are also shown on a side or upside down
FALLS = [upright_from(axis)[:3, :3] for axis in UP_ROTATIONS if axis != "z"]


class Lessons(NamedTuple):
    by_traits: Recogniser  # of the gallery's classes
    by_looks: Discriminant  # likewise
    stances: Recogniser  # of the upright and the toppled


def lessons_of(gallery: Gallery, sizes: np.ndarray, threads: int) -> Lessons:
    """`sizes` are the models' (M, 3) metres. The store keeps the result."""

    def write(path: Path) -> None:
        with h5py.File(path, "w", locking=False) as file:
            for name, classifier in _learnt(gallery, sizes, threads)._asdict().items():
                file.create_group(name).update(classifier._asdict())

    known = gallery.digest, gallery.categories, sizes.max(axis=1).tolist()
    key = store.key(known, store.code_of("retrieval/lessons.py"))
    with h5py.File(store.fetch("retrieval", f"{key}.h5", write), "r", locking=False) as file:
        read = {name: {k: v[()] for k, v in group.items()} for name, group in file.items()}
    return Lessons(*(kind(**read[name]) for name, kind in Lessons.__annotations__.items()))


def _learnt(gallery: Gallery, sizes: np.ndarray, threads: int) -> Lessons:
    models = _chosen(gallery.labels)
    falling = _spread(np.arange(len(models)), min(TOPPLED, len(models)))
    falls = {number: FALLS[n % len(FALLS)] for n, number in enumerate(falling)}

    def scanned(number: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray | None]:
        rng = np.random.default_rng(number)
        points, size = shape = squared_up(as_scanned(gallery.samples(models[number]), rng))
        fall = falls.get(number)
        toppled = None if fall is None else traits_of(Shape(points @ fall, np.abs(size @ fall)))
        metres = size * np.linalg.norm(sizes[models[number]])
        return metres, traits_of(shape), looks_of(shape), toppled

    with ThreadPoolExecutor(threads) as pool:
        work = pool.map(scanned, range(len(models)))
        scans = with_progress(work, len(models), "Imitated {} scans")
        metres, traits, looks, toppled = zip(*scans, strict=True)
    pairs = np.array([each[number] for number in falls for each in (traits, toppled)])
    return Lessons(
        Recogniser.taught(np.array(traits), np.array(metres), gallery.labels[models]),
        Discriminant.taught(np.array(looks), gallery.labels[models]),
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
