"""Ours: geometric fit, true size, and what imitated scans teach. It needs no labelled scans.

Each model's cost is its misfit. Where the library has categories, their models' likelihoods are
pooled, and joined by two classifiers that learn from imitated scans of those models, and by the
usual sizes of their kind.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from hocsearch.objects.clouds import Shape, even_points, squared_up
from hocsearch.retrieval.gallery import Gallery
from hocsearch.retrieval.lessons import lessons_of
from hocsearch.retrieval.looks import looks_of
from hocsearch.retrieval.traits import traits_of
from hocsearch.retrieval.types import Query, Ranker, Ranking, Task
from hocsearch.search.naming import Fitter

TRAITS, LOOKS = 2.0, 0.08  # weights of the two classifiers' verdicts, against the fit's
HALF_WAY = 20.0  # nats at which a model's distance is half way to the next category's


class Verdict(NamedTuple):
    categories: np.ndarray  # (C,) log probabilities of the gallery's classes
    misfit: np.ndarray  # (M,) nats


class Retriever:
    def __init__(self, gallery: Gallery, threads: int) -> None:
        self.gallery, self.fitter = gallery, Fitter(gallery.library, gallery.categories)
        self.lessons = lessons_of(gallery, self.fitter.sizes, threads)

    def judge(self, shape: Shape, unit: float | None) -> Verdict:
        """`unit` is the metres in one of the shape's; None leaves its size out."""
        models, size = np.arange(len(self.gallery)), shape.size * unit if unit else None
        misfit = self.fitter.costs(self.fitter.fit(shape, models), unit)
        scores = self.fitter.scores(models, misfit, size)
        scores += TRAITS * self.lessons.by_traits.scores(traits_of(shape), size)
        scores += LOOKS * self.lessons.by_looks.scores(looks_of(shape))
        return Verdict(log_softmax(scores), misfit)

    def ranking(self, verdict: Verdict) -> Ranking:
        """The likeliest category's models by their misfit, then the next one's."""
        places = np.argsort(np.argsort(-verdict.categories, kind="stable"))
        within = verdict.misfit / (HALF_WAY + verdict.misfit)
        return Ranking.by(places[self.gallery.labels] + within)


def build(task: Task) -> Ranker:
    retriever = Retriever(task.gallery, task.threads)

    def rank(query: Query) -> Ranking:
        return retriever.ranking(retriever.judge(squared_up(even_points(query.mesh)), 1.0))

    return rank
