"""OWL-ViT (Minderer et al. 2022): boxes in an image, scored against any words."""

import numpy as np
import torch

from hocsearch.detect.pretrained import image_tensor, load_weights, loading
from hocsearch.detect.vocabulary import Vocabulary
from hocsearch.neural.runtime import torch_threads

EXAMPLE = "google/owlvit-base-patch32"
PROMPT = "a photo of a {}"
CLIP_COLORS = np.array([[0.4815, 0.4578, 0.4082], [0.2686, 0.2613, 0.2758]])
LEAST_SCORE = 0.02


class Owl:
    def __init__(self, model: str, vocabulary: Vocabulary, device: str) -> None:
        with loading(model, EXAMPLE) as transformers:
            config = transformers.AutoConfig.from_pretrained(model, trust_remote_code=False)
            if config.model_type != "owlvit":
                raise ValueError(f"it is a {config.model_type} model, not OWL-ViT.")
            network = load_weights(transformers.OwlViTForObjectDetection, model, config, device)
            tokenizer = transformers.CLIPTokenizer.from_pretrained(model)
            if len(tokenizer) != config.text_config.vocab_size:
                raise ValueError("its tokenizer's files are missing.")
        tokens = tokenizer(
            [PROMPT.format(word) for kind in vocabulary.kinds for word in kind.words],
            padding=True,
            truncation=True,
            max_length=config.text_config.max_position_embeddings,
            return_tensors="pt",
        )
        with torch_threads(1), torch.inference_mode():
            text = network.owlvit.get_text_features(**tokens.to(network.device))
        self._network, self._queries = network, text.pooler_output[None]
        self._first_words = np.cumsum([0, *(len(kind.words) for kind in vocabulary.kinds[:-1])])

    @torch.inference_mode()
    def __call__(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(K, 4) boxes from 0 to 1 across and down the image, and their (K, L) scores.

        The image keeps its size, which takes less than half the time of the model's 768 x 768.
        """
        network = self._network
        patch = network.config.vision_config.patch_size
        height, width = (max(round(side / patch), 1) * patch for side in pixels.shape[:2])
        image = image_tensor(pixels, (width, height), CLIP_COLORS).to(network.device)
        grid = network.image_embedder(image, interpolate_pos_encoding=True)[0]
        features = grid.flatten(1, 2)
        words = network.class_predictor(features, self._queries)[0][0].sigmoid().cpu().numpy()
        scores = np.maximum.reduceat(words, self._first_words, axis=1)
        found = network.box_predictor(features, grid, interpolate_pos_encoding=True)
        middle, size = np.hsplit(found[0].cpu().numpy(), 2)
        kept = scores.max(axis=1) > LEAST_SCORE
        return np.hstack([middle - size / 2, middle + size / 2]).clip(0, 1)[kept], scores[kept]
