"""Training the auto-encoder on a prepared library, by denoising score matching."""

import sys
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.optim.swa_utils import update_bn

from hocsearch import store
from hocsearch.errors import InputError
from hocsearch.geometry.transforms import yaw_rotation
from hocsearch.kernels.packing import unpack_points
from hocsearch.library.shards import open_shard
from hocsearch.neural.runtime import torch_device, torch_threads
from hocsearch.shapegf.checkpoint import save_encoder
from hocsearch.shapegf.clouds import ENCODER_POINTS, to_network_frame
from hocsearch.shapegf.networks import Encoder, ScoreDecoder, denoising_loss

# The authors' schedule: the share of the learning rate that is left at each share of the steps.
SCHEDULE_STEPS, SCHEDULE_RATES = (0.5, 0.95), (1.0, 0.01)
OPEN_SHARDS = 16  # at a time, which bounds memory
CALIBRATION_BATCHES = 32
LEAST_VARIANCE = 1e-6  # of the largest; a small library leaves some axes with none
PROGRESS_STEPS = 100  # between lines of progress


def train(
    manifest: dict[str, Any],
    output: Path,  # the encoder alone: 1.7 MB at a latent size of 128
    *,
    steps: int,
    batch: int,  # models in a step; the authors use 32
    points: int,  # of each model in a step; the authors use 2048
    latent: int,
    decoder_blocks: int,
    decoder_width: int,
    learning_rate: float,
    seed: int,
    device: str,  # cpu, cuda or auto
    threads: int,  # CPU threads; their number changes the rounding, and so the weights
) -> tuple[Encoder, ScoreDecoder]:
    """Train both networks from scratch, and write the encoder."""
    if not any(category["models"] for category in manifest["categories"].values()):
        raise InputError(f"{manifest['folder']} has no models to train on. Check the folder.")
    device = torch_device(device)
    print(f"Training on {device}", file=sys.stderr)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        encoder = Encoder(latent).to(device)
        decoder = ScoreDecoder(latent, decoder_blocks, decoder_width).to(device)
    optimiser = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], learning_rate)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: float(np.interp(step / steps, SCHEDULE_STEPS, SCHEDULE_RATES))
    )
    rng, noise = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    recent_losses = []
    with torch_threads(threads), torch.backends.cudnn.flags(enabled=True, deterministic=True):
        for step, clouds in enumerate(islice(batches(manifest, batch, points, rng), steps), 1):
            loss = denoising_loss(encoder, decoder, clouds.to(device), noise)
            if not loss.isfinite():
                raise InputError(f"Training diverged at step {step}. Lower the learning rate.")
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            recent_losses.append(loss.item())
            if step % PROGRESS_STEPS == 0 or step == steps:
                print(f"step {step}/{steps}: loss {np.mean(recent_losses):.4f}", file=sys.stderr)
                recent_losses.clear()
        # Maxima over points grow with their number, so take the normalisation statistics afresh
        # on clouds as dense as those that will be embedded.
        endless = batches(manifest, batch, ENCODER_POINTS, rng)
        dense = [clouds.to(device) for clouds in islice(endless, min(steps, CALIBRATION_BATCHES))]
        update_bn(dense, encoder)
        encoder.projection = fit_projection(encoder.eval(), dense)
    save_encoder(output, encoder)
    return encoder, decoder.eval()


@torch.no_grad()
def fit_projection(encoder: Encoder, clouds: list[torch.Tensor]) -> torch.Tensor:  # (POOLED, Z)
    """The pooled features' principal axes, each divided by the root of its deviation.

    After a short training the latent vectors vary along about three directions only. The pooled
    features hold much more, which this partial whitening brings out.
    """
    features = torch.cat([encoder.pooled(batch) for batch in clouds]).double()
    variances, axes = torch.linalg.eigh(features.T.cov())
    scales = variances.clamp(min=LEAST_VARIANCE * float(variances[-1]) or 1.0) ** -0.25
    largest_first, latent = (axes * scales).flip(1).float(), encoder.fc3.out_features
    return torch.nn.functional.pad(largest_first, (0, latent - len(axes))).clone()  # cuts or fills


def batches(
    manifest: dict[str, Any], batch: int, points: int, rng: np.random.Generator
) -> Iterator[torch.Tensor]:  # each (batch, points, 3) in the network's frame
    """Draw models uniformly, without end.

    Unlike the authors we give each a random quarter turn, as libraries disagree on the front.
    """
    read = lru_cache(OPEN_SHARDS)(lambda name: open_shard(store.entry("shards", name)))
    shards = [name for category in manifest["categories"].values() for name in category["shards"]]
    counts = np.array([len(read(name).names) for name in shards])

    def draw(name: str) -> np.ndarray:
        shard = read(name)
        model = rng.integers(len(shard.names))
        cloud = unpack_points(shard.arrays.points[model]) * shard.size[model]
        cloud = to_network_frame(cloud @ yaw_rotation(rng.integers(4) * np.pi / 2))
        return cloud[rng.integers(len(cloud), size=points)]

    while True:
        chosen = rng.choice(len(shards), batch, p=counts / counts.sum())
        yield torch.tensor(np.stack([draw(shards[index]) for index in chosen]))
