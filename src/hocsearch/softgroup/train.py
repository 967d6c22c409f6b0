"""Training SoftGroup: the backbone and point heads first, then the refinement on top of them."""

import sys
import time
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import nn

from hocsearch import store
from hocsearch.errors import InputError
from hocsearch.neural.checkpoints import read_checkpoint, save_checkpoint
from hocsearch.neural.runtime import torch_device, torch_threads
from hocsearch.scan.storage import load_scan
from hocsearch.softgroup.architecture import Architecture
from hocsearch.softgroup.checkpoint import save_network
from hocsearch.softgroup.examples import Example, example_of, varied
from hocsearch.softgroup.losses import point_losses, proposal_losses
from hocsearch.softgroup.muon import Muon
from hocsearch.softgroup.network import SoftGroup

WARM_STEPS = 30  # in which a stage's learning rate rises
SCHEDULE_STEPS, SCHEDULE_RATES = (0.5, 1), (1, 0.01)  # shares of a stage, and of its learning rate
NORM_MOMENTUM = 0.02  # Batches are small, so the running statistics average over many.
SAVE_SECONDS = 60
PROGRESS_STEPS = 100


def train(
    scans: list[Path],  # stored scans with labelled instances
    out: Path,
    *,
    architecture: Architecture,
    label_table: Path | None,  # ScanNet's, to train on exactly its classes
    backbone_steps: int,
    refinement_steps: int,
    batch: int,  # scans in a step
    points: int,  # of each scan in a step; larger scans are cropped
    learning_rate: float,
    seed: int,
    device: str,  # cpu, cuda or auto
    threads: int,  # CPU threads; their number changes the rounding, and so the weights
) -> None:
    """Train from scratch, or go on from where the same call was killed, to the same weights."""
    device = torch_device(device)
    examples = read_examples(scans, architecture, label_table)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network = SoftGroup(architecture).to(device)
    for module in network.modules():
        if isinstance(module, nn.BatchNorm1d):
            module.momentum = NORM_MOMENTUM
    kernels = [each for each in network.parameters() if each.ndim > 2]
    others = [each for each in network.parameters() if each.ndim <= 2]
    optimisers = Muon(kernels, learning_rate), torch.optim.Adam(others, learning_rate, fused=True)

    settings = backbone_steps, refinement_steps, batch, points, learning_rate, seed
    contents = [store.file_digest(path) for path in (*scans, label_table) if path]
    identity = store.key(asdict(architecture), settings, contents)
    progress = out.with_name(f"{out.name}.{identity[:12]}.resume")
    first = resume(progress, network, optimisers) if progress.exists() else 0
    steps, saved, recent = backbone_steps + refinement_steps, time.monotonic(), defaultdict(list)
    print(f"Training on {device} from step {first}, with {len(examples)} scans", file=sys.stderr)
    with torch_threads(threads):
        for step in range(first, steps):
            rng, refining = np.random.default_rng([seed, step]), step >= backbone_steps
            drawn = [
                varied(examples[n], points, rng) for n in rng.integers(len(examples), size=batch)
            ]
            backbone, refinement = network.stages()
            backbone.train(not refining)
            refinement.train(refining)
            if refining:
                losses = proposal_losses(network, drawn, rng)
                done, length = step - backbone_steps, refinement_steps
            else:
                losses = point_losses(network, drawn)
                done, length = step, backbone_steps
            if losses:
                rate = learning_rate * float(
                    np.interp(done / length, SCHEDULE_STEPS, SCHEDULE_RATES)
                )
                rate *= min(1, (done + 1) / WARM_STEPS)
                descend(torch.stack(list(losses.values())).sum(), optimisers, rate)
            for name, loss in losses.items():
                recent[name].append(loss.item())
            if (step + 1) % PROGRESS_STEPS == 0 or step + 1 == steps:
                means = ", ".join(f"{name} {np.mean(each):.3f}" for name, each in recent.items())
                print(f"step {step + 1}/{steps}: {means or 'no proposals'}", file=sys.stderr)
                recent.clear()
            if time.monotonic() - saved >= SAVE_SECONDS:
                states = [each.state_dict() for each in optimisers]
                state = {"net": network.state_dict(), "optimisers": states, "step": step + 1}
                save_checkpoint(progress, state)
                saved = time.monotonic()
    if network.cls_linear.weight not in optimisers[1].state:
        raise InputError(
            "The refinement stage was never trained: it had no steps, or the backbone proposed "
            "nothing. Train both for more steps."
        )
    save_network(out, network)
    progress.unlink(missing_ok=True)


def read_examples(
    scans: list[Path], architecture: Architecture, label_table: Path | None
) -> list[Example]:
    examples = (example_of(load_scan(path), architecture, label_table) for path in scans)
    usable = [example for example in examples if (example.instance >= 0).any()]
    if not usable:
        raise InputError(
            f"None of the {len(scans)} training scans has a labelled instance of "
            f"{', '.join(architecture.things)}. Train on scans with instance labels."
        )
    return usable


def resume(path: Path, network: SoftGroup, optimisers: tuple[torch.optim.Optimizer, ...]) -> int:
    """Restore the saved state, and return the step to go on from."""
    stored = read_checkpoint(
        path, "net", lambda cause: InputError(f"Cannot resume from {path}: {cause}. Delete it.")
    )
    network.load_state_dict(stored["net"])
    for optimiser, state in zip(optimisers, stored["optimisers"], strict=True):
        optimiser.load_state_dict(state)
    return stored["step"]


def descend(loss: torch.Tensor, optimisers: tuple[torch.optim.Optimizer, ...], rate: float) -> None:
    if not loss.isfinite():
        raise InputError("Training diverged. Lower the learning rate.")
    loss.backward()
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = rate
        optimiser.step()
        optimiser.zero_grad()
