"""Ours: geometric fit, true size and pretrained multi-view features. It needs no labelled scans.

Each model's cost is its misfit plus how unlike the query it looks. Where the library has
categories, their models' likelihoods are pooled, and joined by a linear classifier of looks that
learns from imitated scans of those models, and by the usual sizes of their kind.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from hocsearch.neural.runtime import torch_threads
from hocsearch.objects.clouds import Shape, even_points, squared_up
from hocsearch.retrieval.discriminant import Discriminant
from hocsearch.retrieval.gallery import Gallery
from hocsearch.retrieval.looks import gallery_looks, looks_of
from hocsearch.retrieval.types import Query, Ranker, Ranking, Task
from hocsearch.search.naming import Fitter

UNLIKE = 5.0  # nats per cosine distance between looks
CLASSIFIED = 0.14  # weight of the classifier's verdict on a category, against the fit's
HALF_WAY = 20.0  # nats at which a model's distance is half way to the next category's


class Verdict(NamedTuple):
    categories: np.ndarray  # (C,) log probabilities of the gallery's classes
    misfit: np.ndarray  # (M,) nats
    unlike: np.ndarray  # (M,) nats


class Retriever:
    def __init__(self, gallery: Gallery, threads: int) -> None:
        self.gallery, self.fitter = gallery, Fitter(gallery.library, gallery.categories)
        looks, owners = gallery_looks(gallery, threads)
        self._center = looks.mean(axis=0)
        self.scans = self.centred(looks)  # (S, 1024) imitated ones
        self._models = _unit(np.add.reduceat(self.scans, np.unique(owners, return_index=True)[1]))
        self._classify = Discriminant(self.scans, gallery.labels[owners])

    def centred(self, looks: np.ndarray) -> np.ndarray:
        return _unit(looks - self._center)

    def looks(self, shape: Shape) -> np.ndarray:
        with torch_threads(1):
            return self.centred(looks_of(shape))

    def judge(self, shape: Shape, unit: float | None) -> Verdict:
        """`unit` is the metres in one of the shape's; None leaves its size out."""
        looks = self.looks(shape)
        models = np.arange(len(self.gallery))
        misfit = self.fitter.costs(self.fitter.fit(shape, models), unit)
        scores = self.fitter.scores(models, misfit, shape.size * unit if unit else None)
        scores += CLASSIFIED * self._classify(looks)
        return Verdict(log_softmax(scores), misfit, UNLIKE * (1 - self._models @ looks))

    def ranking(self, verdict: Verdict) -> Ranking:
        """The likeliest category's models by their cost, then the next one's."""
        places = np.argsort(np.argsort(-verdict.categories, kind="stable"))
        costs = verdict.misfit + verdict.unlike
        return Ranking.by(places[self.gallery.labels] + costs / (HALF_WAY + costs))


def build(task: Task) -> Ranker:
    retriever = Retriever(task.gallery, task.threads)

    def rank(query: Query) -> Ranking:
        return retriever.ranking(retriever.judge(squared_up(even_points(query.mesh)), 1.0))

    return rank


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
