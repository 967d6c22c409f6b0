"""Turning a classifier's answer into a ranking of the gallery."""

from collections.abc import Callable

import numpy as np
from torch import Tensor, nn

from hocsearch.retrieval.gallery import Gallery
from hocsearch.retrieval.inputs import Encoding, model_inputs
from hocsearch.retrieval.training import infer
from hocsearch.retrieval.types import Query, Ranker, Ranking, Task

Classifier = Callable[[Query], np.ndarray]  # (C,) log probabilities of the gallery's classes


def classifier(task: Task, network: Callable[[Tensor], Tensor], encoding: Encoding) -> Classifier:
    return lambda query: infer(task, lambda x: network(x).log_softmax(1), encoding.of(query))


def by_category(gallery: Gallery, log_probabilities: np.ndarray) -> Ranking:
    """Every model of the likeliest category, then of the next. The distance is -log p."""
    distances = -log_probabilities[gallery.labels]
    order = np.lexsort((gallery.labels, distances))
    return Ranking(order, distances[order])


def category_ranker(gallery: Gallery, classify: Classifier) -> Ranker:
    return lambda query: by_category(gallery, classify(query))


def feature_ranker(
    task: Task,
    describe: nn.Module,  # from encodings to features
    classify: nn.Module,  # from features to the classes' scores
    encoding: Encoding,
) -> Ranker:
    """The predicted category's models alone, by their features' distance (section 6)."""
    models = infer(task, describe, model_inputs(task, encoding))

    def rank(query: Query) -> Ranking:
        feature = infer(task, describe, encoding.of(query))
        members = np.flatnonzero(task.gallery.labels == infer(task, classify, feature).argmax())
        distances = np.linalg.norm(models[members] - feature, axis=1)
        order = np.argsort(distances, kind="stable")
        return Ranking(members[order], distances[order])

    return rank
