"""Muon (Jordan et al. 2024): momentum, with each weight's update made orthogonal.

torch.optim.Muon takes only matrices, and works in bfloat16, which most CPUs emulate.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.9
WEIGHT_DECAY = 0.1
ADAM_RMS = 0.2  # the usual size of Adam's update, so that one learning rate suits both
SOFTENING = 1e-4  # share of the largest squared singular value that is added to each


class Muon(torch.optim.Optimizer):
    def __init__(self, weights: Iterable[Tensor], lr: float) -> None:
        super().__init__(weights, {"lr": lr})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            if weight.grad is not None:
                velocity = self.state[weight].setdefault("velocity", torch.zeros_like(weight))
                velocity.mul_(MOMENTUM).add_(weight.grad)
                update = weight.grad.add(velocity, alpha=MOMENTUM).flatten(1)
                values, vectors = torch.linalg.eigh(update @ update.T)
                scales = (values + SOFTENING * values[-1] + 1e-20).rsqrt()
                update = ((vectors * scales) @ vectors.T @ update).view_as(weight)
                size = group["lr"] * ADAM_RMS * weight[0].numel() ** 0.5
                weight.mul_(1 - group["lr"] * WEIGHT_DECAY).sub_(update, alpha=size)
