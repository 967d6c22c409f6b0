"""RotationNet (Kanezaki; section 4): each view votes for a category and for where it was taken.

An object's pose is latent: training and retrieval take the best of the dodecahedron's 60 rotations.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

from hocsearch.retrieval.classifiers import category_ranker, classifier
from hocsearch.retrieval.inputs import Inputs, model_inputs, query_inputs
from hocsearch.retrieval.pictures import imaging, picture_encoding, view_layers
from hocsearch.retrieval.training import Schedule, fit, model_labels, trained, training_labels
from hocsearch.retrieval.types import Query, Ranker, Ranking, Runs, Task


class Sizes(NamedTuple):
    models: int | None  # of each category that it first learns from; None = all
    on_models: Schedule
    on_queries: Schedule


SIZES = {
    "paper": Sizes(None, Schedule(30, 16, 1e-4), Schedule(60, 16, 5e-5)),
    "small": Sizes(15, Schedule(15, 8, 3e-3), Schedule(30, 8, 3e-3)),
}
THRESHOLD = 0.1  # of the best category's score, above which Thresh adds a category
LONGEST = 1000  # models in a ranking of the run "1000"


def _dodecahedron() -> np.ndarray:  # (20, 3) unit vectors
    golden, signs = (1 + 5**0.5) / 2, np.array(list(product((1, -1), repeat=3)))
    rectangle = signs[:4] * (0, golden, 1 / golden)
    return np.vstack([signs, *(np.roll(rectangle, n, axis=1) for n in range(3))]) / 3**0.5


VERTICES = _dodecahedron()
ROTATIONS = Rotation.create_group("I").as_matrix()  # (60, 3, 3)
POSES = (VERTICES @ ROTATIONS.mT @ VERTICES.T).argmax(axis=2)  # (60, 20) each picture's viewpoint


def pose_scores(
    votes: Tensor,  # (B, pictures, viewpoints, C + 1) log P; the last is "incorrect view"
) -> Tensor:  # (B, 60, C) log likelihoods, less a constant of each object
    odds = votes[..., :-1] - votes[..., -1:]
    return odds[:, np.arange(len(VERTICES)), POSES].sum(dim=2)


def latent_loss(votes: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy with equation 1's target, in the pose that best supports the true category."""
    best = pose_scores(votes)[np.arange(len(labels)), :, labels].amax(dim=1)
    return -(votes[..., -1].sum(dim=(1, 2)) + best).mean() / len(VERTICES)


def build(task: Task) -> Runs:
    gallery, sizes, how = task.gallery, SIZES[task.preset], imaging(task, task.backbone)
    encoding = picture_encoding(task, how, VERTICES, colored=False)

    def make() -> nn.Module:
        trunk, dense, hidden = view_layers(how)
        shape = len(VERTICES), len(gallery.classes) + 1
        head = nn.Linear(hidden, shape[0] * shape[1]), nn.Unflatten(2, shape), nn.LogSoftmax(3)
        return nn.Sequential(trunk, dense, *head)

    def teach(network: nn.Module) -> None:
        def learn(inputs: Inputs, labels: Tensor, schedule: Schedule) -> None:
            fit(
                network, len(labels), lambda n: latent_loss(network(inputs[n]), labels[n]), schedule
            )

        members = (np.flatnonzero(gallery.labels == n) for n in range(len(gallery.classes)))
        models = np.concatenate([category[: sizes.models] for category in members])
        learn(model_inputs(task, encoding, models), model_labels(task)[models], sizes.on_models)
        learn(query_inputs(task, encoding), training_labels(task), sizes.on_queries)

    network = trained("rotationnet", (how, sizes), task, make, teach)
    classify = classifier(task, lambda x: pose_scores(network(x)).amax(dim=1), encoding)
    return runs(category_ranker(gallery, classify), gallery.labels)


def runs(rank: Ranker, labels: np.ndarray) -> Runs:
    """The three ways to cut a ranking of the whole gallery, whose models have these labels."""

    def single(query: Query) -> Ranking:
        models, distances = rank(query)
        kept = labels[models] == labels[models[0]]
        return Ranking(models[kept], distances[kept])

    def thresh(query: Query) -> Ranking:
        models, distances = rank(query)
        kept = distances < distances[0] - np.log(THRESHOLD)
        return Ranking(models[kept], distances[kept])

    def longest(query: Query) -> Ranking:
        return Ranking(*(column[:LONGEST] for column in rank(query)))

    return {"single": single, "thresh": thresh, "1000": longest}
