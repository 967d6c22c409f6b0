"""The authors' network in spconv's modules, written from its description in the paper and docs."""

from collections import OrderedDict

import spconv.pytorch as spconv
import torch
from torch import nn


def activation(channels):
    return nn.BatchNorm1d(channels, eps=1e-4), nn.ReLU()


def submanifold(inputs, outputs, level):
    return spconv.SubMConv3d(inputs, outputs, 3, padding=1, bias=False, indice_key=f"subm{level}")


class Pointwise(spconv.SparseConv3d):
    """spconv's own 1x1x1 layer reads its weight in another order than SoftGroup does."""

    def forward(self, x):
        return x.replace_feature(x.features @ self.weight.view(self.out_channels, -1).T)


class Residual(spconv.SparseModule):
    def __init__(self, inputs, outputs, level):
        super().__init__()
        same = inputs == outputs
        self.i_branch = spconv.SparseSequential(
            nn.Identity() if same else Pointwise(inputs, outputs, 1, bias=False)
        )
        self.conv_branch = spconv.SparseSequential(
            *activation(inputs),
            submanifold(inputs, outputs, level),
            *activation(outputs),
            submanifold(outputs, outputs, level),
        )

    def forward(self, x):
        identity = self.i_branch(x.replace_feature(x.features)).features
        x = self.conv_branch(x)
        return x.replace_feature(x.features + identity)


def pair(inputs, outputs, level):
    blocks = {
        "block0": Residual(inputs, outputs, level),
        "block1": Residual(outputs, outputs, level),
    }
    return spconv.SparseSequential(OrderedDict(blocks))


class UNet(nn.Module):
    def __init__(self, channels, level):
        super().__init__()
        here, *deeper = channels
        self.blocks = pair(here, here, level)
        if deeper:
            shared = {"kernel_size": 2, "bias": False, "indice_key": f"down{level}"}
            down = spconv.SparseConv3d(here, deeper[0], stride=2, **shared)
            up = spconv.SparseInverseConv3d(deeper[0], here, **shared)
            self.conv = spconv.SparseSequential(*activation(here), down)
            self.u = UNet(deeper, level + 1)
            self.deconv = spconv.SparseSequential(*activation(deeper[0]), up)
            self.blocks_tail = pair(2 * here, here, level)

    def forward(self, x):
        x = self.blocks(x)
        if not hasattr(self, "u"):
            return x
        skip = x.features
        x = self.deconv(self.u(self.conv(x)))
        return self.blocks_tail(x.replace_feature(torch.cat([skip, x.features], dim=1)))


def means(rows, group):
    totals = torch.zeros(int(group.max()) + 1, rows.shape[1]).index_add(0, group, rows)
    return totals / torch.bincount(group)[:, None]


def voxelised(cells, features, shape):
    sites, site = torch.unique(cells, dim=0, return_inverse=True)
    items = int(sites[:, 0].max()) + 1
    return spconv.SparseConvTensor(means(features, site), sites.int(), shape, items), site


class SoftGroup(nn.Module):
    def __init__(self):
        super().__init__()
        self.input_conv = spconv.SparseSequential(submanifold(6, 32, 1))
        self.unet = UNet([32, 64, 96, 128, 160, 192, 224], 1)
        self.output_layer = spconv.SparseSequential(*activation(32))
        self.semantic_linear = nn.Sequential(nn.Linear(32, 32), *activation(32), nn.Linear(32, 20))
        self.offset_linear = nn.Sequential(nn.Linear(32, 32), *activation(32), nn.Linear(32, 3))
        self.tiny_unet = UNet([32, 64], 11)
        self.tiny_unet_outputlayer = spconv.SparseSequential(*activation(32))
        self.cls_linear = nn.Linear(32, 19)
        self.mask_linear = nn.Sequential(nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 19))
        self.iou_score_linear = nn.Linear(32, 19)

    def describe(self, points, colors):
        cells = (50 * points.double() - (50 * points.double()).amin(dim=0)).long()
        shape = (cells.amax(dim=0) + 1).clamp(min=128).tolist()
        inputs = torch.cat([colors, points - points.mean(dim=0)], dim=1)
        x, site = voxelised(nn.functional.pad(cells, (1, 0)), inputs, shape)
        features = self.output_layer(self.unet(self.input_conv(x))).features[site]
        return features, self.semantic_linear(features), self.offset_linear(features)

    def refine(self, points, features, proposals):
        cells = []
        for item, members in enumerate(proposals):
            local = points[members] - points[members].amin(dim=0)
            scale = min(50, 20 / local.max() - 0.01)
            cells.append(nn.functional.pad((scale * local).long(), (1, 0), value=item))
        x, site = voxelised(torch.cat(cells), torch.cat([features[m] for m in proposals]), [20] * 3)
        x = self.tiny_unet_outputlayer(self.tiny_unet(x))
        pooled = means(x.features, x.indices[:, 0].long())
        masks = self.mask_linear(x.features)[site]
        return self.cls_linear(pooled), self.iou_score_linear(pooled), masks
