"""Bag of words over RoPS (the paper's section 7): the most similar labelled scans name a query."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from hocsearch.errors import InputError
from hocsearch.geometry.mesh import face_areas, sample_surface
from hocsearch.retrieval.rops import rops
from hocsearch.retrieval.types import Query, Ranking, Runs, Task
from hocsearch.retrieval.views import Figure


class Run(NamedTuple):
    voters: int  # the paper's K
    categories: int  # that are returned
    sampling: float  # share of an object's points that are described
    words: int


class Sizes(NamedTuple):
    density: int  # points on a face of the unit cube
    codebook: float  # share of a run's words
    iterations: int  # of k-means


RUNS = {
    "1": Run(1, 1, 0.1, 150_000),
    "2": Run(4, 2, 0.2, 100_000),
    "3": Run(1, 1, 0.2, 150_000),
    "4": Run(7, 2, 0.2, 100_000),
}
SIZES = {"paper": Sizes(4000, 1.0, 10), "small": Sizes(2000, 0.02, 2)}
RADIUS = 0.1  # of a patch, in sides of the unit cube
POINTS = 0.1, 4.0  # the fewest and the most, in faces of that cube
WORDS_PER_FEATURE = 1e-6  # of a run's words, at most: the paper had a million features
SOFT = 3  # words among which a feature is shared
COMPONENTS, SLACK = 16, 2.0  # of the approximate search: its dimensions, and its relative error
ALPHA = 0.5  # of the asymmetric dissimilarity (Zhu et al. 2013)


def build(task: Task) -> Runs:
    if not task.training:
        raise InputError("The bag of words votes among labelled scans. Give training queries.")
    sizes, gallery = SIZES[task.preset], task.gallery
    labels = [gallery.classes.index(example.category) for example in task.training]
    corpora = {
        sampling: [_features(example.query, sizes, sampling) for example in task.training]
        for sampling in sorted({run.sampling for run in RUNS.values()})
    }
    indices = {
        (sampling, words): _index(corpora[sampling], words, sizes, task.seed)
        for sampling, words in sorted({run[2:] for run in RUNS.values()})
    }

    def rank(run: Run, query: Query) -> Ranking:
        distances = indices[run[2:]](_features(query, sizes, run.sampling))
        votes = Counter(labels[n] for n in np.argsort(distances, kind="stable")[: run.voters])
        best = votes.most_common(run.categories)  # A tie goes to the nearer scan.
        members = [np.flatnonzero(gallery.labels == label) for label, _ in best]
        shares = [1 - count / run.voters for _, count in best]
        return Ranking(np.concatenate(members), np.repeat(shares, [len(m) for m in members]))

    return {name: partial(rank, run) for name, run in RUNS.items()}


def _features(query: Query, sizes: Sizes, sampling: float) -> np.ndarray:  # (C, LENGTH)
    mesh, rng = Figure.of(query.mesh, normals=query.normals).mesh, np.random.default_rng(0)
    mesh = mesh._replace(vertices=mesh.vertices / np.ptp(mesh.vertices, axis=0).max())
    area = face_areas(mesh).sum()
    points = rng.permutation(sample_surface(mesh, int(sizes.density * area.clip(*POINTS)), rng))
    return rops(points, points[: int(sampling * len(points))], RADIUS)


def _index(
    corpus: list[np.ndarray], words: int, sizes: Sizes, seed: int
) -> Callable[[np.ndarray], np.ndarray]:
    """From an object's features to its dissimilarity from each object of the corpus."""
    features = np.vstack(corpus)
    basis = np.linalg.eigh(np.cov(features.T, dtype=np.float32))[1][:, -COMPONENTS:]
    count = max(int(words * min(sizes.codebook, WORDS_PER_FEATURE * len(features))), SOFT)
    tree = _codebook(features @ basis, count, sizes.iterations, np.random.default_rng(seed))
    nearest = [tree.query(own @ basis, SOFT, SLACK) for own in corpus]
    variance = np.mean(np.concatenate([distances[:, 0] for distances, _ in nearest]) ** 2)

    def histogram(distances: np.ndarray, found: np.ndarray) -> np.ndarray:
        weights = np.exp((distances[:, :1] ** 2 - distances**2) / (2 * variance))
        weights /= weights.sum(axis=1, keepdims=True) * len(weights)
        return np.bincount(found.ravel(), weights.ravel(), count)

    bags = sparse.vstack([sparse.csr_array(histogram(*pair)[None]) for pair in nearest])
    rarity = np.log((len(corpus) + 1) / np.maximum(np.bincount(bags.indices, minlength=count), 1))
    bags.data *= rarity[bags.indices]
    totals = bags.sum(axis=1)

    def dissimilarities(own: np.ndarray) -> np.ndarray:
        bag, common = rarity * histogram(*tree.query(own @ basis, SOFT, SLACK)), bags.copy()
        common.data = np.minimum(bags.data, bag[bags.indices])
        shared = common.sum(axis=1)
        return totals - ALPHA * totals.sum() / max(shared.sum(), 1e-12) * shared

    return dissimilarities


def _codebook(points: np.ndarray, count: int, iterations: int, rng: np.random.Generator) -> cKDTree:
    """Approximate k-means: each point goes to a word that is nearly the nearest."""
    words = points[rng.choice(len(points), count, replace=False)]
    for _ in range(iterations):
        word = cKDTree(words).query(points, 1, SLACK)[1]
        members = np.bincount(word, minlength=count)[:, None]
        sums = np.column_stack([np.bincount(word, column, count) for column in points.T])
        words = np.where(members, sums / np.maximum(members, 1), words)
    return cKDTree(words)
