"""Loading and running the 2D models, which come from Hugging Face or from a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import numpy as np
import torch
from PIL import Image

from hocsearch.errors import InputError, install_extra
from hocsearch.neural.runtime import torch_device


@contextmanager
def loading(model: str, example: str) -> Iterator[ModuleType]:
    """Yields `transformers`, and says what to do if it or the model is missing."""
    try:
        import transformers
    except ImportError as error:
        raise InputError(
            f"Finding objects in images needs the detect extra: {install_extra('detect')}"
        ) from error
    from safetensors import SafetensorError

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(
            f"Cannot load the model {model}: {str(error).splitlines()[0]}\n"
            f"Give a model like {example}, with safetensors weights. Without a network, run "
            f"`hf download {example} --local-dir FOLDER` elsewhere, and give that folder."
        ) from error


def load_weights(architecture: Any, model: str, config: Any, device: str) -> Any:
    """No code from the model's files runs, and no layer is left with random weights."""
    network, report = architecture.from_pretrained(
        model, config=config, use_safetensors=True, dtype=torch.float32, output_loading_info=True
    )
    if missing := report["missing_keys"]:
        raise ValueError(f"it lacks {len(missing)} weights of {architecture.__name__}.")
    return network.to(torch_device(device)).eval()


def image_tensor(
    pixels: np.ndarray,  # (H, W, 3) uint8
    size: tuple[int, int],  # width, height
    statistics: np.ndarray,  # (2, 3) mean and deviation of the colours that the model knows
) -> torch.Tensor:  # (1, 3, height, width)
    resized = np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC))
    values = (resized / 255 - statistics[0]) / statistics[1]
    return torch.from_numpy(values).float().permute(2, 0, 1)[None]
