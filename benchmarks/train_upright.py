"""Fit the weights of library/upright.py: python benchmarks/train_upright.py SWEET_HOME_FOLDER

It learns from Sweet Home 3D's furniture and from generated furniture, and first reports how it does
on kinds of Sweet Home 3D models that were held out.
"""

import json
import sys
import zlib
from pathlib import Path

import numpy as np
import torch

from hocsearch.generate.furniture import DESIGNERS, make_piece
from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import yaw_rotation
from hocsearch.library import upright

GENERATED = 40  # of each category
HIDDEN, MEMBERS = 16, 4  # units in each of the networks whose scores are averaged
STEPS, DECAY, NOISE = 300, 2e-3, 0.35
FOLDS = 4


def examples(mesh, rng):
    """Its measures as it is, and stretched and turned. The first of the six rows is the true up."""
    moved = mesh.vertices * rng.uniform(0.8, 1.25, 3) @ yaw_rotation(rng.uniform(0, 7))
    return [upright.shape_measures(m) for m in (mesh, Mesh(moved, mesh.faces))]


def fit(measures):  # (N, 6, F)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    mean, spread = measures.mean(axis=(0, 1)), measures.std(axis=(0, 1))
    inputs = torch.tensor((measures - mean) / spread, dtype=torch.float32)
    units = HIDDEN * MEMBERS
    shapes = (len(mean), units), (units,), (units,)
    hidden, bias, output = weights = [(0.1 * torch.randn(s)).requires_grad_() for s in shapes]
    optimiser = torch.optim.Adam(weights, 0.01, weight_decay=DECAY)
    for _ in range(STEPS):
        batch = inputs[torch.randint(len(inputs), (512,))]
        active = torch.relu((batch + NOISE * torch.randn_like(batch)) @ hidden + bias) * output
        scores = active.reshape(-1, 6, MEMBERS, HIDDEN).sum(dim=3)
        optimiser.zero_grad()
        (-scores.log_softmax(dim=1)[:, 0].sum(dim=1).mean()).backward()
        optimiser.step()
    hidden, bias, output = (weight.detach().numpy().astype(float) for weight in weights)
    hidden = hidden / spread[:, None]
    return {"hidden": hidden, "bias": bias - mean @ hidden, "output": output / MEMBERS}


def generated(rng):
    pieces = (make_piece(0, category, n) for category in DESIGNERS for n in range(GENERATED))
    return np.array([examples(piece.mesh, rng) for piece in pieces])


def held_out(real, kinds, extra):  # (N, 6) log probabilities
    folds = np.array([zlib.crc32(kind.encode()) % FOLDS for kind in kinds])
    found = np.empty((len(real), 6))
    for fold in range(FOLDS):
        weights = fit(np.concatenate([*real[folds != fold], *extra]))
        found[folds == fold] = upright.log_probabilities(real[folds == fold, 0], weights)
    return found


def write(weights):
    rounded = {name: values.round(4).tolist() for name, values in weights.items()}
    upright.WEIGHTS.write_text(json.dumps(rounded) + "\n")


if __name__ == "__main__":
    from up_axis import upright_models

    rng = np.random.default_rng(0)
    kinds, real = zip(
        *((kind, examples(mesh, rng)) for kind, mesh in upright_models(Path(sys.argv[1]), None)),
        strict=True,
    )
    real, extra = np.array(real), generated(rng)
    right = held_out(real, kinds, extra).argmax(axis=1) == 0
    print(f"Up is right for {right.mean():.1%} of {len(right)} models of held-out kinds.")
    write(fit(np.concatenate([*real, *extra])))
