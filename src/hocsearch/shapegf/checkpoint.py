"""Encoder files. Ours and the authors' checkpoints are both dicts with the weights under "enc".

Ours also hold the "projection" that gives their embeddings. Without one, those are the latent
vectors, as in the paper.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from hocsearch.errors import InputError
from hocsearch.files import atomic
from hocsearch.shapegf.networks import POOLED, Encoder

FAULTS_NAMED = 5  # in one message
Refusal = Callable[[str], InputError]  # from a cause to the whole message


def save_checkpoint(path: Path, contents: dict[str, Any]) -> None:
    # Given a path instead of a file, torch would write the random partial name into the archive.
    with atomic(path) as partial, partial.open("wb") as file:
        torch.save(contents, file)


def read_checkpoint(path: Path, entry: str, refusal: Refusal) -> dict[str, Any]:
    """A dict with a network's weights under `entry`. No code in the file is run."""
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # A damaged file can raise almost anything.
        raise refusal("it is unreadable, or holds more than tensors and plain values") from error
    if not isinstance(stored, dict) or not isinstance(stored.get(entry), dict):
        raise refusal(f'it has no weights under "{entry}"')
    weights = {str(key).removeprefix("module."): value for key, value in stored[entry].items()}
    return stored | {entry: weights}


def load_strictly(network: torch.nn.Module, weights: dict[str, Any], refusal: Refusal) -> None:
    expected = network.state_dict()
    faults = [f"{key} is not a key of the network" for key in weights if key not in expected]
    for key, template in expected.items():
        value = weights.get(key)
        if not isinstance(value, torch.Tensor):
            faults.append(f"{key} is missing")
        elif value.shape != template.shape:
            faults.append(f"{key} has shape {tuple(value.shape)}, not {tuple(template.shape)}")
        elif not value.isfinite().all():
            faults.append(f"{key} is not finite")
    if faults:
        more = f" ({len(faults)} faults in all)" if len(faults) > FAULTS_NAMED else ""
        raise refusal("; ".join(faults[:FAULTS_NAMED]) + more)
    network.load_state_dict(weights)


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
