"""The default seed: a detector draws a box round each person, and SAM outlines what is in it."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from cosegnet.errors import InputError, first_line
from cosegnet.imaging import as_rgb, fit_shape, resize
from cosegnet.network.model import as_batch, normalize
from cosegnet.settings import DetectorSamSettings
from cosegnet.views import View

# Detectors miss people, so "nothing found" is not "nobody there". With the default fusion, a
# detection survives alone from a score of about 0.85 in thermal, or 0.98 in colour.
_UNDETECTED = 0.07
_BOXES_AT_ONCE = 16
_DETECTOR_MIN_SIZE = 640


class DetectorSamSeed:
    def __init__(
        self, settings: DetectorSamSettings, detector: Path, segmenter: Path, device: torch.device
    ) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.min_score = settings.min_score
        self.device = device
        self.processor = _load(transformers.AutoImageProcessor, detector)
        self.detector = _load(transformers.AutoModelForObjectDetection, detector)
        self.detector.to(device, memory_format=torch.channels_last)
        labels = self.detector.config.id2label
        self.person_labels = [index for index, name in labels.items() if name.lower() == "person"]
        if not self.person_labels:
            raise InputError(f"seed.detector: {settings.detector} has no class named person")
        config = _load(transformers.AutoConfig, segmenter)
        if config.model_type not in ("sam", "sam2", "sam2_video"):
            raise InputError(f"seed.segmenter: {settings.segmenter} is not a SAM or SAM 2 model")
        # The first SAM has fixed position embeddings, and keeps an image's aspect ratio.
        self.keeps_aspect = config.model_type == "sam"
        if not self.keeps_aspect:
            size = config.prompt_encoder_config.image_size = settings.segmenter_size
            config.vision_config.backbone_feature_sizes = [[size // s] * 2 for s in (4, 8, 16)]
        self.size = config.prompt_encoder_config.image_size
        self.segmenter = _load(transformers.AutoModelForMaskGeneration, segmenter, config=config)
        self.segmenter.to(device)

    @torch.inference_mode()
    def person_probability(self, image: np.ndarray, view: View) -> np.ndarray:
        image = as_rgb(image)
        probability = np.full(image.shape[:2], _UNDETECTED, np.float32)
        boxes, scores = self._detect(image)
        if scores:
            for outline, score in zip(self._outline(image, boxes), scores, strict=True):
                detection = _UNDETECTED + resize(outline, image.shape) * (score - _UNDETECTED)
                np.maximum(probability, detection, out=probability)
        return probability

    def _detect(self, image: np.ndarray) -> tuple[torch.Tensor, list[float]]:
        """(N, 4) corners as shares of the image, and their scores."""
        # DETR's own processor would make the short side 800 px, at three times the cost.
        image = resize(image, fit_shape(image.shape, max(*image.shape, _DETECTOR_MIN_SIZE)))
        resized = self.detector.config.model_type != "detr"
        inputs = self.processor(images=image, do_resize=resized, return_tensors="pt")
        found = self.processor.post_process_object_detection(
            self.detector(**inputs.to(self.device)), threshold=self.min_score, target_sizes=[(1, 1)]
        )[0]
        people = torch.isin(found["labels"], found["labels"].new_tensor(self.person_labels))
        return found["boxes"][people].clamp(0, 1), found["scores"][people].tolist()

    def _outline(self, image: np.ndarray, boxes: torch.Tensor) -> np.ndarray:
        """(N, h, w) mask probabilities that cover the image, at SAM's own resolution."""
        size = self.size
        height, width = fit_shape(image.shape, size) if self.keeps_aspect else (size, size)
        pixels = normalize(as_batch(resize(image, (height, width)), self.device))
        pixels = torch.nn.functional.pad(pixels, (0, size - width, 0, size - height))
        embeddings = self.segmenter.get_image_embeddings(pixels)
        corners = boxes * boxes.new_tensor([width, height, width, height])
        logits = [
            self.segmenter(
                image_embeddings=embeddings, input_boxes=some[None], multimask_output=False
            ).pred_masks[0, :, 0]
            for some in corners.split(_BOXES_AT_ONCE)
        ]
        return torch.cat(logits)[:, : height // 4, : width // 4].sigmoid().cpu().numpy()


def _load(kind: Any, folder: Path, **options: Any) -> Any:
    try:
        return kind.from_pretrained(folder, trust_remote_code=False, **options)
    except Exception as error:  # a wrong or damaged folder fails in many ways
        raise InputError(f"cannot load the model in {folder}: {first_line(error)}") from None
