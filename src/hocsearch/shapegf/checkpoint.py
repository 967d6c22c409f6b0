"""Encoder files. Ours and the authors' checkpoints are both dicts with the weights under "enc".

Ours also hold the "projection" that gives their embeddings. Without one, those are the latent
vectors, as in the paper.
"""

from pathlib import Path

import torch

from hocsearch.errors import InputError
from hocsearch.neural.checkpoints import load_strictly, read_checkpoint, save_checkpoint
from hocsearch.shapegf.networks import POOLED, Encoder


def save_encoder(path: Path, encoder: Encoder) -> None:
    weights = {key: value.cpu() for key, value in encoder.state_dict().items()}
    projection = None if encoder.projection is None else encoder.projection.cpu()
    save_checkpoint(path, {"enc": weights, "projection": projection})


def load_encoder(path: Path) -> Encoder:
    """Load every weight of the encoder or refuse the file. No code in the file is run."""

    def refusal(cause: str) -> InputError:
        return InputError(
            f"Cannot use {path} as a ShapeGF checkpoint: {cause}. Give one of the authors' "
            "auto-encoder checkpoints, or an encoder that hocsearch trained."
        )

    stored = read_checkpoint(path, "enc", refusal)
    weights, projection = stored["enc"], stored.get("projection")
    last_layer = weights.get("fc3.weight")
    if not isinstance(last_layer, torch.Tensor) or last_layer.ndim != 2:
        raise refusal("fc3.weight is missing or is not a matrix")

    encoder = Encoder(latent=len(last_layer))
    load_strictly(encoder, weights, refusal)
    if projection is not None:
        shape = POOLED, len(last_layer)
        fits = isinstance(projection, torch.Tensor) and projection.shape == shape
        if not fits or not projection.isfinite().all():
            raise refusal(f"its projection is not a finite matrix of shape {shape}")
        encoder.projection = projection.float()
    return encoder.eval()
