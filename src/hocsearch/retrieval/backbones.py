"""Image networks with their ImageNet weights, from timm's and torch's published files.

The layers are stated here because timm and torchvision import only beside the very build of torch
that torchvision was compiled for. They hold the weights in the order of the published layers.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from hocsearch.errors import InputError
from hocsearch.neural.checkpoints import load_strictly

ALEXNET_URL = "https://download.pytorch.org/models/alexnet-owt-7be5be79.pth"
TIMM = {  # repository and commit
    "resnet18": ("timm/resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf"),
    "vgg16": ("timm/vgg16.tv_in1k", "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"),
}
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # of ImageNet's colours
FULL_SIZE = 224  # pixels along a side, as they were trained
DENSE = 4096  # outputs of fc6 and fc7
Weights = dict[str, Tensor]


class Backbone(NamedTuple):
    convolutions: nn.Sequential  # `normalised` pictures to (B, width)
    width: int
    dense: nn.Sequential | None  # fc6 and fc7, each with its ReLU, where the network has them


def load_backbone(name: str) -> Backbone:
    """Downloads the weights on first use. No layer is left with random ones."""
    return ARCHITECTURES[name](published_weights(name))


def normalised(pixels: Tensor) -> Tensor:  # (B, S, S, 3) uint8 -> (B, 3, S, S), channels last
    mean, deviation = torch.tensor([MEAN, DEVIATION], device=pixels.device)
    return ((pixels / 255 - mean) / deviation).permute(0, 3, 1, 2)


def published_weights(name: str) -> Weights:
    """No code in the files is run."""
    try:
        if name in TIMM:
            from huggingface_hub import hf_hub_download
            from safetensors.torch import load_file

            repository, commit = TIMM[name]
            return load_file(hf_hub_download(repository, "model.safetensors", revision=commit))
        return torch.hub.load_state_dict_from_url(
            ALEXNET_URL, map_location="cpu", progress=False, check_hash=True, weights_only=True
        )
    except Exception as error:  # Downloads and damaged files raise almost anything.
        raise _refusal(name, str(error).partition("\n")[0]) from error


def _refusal(name: str, cause: str) -> InputError:
    if name in TIMM:
        command = "hf download {} --revision {}".format(*TIMM[name])
        remedy = f"run `{command}` elsewhere and copy that Hugging Face cache here."
    else:
        folder = Path(torch.hub.get_dir()) / "checkpoints"
        remedy = f"copy {ALEXNET_URL} into {folder}, or set the benchmark's backbone to resnet18."
    return InputError(f"Cannot load the weights of {name}: {cause}\nWithout a network, {remedy}")


def _load(name: str, weights: Weights, layers: dict[str, nn.Module]) -> None:
    """Fill each layer from the weights whose keys begin with its name."""
    for prefix, layer in layers.items():
        own = {
            key.removeprefix(f"{prefix}."): value.flatten(1)  # timm's fc6 and fc7 are convolutions.
            if isinstance(layer, nn.Linear) and value.ndim == 4
            else value
            for key, value in weights.items()
            if key.startswith(f"{prefix}.")
        }
        load_strictly(layer, own, lambda cause: _refusal(name, cause))


def _plain(
    name: str, weights: Weights, layers: list[nn.Module], width: int, dense: tuple[str, str]
) -> Backbone:
    """A chain of convolutions, then the two dense layers of these names."""
    features = nn.Sequential(*layers, nn.Flatten())
    fc6, fc7 = nn.Linear(width, DENSE), nn.Linear(DENSE, DENSE)
    _load(name, weights, {"features": features, dense[0]: fc6, dense[1]: fc7})
    blocks = [nn.Sequential(layer, nn.ReLU(), nn.Dropout()) for layer in (fc6, fc7)]
    return Backbone(features, width, nn.Sequential(*blocks))


def _alexnet(weights: Weights) -> Backbone:
    layers: list[nn.Module] = [
        *(nn.Conv2d(3, 64, 11, stride=4, padding=2), nn.ReLU(), nn.MaxPool2d(3, 2)),
        *(nn.Conv2d(64, 192, 5, padding=2), nn.ReLU(), nn.MaxPool2d(3, 2)),
        *(nn.Conv2d(192, 384, 3, padding=1), nn.ReLU()),
        *(nn.Conv2d(384, 256, 3, padding=1), nn.ReLU()),
        *(nn.Conv2d(256, 256, 3, padding=1), nn.ReLU(), nn.MaxPool2d(3, 2)),
    ]
    return _plain("alexnet", weights, layers, 256 * 6 * 6, ("classifier.1", "classifier.4"))


def _vgg16(weights: Weights) -> Backbone:
    layers: list[nn.Module] = []
    before = 3
    for channels, depth in ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3)):
        for _ in range(depth):
            layers += [nn.Conv2d(before, channels, 3, padding=1), nn.ReLU()]
            before = channels
        layers.append(nn.MaxPool2d(2))
    return _plain("vgg16", weights, layers, 512 * 7 * 7, ("pre_logits.fc1", "pre_logits.fc2"))


class _Residual(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        stride = after // before
        self.conv1 = nn.Conv2d(before, after, 3, stride, padding=1, bias=False)
        self.conv2 = nn.Conv2d(after, after, 3, padding=1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(after), nn.BatchNorm2d(after)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(before, after, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(after))

    def forward(self, x: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        return (change + self.downsample(x)).relu_()


def _resnet18(weights: Weights) -> Backbone:
    """It ends in a 2 x 2 map, which like AlexNet's pool5 keeps some of the picture's layout."""
    layers = {"conv1": nn.Conv2d(3, 64, 7, 2, padding=3, bias=False), "bn1": nn.BatchNorm2d(64)}
    stages = {
        f"layer{n}": nn.Sequential(_Residual(before, after), _Residual(after, after))
        for n, (before, after) in enumerate(((64, 64), (64, 128), (128, 256), (256, 512)), 1)
    }
    _load("resnet18", weights, {**layers, **stages})
    stem = [*layers.values(), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, padding=1)]
    convolutions = nn.Sequential(*stem, *stages.values(), nn.AdaptiveAvgPool2d(2), nn.Flatten())
    return Backbone(convolutions, 512 * 2 * 2, None)


ARCHITECTURES: dict[str, Callable[[Weights], Backbone]] = {
    "alexnet": _alexnet,
    "resnet18": _resnet18,
    "vgg16": _vgg16,
}
