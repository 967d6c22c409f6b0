"""VoxNet (Truong; section 6.2): two convolutions and two dense layers on binary voxels."""

from typing import NamedTuple

from torch import Tensor, nn

from hocsearch import store
from hocsearch.retrieval.classifiers import feature_ranker
from hocsearch.retrieval.inputs import Encoding, Inputs, model_inputs, query_inputs
from hocsearch.retrieval.training import (
    Schedule,
    fit_classifier,
    model_labels,
    trained,
    training_labels,
)
from hocsearch.retrieval.types import Ranker, Task
from hocsearch.retrieval.voxels import randomly_turned, voxelise


class Sizes(NamedTuple):
    side: int  # voxels
    channels: int
    headings: int  # in each quarter turn, of an object that it learns from
    on_models: Schedule
    on_queries: Schedule


SIZES = {
    "paper": Sizes(32, 32, 32, Schedule(64, 32, 1e-3), Schedule(256, 32, 1e-3)),
    "small": Sizes(20, 16, 4, Schedule(15, 16, 3e-3), Schedule(40, 16, 2e-3)),
}
HIDDEN = 128
SLOPE = 0.1  # of the leaky ReLU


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
        return Encoding(key, lambda figure: voxelise(figure, sizes.side, headings)[0])

    def teach(network: nn.Module) -> None:
        def learn(grids: Inputs, labels: Tensor, schedule: Schedule) -> None:
            fit_classifier(network, lambda rows: randomly_turned(grids[rows]), labels, schedule)

        turned = encoding(sizes.headings)
        learn(model_inputs(task, turned), model_labels(task), sizes.on_models)
        learn(query_inputs(task, turned), training_labels(task), sizes.on_queries)

    describe, classify = trained("voxnet", sizes, task, lambda: make_network(sizes, classes), teach)
    return feature_ranker(task, describe, classify, encoding(1))
