"""SAM 2 (Ravi et al. 2024): the mask of the object in a box."""

import numpy as np
import torch

from hocsearch.detect.pretrained import image_tensor, load_weights, loading

EXAMPLE = "facebook/sam2.1-hiera-tiny"
SIDE = 512  # pixels; half the model's own size, which is enough for a crop around one object
STABLE = 0.7  # share of the pixels with a logit above -1 that must have one above 1
IMAGENET_COLORS = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])


class Sam:
    def __init__(self, model: str, device: str) -> None:
        with loading(model, EXAMPLE) as transformers:
            config = transformers.Sam2Config.from_pretrained(model)
            config.prompt_encoder_config.image_size = SIDE
            config.vision_config.backbone_feature_sizes = [[SIDE // n] * 2 for n in (4, 8, 16)]
            self._network = load_weights(transformers.Sam2Model, model, config, device)

    @torch.inference_mode()
    def __call__(self, pixels: np.ndarray, box: np.ndarray) -> np.ndarray:
        """(H, W) bool, for a box from 0 to 1 across and down. Empty if the model is unsure."""
        device = self._network.device
        found = self._network(
            pixel_values=image_tensor(pixels, (SIDE, SIDE), IMAGENET_COLORS).to(device),
            input_boxes=torch.tensor(box * SIDE, dtype=torch.float32, device=device)[None, None],
            multimask_output=False,
        )
        logits = torch.nn.functional.interpolate(
            found.pred_masks[0], pixels.shape[:2], mode="bilinear"
        )[0, 0]
        crisp = (logits > 1).sum() > STABLE * (logits > -1).sum()
        return ((logits > 0) & crisp).cpu().numpy()
