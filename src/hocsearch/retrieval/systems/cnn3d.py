"""3DCNN (Tang; section 5.1): AlexNet's plan on voxels whose value is the object's real size."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hocsearch import store
from hocsearch.retrieval.classifiers import Classifier, category_ranker, classifier
from hocsearch.retrieval.inputs import Encoding, query_inputs
from hocsearch.retrieval.training import Schedule, fit_classifier, trained, training_labels
from hocsearch.retrieval.types import Ranker, Task
from hocsearch.retrieval.views import Figure
from hocsearch.retrieval.voxels import surface_points, voxelise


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


def sized_voxels(figure: Figure, side: int) -> np.ndarray:  # (1, side, side, side)
    """Occupied voxels hold the edge of the grid, in metres."""
    grid, edge = voxelise(surface_points(figure, side), side)
    return grid[None] * np.float32(edge * figure.radius)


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


def _turned(grids: Tensor) -> Tensor:
    """Each by a random number of quarter turns about Z."""
    turns = torch.randint(4, (len(grids),)).tolist()
    return torch.stack([grid.rot90(n, (1, 2)) for grid, n in zip(grids, turns, strict=True)])


def build_classifier(task: Task) -> Classifier:
    sizes = SIZES[task.preset]
    key = store.code_of("retrieval/systems/cnn3d.py"), sizes.side
    encoding = Encoding(key, lambda figure: sized_voxels(figure, sizes.side))

    def teach(network: nn.Module) -> None:
        grids = query_inputs(task, encoding)
        fit_classifier(network, lambda n: _turned(grids[n]), training_labels(task), sizes.schedule)

    classes = len(task.gallery.classes)
    network = trained("cnn3d", sizes, task, lambda: make_network(sizes, classes), teach)
    return classifier(task, network, encoding)


def build(task: Task) -> Ranker:
    return category_ranker(task.gallery, build_classifier(task))
