"""VoxNet (Truong; section 6.2): two convolutions and two dense layers on binary voxels."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hocsearch import store
from hocsearch.geometry.transforms import yaw_rotation
from hocsearch.retrieval.classifiers import feature_ranker
from hocsearch.retrieval.inputs import Encoding, query_inputs
from hocsearch.retrieval.training import Schedule, fit_classifier, trained, training_labels
from hocsearch.retrieval.types import Ranker, Task
from hocsearch.retrieval.views import Figure
from hocsearch.retrieval.voxels import surface_points, voxelise


class Sizes(NamedTuple):
    side: int  # voxels
    channels: int
    headings: int  # in which each training query is seen
    schedule: Schedule


SIZES = {
    "paper": Sizes(32, 32, 128, Schedule(256, 32, 1e-3)),
    "small": Sizes(20, 16, 16, Schedule(60, 16, 3e-3)),
}
HIDDEN = 128
SLOPE = 0.1  # of the leaky ReLU


def turned_voxels(figure: Figure, side: int, headings: int) -> np.ndarray:  # (headings, side, ...)
    points = surface_points(figure, side)
    turns = yaw_rotation(np.arange(headings) * 2 * np.pi / headings)
    return np.stack([voxelise(points @ turn, side)[0] for turn in turns]).view(np.uint8)


class Centred(nn.Module):
    def forward(self, grids: Tensor) -> Tensor:  # from 0 and 1 to -1 and 1
        return grids * 2.0 - 1


def make_network(sizes: Sizes, classes: int) -> nn.Sequential:
    """The layers up to the features, then the classifier."""
    channels, left = sizes.channels, (sizes.side - 1) // 4
    describe = nn.Sequential(
        Centred(),
        *(nn.Conv3d(1, channels, 5, stride=2, padding=1), nn.LeakyReLU(SLOPE)),
        *(nn.Conv3d(channels, channels, 3, stride=2), nn.LeakyReLU(SLOPE)),
        *(nn.Flatten(), nn.Linear(channels * left**3, HIDDEN), nn.ReLU()),
    )
    return nn.Sequential(describe, nn.Linear(HIDDEN, classes))


def build(task: Task) -> Ranker:
    sizes, classes = SIZES[task.preset], len(task.gallery.classes)

    def encoding(headings: int) -> Encoding:
        key = store.code_of("retrieval/systems/voxnet.py"), sizes.side, headings
        return Encoding(key, lambda figure: turned_voxels(figure, sizes.side, headings))

    def teach(network: nn.Module) -> None:
        grids = query_inputs(task, encoding(sizes.headings))

        def batch_of(rows: np.ndarray) -> Tensor:
            headings = torch.randint(sizes.headings, (len(rows),))
            return grids[rows][torch.arange(len(rows)), headings, None]

        fit_classifier(network, batch_of, training_labels(task), sizes.schedule)

    describe, classify = trained("voxnet", sizes, task, lambda: make_network(sizes, classes), teach)
    return feature_ranker(task, describe, classify, encoding(1))
