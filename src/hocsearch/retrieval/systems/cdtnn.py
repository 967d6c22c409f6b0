"""The cross-domain triplet network (Tang; section 5.2): scans and models in one space.

Three streams share MVCNN's layers up to the view pooling. The scan's has an adaptation layer too.
"""

import numpy as np
import torch
from torch import Tensor, nn

from hocsearch.retrieval.inputs import model_inputs
from hocsearch.retrieval.pictures import Trunk, imaging, view_layers
from hocsearch.retrieval.systems.mvcnn import ViewPooling, training_examples, twelve_views
from hocsearch.retrieval.training import Schedule, fit, infer, trained
from hocsearch.retrieval.types import Query, Ranker, Ranking, Task

SCHEDULES = {"paper": Schedule(30, 16, 2e-5), "small": Schedule(30, 16, 2e-3)}
MARGIN = 0.2  # between squared distances of unit vectors, as in FaceNet


class Streams(nn.Module):
    def __init__(self, trunk: Trunk) -> None:
        super().__init__()
        self.shared = nn.Sequential(trunk, ViewPooling())
        self.adaptation = nn.Linear(trunk.width, trunk.width)
        nn.init.eye_(self.adaptation.weight)
        nn.init.zeros_(self.adaptation.bias)

    def forward(self, views: Tensor, scans: int) -> Tensor:  # (B, width) unit vectors
        """The first `scans` objects are scans, and the rest are models."""
        pooled = self.shared(views)
        return nn.functional.normalize(torch.cat([self.adaptation(pooled[:scans]), pooled[scans:]]))


def triplet_loss(
    anchors: Tensor,  # (B, width) unit vectors
    models: Tensor,  # (M, width) likewise; the first B are the anchors' positives
    unlike: Tensor,  # (B, M) bool: the model is of another category
) -> Tensor:
    """The mean over those of the batch's triplets that miss the margin."""
    squared = 2 - 2 * anchors @ models.T
    excess = (squared.diagonal()[:, None] - squared + MARGIN).relu() * unlike
    return excess.sum() / excess.count_nonzero().clamp(min=1)


def build(task: Task) -> Ranker:
    gallery, schedule, how = task.gallery, SCHEDULES[task.preset], imaging(task, task.backbone)
    encoding = twelve_views(task)

    def teach(network: Streams) -> None:
        (scans, labels), models = training_examples(task), model_inputs(task, encoding)
        model_labels = torch.tensor(gallery.labels)

        def loss_of(rows: np.ndarray) -> Tensor:
            alike = labels[rows, None].cpu() == model_labels
            # A random model of each anchor's category, then a random one of another.
            chosen = (torch.cat([alike, ~alike]) + torch.rand(2 * len(rows), len(gallery))).argmax(
                1
            )
            features = network(torch.cat([scans[rows], models[chosen.numpy()]]), len(rows))
            unlike = ~alike[:, chosen].to(features.device)
            return triplet_loss(features[: len(rows)], features[len(rows) :], unlike)

        fit(network, len(labels), loss_of, schedule)

    network = trained(
        "cdtnn", (how, schedule), task, lambda: Streams(view_layers(how).trunk), teach
    )
    targets = infer(task, lambda views: network(views, 0), model_inputs(task, encoding))

    def rank(query: Query) -> Ranking:
        distances = 2 - 2 * targets @ infer(task, lambda x: network(x, 1), encoding.of(query))
        order = np.argsort(distances, kind="stable")
        return Ranking(order, distances[order])

    return rank
