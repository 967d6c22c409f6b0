"""3DCNN (Tang; section 5.1): AlexNet's plan on voxels whose value is the object's real size."""

from typing import NamedTuple

import numpy as np
from torch import nn

from hocsearch import store
from hocsearch.retrieval.classifiers import Classifier, category_ranker, classifier
from hocsearch.retrieval.inputs import Encoding, query_inputs
from hocsearch.retrieval.training import Schedule, fit_classifier, trained, training_labels
from hocsearch.retrieval.types import Ranker, Task
from hocsearch.retrieval.voxels import randomly_turned, voxelise


class Sizes(NamedTuple):
    side: int  # voxels
    channels: tuple[int, ...]  # of the five convolutions
    dense: int
    schedule: Schedule


SIZES = {
    "paper": Sizes(64, (32, 64, 96, 96, 64), 4096, Schedule(120, 16, 1e-4)),
    "small": Sizes(16, (8, 16, 32, 32, 32), 128, Schedule(40, 16, 3e-3)),
}
POOLED = 0, 1, 4  # the convolutions after which the grid is halved


def sized_voxels(side: int) -> Encoding:
    """Occupied voxels hold the edge of the grid, in metres."""
    key = store.code_of("retrieval/systems/cnn3d.py"), side
    return Encoding(key, lambda figure: np.multiply(*voxelise(figure, side)))


def make_network(sizes: Sizes, classes: int) -> nn.Sequential:
    network, before = nn.Sequential(), 1
    for n, channels in enumerate(sizes.channels):
        network.append(nn.Conv3d(before, channels, 3, padding=1, bias=False))
        if n in POOLED:
            network.append(nn.MaxPool3d(2))
        network.extend([nn.BatchNorm3d(channels), nn.ReLU()])
        before = channels
    network.append(nn.Flatten())
    for width in (before * (sizes.side >> len(POOLED)) ** 3, sizes.dense):
        network.extend([nn.Linear(width, sizes.dense), nn.ReLU(), nn.Dropout(0.25)])
    return network.append(nn.Linear(sizes.dense, classes))


def build_classifier(task: Task) -> Classifier:
    sizes = SIZES[task.preset]
    encoding = sized_voxels(sizes.side)

    def teach(network: nn.Module) -> None:
        grids = query_inputs(task, encoding)
        labels = training_labels(task)
        fit_classifier(network, lambda rows: randomly_turned(grids[rows]), labels, sizes.schedule)

    classes = len(task.gallery.classes)
    network = trained("cnn3d", sizes, task, lambda: make_network(sizes, classes), teach)
    return classifier(task, network, encoding)


def build(task: Task) -> Ranker:
    return category_ranker(task.gallery, build_classifier(task))
