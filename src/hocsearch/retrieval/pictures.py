"""The part that the view networks share: from an object to pictures, and on to their features."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hocsearch import store
from hocsearch.neural.runtime import torch_device, torch_threads
from hocsearch.retrieval.backbones import DENSE, FULL_SIZE, load_backbone, normalised
from hocsearch.retrieval.inputs import Encoding
from hocsearch.retrieval.types import Task
from hocsearch.retrieval.views import Figure, render

SMALL_SIZE = 64  # pixels
FROZEN_LAYERS = 7  # of ResNet-18: its stem and three stages
FROZEN_WIDTH = 256 * 2 * 2
NEW_WIDTH = 256  # of each layer that is trained from scratch
NEW_DROPOUT = 0.1


class Imaging(NamedTuple):
    backbone: str
    size: int  # pixels along a side
    frozen: bool  # Its features are then stored, and a new layer over them learns in its place.


def imaging(task: Task, backbone: str) -> Imaging:
    if task.preset == "paper":
        return Imaging(backbone, FULL_SIZE, frozen=False)
    return Imaging("resnet18", SMALL_SIZE, frozen=True)


def picture_encoding(
    task: Task,
    how: Imaging,
    directions: np.ndarray,  # (V, 3)
    colored: bool,  # unless the backbone is frozen, and so cannot learn to ignore colour
    largest_only: bool = False,  # keep the one view in which the object covers most pixels
) -> Encoding:
    """(V, S, S, 3) uint8 pictures, or (V, FROZEN_WIDTH) features of a frozen backbone."""
    device = torch_device(task.device)
    features = _frozen(how.backbone, device) if how.frozen else None

    def apply(figure: Figure) -> np.ndarray:
        views = render(figure, directions, how.size)
        pixels = views.shaded(colored and not how.frozen)
        if largest_only:
            pixels = pixels[views.mask.sum(axis=(1, 2)).argmax(), None]
        return features(pixels) if features else pixels

    code = store.code_of("retrieval/pictures.py")
    return Encoding((code, how, directions.tolist(), colored, largest_only, device), apply)


@cache
def _frozen(backbone: str, device: str) -> Callable[[np.ndarray], np.ndarray]:
    early = load_backbone(backbone).convolutions[:FROZEN_LAYERS]
    layers = nn.Sequential(early, nn.AdaptiveAvgPool2d(2), nn.Flatten()).eval()
    layers.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def features(pixels: np.ndarray) -> np.ndarray:
        with torch.no_grad(), torch_threads(1):
            return layers(normalised(torch.from_numpy(pixels).to(device))).half().cpu().numpy()

    return features


class Trunk(nn.Module):
    """(B, V, ...) as `picture_encoding` gives them, to (B, V, width)."""

    def __init__(self, layers: nn.Module, width: int) -> None:
        super().__init__()
        self.layers, self.width = layers, width

    def forward(self, views: Tensor) -> Tensor:
        each = views.flatten(0, 1)
        each = normalised(each) if each.dtype == torch.uint8 else each.float()
        return self.layers(each).unflatten(0, views.shape[:2])


class Layers(NamedTuple):
    trunk: Trunk
    dense: nn.Sequential  # from the trunk's width to `hidden`; its first block is fc6
    hidden: int


def view_layers(how: Imaging) -> Layers:
    """A backbone without its classifier. One without dense layers is given a new one."""
    if how.frozen:
        layer = nn.Sequential(nn.BatchNorm1d(FROZEN_WIDTH), _new_block(FROZEN_WIDTH))
        trunk, dense = Trunk(layer, NEW_WIDTH), None
    else:
        convolutions, width, dense = load_backbone(how.backbone)
        trunk = Trunk(convolutions, width)
    if dense is None:
        return Layers(trunk, nn.Sequential(_new_block(trunk.width)), NEW_WIDTH)
    return Layers(trunk, dense, DENSE)


def _new_block(width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, NEW_WIDTH), nn.ReLU(), nn.Dropout(NEW_DROPOUT))
