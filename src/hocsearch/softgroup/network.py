"""The network. Its modules are named so that its keys are those of the authors' checkpoint."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hocsearch.softgroup.architecture import Architecture
from hocsearch.softgroup.cloud import Cloud, input_channels, voxel_inputs
from hocsearch.softgroup.sparse import Grid, Groups, Links, SparseConv

LEAST_GRID = 128  # voxels along each axis of a scene
PROPOSAL_GRID = 20


class PointOutputs(NamedTuple):
    features: Tensor  # (N, channels)
    classes: Tensor  # (N, classes) logits
    offsets: Tensor  # (N, 3) metres to the middle of the point's instance


class ProposalOutputs(NamedTuple):
    """A column for each class with instances, and a last one for the background."""

    classes: Tensor  # (P, things + 1) logits
    ious: Tensor  # (P, things + 1)
    masks: Tensor  # (points of all proposals, things + 1) logits


class Chain(nn.Sequential):
    def forward(self, features: Tensor, links: Links) -> Tensor:  # type: ignore[override]
        for layer in self:
            plain = isinstance(layer, nn.BatchNorm1d | nn.ReLU)
            features = layer(features) if plain else layer(features, links)
        return features


def activation(channels: int) -> list[nn.Module]:
    return [nn.BatchNorm1d(channels, eps=1e-4), nn.ReLU(inplace=True)]


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.i_branch = Chain(*[SparseConv(inputs, outputs, 1)] if inputs != outputs else [])
        self.conv_branch = Chain(
            *activation(inputs),
            SparseConv(inputs, outputs, 3),
            *activation(outputs),
            SparseConv(outputs, outputs, 3),
        )

    def forward(self, features: Tensor, links: Links) -> Tensor:
        return self.conv_branch(features, links) + self.i_branch(features, links)


def residuals(inputs: int, outputs: int, count: int) -> Chain:
    chain = Chain()
    for number in range(count):
        chain.add_module(f"block{number}", Residual(outputs if number else inputs, outputs))
    return chain


class UNet(nn.Module):
    def __init__(self, channels: tuple[int, ...], blocks: int) -> None:
        super().__init__()
        here, self.deepest = channels[0], len(channels) == 1
        self.blocks = residuals(here, here, blocks)
        if not self.deepest:
            self.conv = Chain(*activation(here), SparseConv(here, channels[1], 2))
            self.u = UNet(channels[1:], blocks)
            self.deconv = Chain(*activation(channels[1]), SparseConv(channels[1], here, 2))
            self.blocks_tail = residuals(2 * here, here, blocks)

    def forward(self, features: Tensor, grid: Grid) -> Tensor:
        skip = self.blocks(features, grid.neighbours)
        if self.deepest:
            return skip
        coarse, down = grid.halved
        up = self.deconv(self.u(self.conv(skip, down), coarse), down.reversed())
        return self.blocks_tail(torch.cat([skip, up], dim=1), grid.neighbours)


def head(inputs: int, between: list[nn.Module], outputs: int) -> nn.Sequential:
    first, last = nn.Linear(inputs, inputs), nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(first.weight)
    nn.init.normal_(last.weight, 0, 0.01)
    for layer in first, last:
        nn.init.zeros_(layer.bias)
    return nn.Sequential(first, *between, last)


def batched(cells: list[np.ndarray]) -> np.ndarray:  # (N, 3) each -> (sum of N, 4)
    item = np.repeat(np.arange(len(cells)), [len(each) for each in cells])
    return np.column_stack([item, np.concatenate(cells).astype(np.int64)])


class SoftGroup(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        width, columns = architecture.channels[0], len(architecture.things) + 1
        self.input_conv = Chain(SparseConv(input_channels(architecture), width, 3))
        self.unet = UNet(architecture.channels, architecture.blocks)
        self.output_layer = nn.Sequential(*activation(width))
        self.semantic_linear = head(width, activation(width), len(architecture.classes))
        self.offset_linear = head(width, activation(width), 3)
        self.tiny_unet = UNet(architecture.channels[:2], architecture.blocks)
        self.tiny_unet_outputlayer = nn.Sequential(*activation(width))
        self.cls_linear = nn.Linear(width, columns)
        self.mask_linear = head(width, [nn.ReLU()], columns)
        self.iou_score_linear = nn.Linear(width, columns)

    @property
    def device(self) -> torch.device:
        return self.cls_linear.weight.device

    def stages(self) -> tuple[nn.ModuleList, nn.ModuleList]:
        """The modules of `describe`, and those of `refine`."""
        modules = list(self.children())
        split = modules.index(self.tiny_unet)
        return nn.ModuleList(modules[:split]), nn.ModuleList(modules[split:])

    def describe(self, clouds: list[Cloud]) -> PointOutputs:
        """The backbone and the point heads, for the clouds' points one after another."""
        cells, inputs = zip(
            *(voxel_inputs(each, self.architecture) for each in clouds), strict=True
        )
        sites = batched(list(cells))
        grid = Grid(sites, np.maximum(sites[:, 1:].max(axis=0) + 1, LEAST_GRID), self.device)
        features = grid.points.reduce(self.cls_linear.weight.new_tensor(np.vstack(inputs)), "mean")
        features = self.output_layer(self.unet(self.input_conv(features, grid.neighbours), grid))
        outputs = features, self.semantic_linear(features), self.offset_linear(features)
        return PointOutputs(*map(grid.points.spread, outputs))

    def refine(
        self,
        points: np.ndarray,  # (N, 3)
        features: Tensor,  # (N, channels)
        proposals: list[np.ndarray],  # indices into the points
        rng: np.random.Generator | None = None,  # in training, to move each within its grid
    ) -> ProposalOutputs:
        cells = []
        for members in proposals:
            local = points[members] - points[members].min(axis=0)
            fit = PROPOSAL_GRID / max(local.max(), self.architecture.voxel) - 0.01
            local *= min(1 / self.architecture.voxel, fit)
            if rng:
                local += rng.random(3) * (PROPOSAL_GRID - local.max(axis=0) - 0.001).clip(0)
            cells.append(local)
        grid = Grid(batched(cells), np.full(3, PROPOSAL_GRID), self.device)
        index = torch.as_tensor(np.concatenate(proposals), device=self.device)
        voxels = grid.points.reduce(features.index_select(0, index), "mean")
        voxels = self.tiny_unet_outputlayer(self.tiny_unet(voxels, grid))
        pooled = Groups(grid.cells[:, 0], len(proposals), self.device).reduce(voxels, "mean")
        masks = grid.points.spread(self.mask_linear(voxels))
        return ProposalOutputs(self.cls_linear(pooled), self.iou_score_linear(pooled), masks)
