"""Sparse convolution as gather, multiply and sum, in torch operations that any device has.

Which site feeds which is worked out in NumPy. Sums go through `embedding_bag`, which unlike a
scatter adds in a fixed order on a GPU too.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

# A site's key packs (batch item, x, y, z) into 16 bits each, so neighbours are a fixed step apart.
STRIDES = np.array([1 << 48, 1 << 32, 1 << 16, 1])
STEPS = np.array(list(product((-1, 0, 1), repeat=3))) @ STRIDES[1:]


class Groups:
    """Rows that each belong to one of `count` groups."""

    def __init__(self, group: np.ndarray, count: int, device: torch.device) -> None:
        self.count, self._group = count, group
        self.index = torch.as_tensor(group, device=device)

    @cached_property
    def _bags(self) -> tuple[Tensor, Tensor]:
        rows = np.arange(len(self._group))
        table = csr_array((np.ones(len(rows), bool), (self._group, rows)), (self.count, len(rows)))
        device = self.index.device
        return torch.tensor(table.indices, device=device), torch.tensor(table.indptr, device=device)

    def reduce(self, rows: Tensor, mode: str) -> Tensor:  # (rows, C) -> (count, C)
        """The "sum" or the "mean" of each group; zero for an empty one."""
        order, starts = self._bags
        return embedding_bag(order, rows, starts, mode=mode, include_last_offset=True)

    def spread(self, values: Tensor) -> Tensor:  # (count, C) -> (rows, C)
        return values.index_select(0, self.index)


@dataclass(frozen=True)
class Links:
    """The (source site, target site) pairs of a convolution, sorted by kernel offset."""

    source: Groups
    target: Groups
    spans: list[slice]  # of the pairs of each offset

    def reversed(self) -> "Links":
        return Links(self.target, self.source, self.spans)


def _spans(counts: Any) -> list[slice]:
    return [slice(*ends) for ends in pairwise([0, *np.cumsum(counts).tolist()])]


class Grid:
    """The active sites of a batch of voxel grids, and the voxel that each given point is in."""

    def __init__(
        self,
        cells: np.ndarray,  # (N, 4) int64 batch item, x, y, z of each point, from 0 to 65,534
        shape: np.ndarray,  # (3,)
        device: torch.device,
    ) -> None:
        self._keys, first, site = np.unique(cells @ STRIDES, return_index=True, return_inverse=True)
        self.cells, self.shape, self.device = cells[first], shape, device
        self.points = Groups(site, len(first), device)

    def _groups(self, sites: np.ndarray) -> Groups:
        return Groups(sites, len(self.cells), self.device)

    @cached_property
    def neighbours(self) -> Links:
        """For a submanifold 3x3x3 convolution."""
        sources, targets, every = [], [], np.arange(len(self._keys))
        for step in STEPS[: len(STEPS) // 2]:
            found = np.searchsorted(self._keys, self._keys + step)
            targets.append(np.flatnonzero(self._keys[found] == self._keys + step))
            sources.append(found[targets[-1]])
        # The second half of the offsets mirrors the first.
        sources, targets = [*sources, every, *targets[::-1]], [*targets, every, *sources[::-1]]
        spans = _spans([len(each) for each in sources])
        return Links(
            self._groups(np.concatenate(sources)), self._groups(np.concatenate(targets)), spans
        )

    @cached_property
    def halved(self) -> tuple["Grid", Links]:
        """For a 2x2x2 convolution of stride 2. As in spconv, an odd axis loses its last slice."""
        offset = self.cells[:, 1:] % 2 @ (4, 2, 1)
        fine = np.argsort(offset, kind="stable")
        fine = fine[(self.cells[fine, 1:] // 2 < self.shape // 2).all(axis=1)]
        coarse = Grid(self.cells[fine] // (1, 2, 2, 2), self.shape // 2, self.device)
        spans = _spans(np.bincount(offset[fine], minlength=8))
        return coarse, Links(self._groups(fine), coarse.points, spans)


def _convolve(features: Tensor, kernel: Tensor, links: Links) -> Tensor:
    products = features.new_empty(len(links.source.index), kernel.shape[2])
    for matrix, span in zip(kernel, links.spans, strict=True):
        torch.mm(features.index_select(0, links.source.index[span]), matrix, out=products[span])
    return links.target.reduce(products, "sum")


class _Convolution(torch.autograd.Function):
    """Gathers again on the way back, where autograd would keep every gathered row."""

    @staticmethod
    def forward(context: Any, features: Tensor, kernel: Tensor, links: Links) -> Tensor:
        context.save_for_backward(features, kernel)
        context.links = links
        return _convolve(features, kernel, links)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        (features, kernel), links = context.saved_tensors, context.links
        gradient, of_kernel = gradient.contiguous(), torch.empty_like(kernel)
        products = features.new_empty(len(links.source.index), features.shape[1])
        for offset, span in enumerate(links.spans):
            rows = gradient.index_select(0, links.target.index[span])
            inputs = features.index_select(0, links.source.index[span])
            torch.mm(inputs.T, rows, out=of_kernel[offset])
            torch.mm(rows, kernel[offset].T, out=products[span])
        return links.source.reduce(products, "sum"), of_kernel, None


class SparseConv(nn.Module):
    """Without a bias. Its weight is (out, kx, ky, kz, in), as in spconv 2.2 and later."""

    def __init__(self, inputs: int, outputs: int, size: int) -> None:
        super().__init__()
        bound = (inputs * size**3) ** -0.5
        self.weight = nn.Parameter(
            torch.empty(outputs, size, size, size, inputs).uniform_(-bound, bound)
        )

    def forward(self, features: Tensor, links: Links) -> Tensor:  # (sources, in) -> (targets, out)
        kernel = self.weight.flatten(1, 3).permute(1, 2, 0).contiguous()
        if len(kernel) == 1:
            return features @ kernel[0]
        return _Convolution.apply(features, kernel, links)
