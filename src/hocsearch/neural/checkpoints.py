"""Saving weights, and loading all of them or none."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from hocsearch.errors import InputError
from hocsearch.files import atomic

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
