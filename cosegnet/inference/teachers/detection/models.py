"""The two pretrained networks, as transformers serves them."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import nn

from cosegnet.core.errors import InputError, first_line
from cosegnet.inference.teachers.detection.int8 import use_int8
from cosegnet.method.network.folding import fold_norm
from cosegnet.method.network.model import as_batch, normalize
from cosegnet.method.ops.imaging import as_rgb, fit_shape, resize

_LEAST_SCORE = 0.05
_BOXES_AT_ONCE = 16


class Detector:
    """Any object detector with a class named person."""

    def __init__(self, folder: Path, name: str, device: torch.device, int8: bool) -> None:
        self.device = device
        self.processor = _load(transformers.AutoImageProcessor, folder)
        # Left alone, transformers keeps the precision that the weights were saved in.
        self.network = _load(transformers.AutoModelForObjectDetection, folder, dtype="float32")
        _fold_frozen_norms(self.network)
        self.network.to(device, memory_format=torch.channels_last)
        # Its transformer would move some scores by a half, and other detectors are untried.
        if int8 and self.network.config.model_type == "detr":
            use_int8(self.network.model.backbone)
        labels = self.network.config.id2label
        self.person_labels = [index for index, word in labels.items() if word.lower() == "person"]
        if not self.person_labels:
            raise InputError(f"seed.detector: {name} has no class named person")

    @torch.inference_mode()
    def __call__(self, image: np.ndarray) -> np.ndarray:
        """(N, 5): two corners as shares of the uint8 image, and the score."""
        # DETR's own processor would make the short side 800 px, at three times the cost.
        resized = self.network.config.model_type != "detr"
        inputs = self.processor(images=as_rgb(image), do_resize=resized, return_tensors="pt")
        found = self.processor.post_process_object_detection(
            self.network(**inputs.to(self.device)), threshold=_LEAST_SCORE, target_sizes=[(1, 1)]
        )[0]
        people = torch.isin(found["labels"], found["labels"].new_tensor(self.person_labels))
        rows = torch.column_stack([found["boxes"].clamp(0, 1), found["scores"]])
        return rows[people].cpu().numpy()


class Sam:
    """SAM or SAM 2 (Kirillov et al. 2023; Ravi et al. 2024), prompted with boxes."""

    def __init__(
        self, folder: Path, name: str, size: int, device: torch.device, int8: bool
    ) -> None:
        config = _load(transformers.AutoConfig, folder)
        if config.model_type not in ("sam", "sam2", "sam2_video"):
            raise InputError(f"seed.segmenter: {name} is not a SAM or SAM 2 model")
        # The first SAM has fixed position embeddings, and keeps an image's aspect ratio.
        self.keeps_aspect = config.model_type == "sam"
        if not self.keeps_aspect:
            config.prompt_encoder_config.image_size = size
            config.vision_config.backbone_feature_sizes = [[size // s] * 2 for s in (4, 8, 16)]
        self.size, self.device = config.prompt_encoder_config.image_size, device
        self.network = _load(
            transformers.AutoModelForMaskGeneration, folder, config=config, dtype="float32"
        ).to(device)
        if int8 and config.model_type != "sam":
            use_int8(self.network.vision_encoder.backbone)

    @torch.inference_mode()
    def __call__(self, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """(N, h, w) log-odds that cover the image, for (N, 4) boxes as shares of it."""
        size = self.size
        height, width = fit_shape(image.shape, size) if self.keeps_aspect else (size, size)
        pixels = normalize(as_batch(resize(image, (height, width)), self.device))
        pixels = torch.nn.functional.pad(pixels, (0, size - width, 0, size - height))
        embeddings = self.network.get_image_embeddings(pixels)
        corners = pixels.new_tensor(boxes * [width, height, width, height])
        logits = [
            self.network(
                image_embeddings=embeddings, input_boxes=some[None], multimask_output=False
            ).pred_masks[0, :, 0]
            for some in corners.split(_BOXES_AT_ONCE)
        ]
        return torch.cat(logits)[:, : height // 4, : width // 4].half().cpu().numpy()


def _fold_frozen_norms(network: nn.Module) -> None:
    """DETR's frozen batch norms each follow a convolution, and take a fifth of its time."""
    for parent in list(network.modules()):
        for (_, first), (name, second) in pairwise(list(parent.named_children())):
            if type(first) is nn.Conv2d and type(second).__name__ == "DetrFrozenBatchNorm2d":
                fold_norm(first, second, 1e-5)
                setattr(parent, name, nn.Identity())


def _load(kind: Any, folder: Path, **options: Any) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return kind.from_pretrained(folder, trust_remote_code=False, **options)
    except Exception as error:  # a wrong or damaged folder fails in many ways
        raise InputError(f"cannot load the model in {folder}: {first_line(error)}") from None
