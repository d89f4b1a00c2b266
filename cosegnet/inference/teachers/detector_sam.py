"""The default teacher: a detector draws a box round each person, and SAM outlines them."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from cosegnet.core.arrays import Shape, from_log_odds
from cosegnet.core.errors import InputError, first_line
from cosegnet.core.settings import DetectorSamSettings
from cosegnet.core.views import View
from cosegnet.method.network.model import as_batch, normalize
from cosegnet.method.ops.imaging import as_rgb, fit_shape, resize

# Detectors miss people, so "nothing found" is not "nobody there". With the default fusion, a
# detection survives alone from a score of about 0.85 in thermal, or 0.98 in colour.
_UNDETECTED = 0.07
# SAM's own doubt, on top of the detector's, would wear away people whom only one view sees.
_SHARPNESS = 4
_BOXES_AT_ONCE = 16
_DETECTOR_MIN_SIZE = 640
# Turned on its side, clutter looks like people more often, so those finds must be sure and tall.
_TURNED_SIZE, _TURNED_MIN_SCORE, _TURNED_MIN_ASPECT = 400, 0.9, 1.5
# SAM's outlines are coarse, so it is shown only the part with people. Shares of the long side:
_SMALLEST_WINDOW, _WIDEST_GROUP = 0.3, 0.4
_WINDOW_MARGIN = 1.15


class DetectorSamTeacher:
    def __init__(
        self, settings: DetectorSamSettings, detector: Path, segmenter: Path, device: torch.device
    ) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.min_score, self.lying = settings.min_score, settings.lying
        self.device = device
        self.processor = _load(transformers.AutoImageProcessor, detector)
        # Left alone, transformers keeps the precision that the weights were saved in.
        self.detector = _load(transformers.AutoModelForObjectDetection, detector, dtype="float32")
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
        self.segmenter = _load(
            transformers.AutoModelForMaskGeneration, segmenter, config=config, dtype="float32"
        )
        self.segmenter.to(device)

    @torch.inference_mode()
    def person_probability(self, image: np.ndarray, view: View) -> np.ndarray:
        image = as_rgb(image)
        # DETR's own processor would make the short side 800 px, at three times the cost.
        found = self._detect(image, max(*image.shape, _DETECTOR_MIN_SIZE))
        if self.lying and view == "color":
            found = np.vstack([found, *(self._detect_lying(image, turns) for turns in (1, 3))])
        return self._painted(image, found, _UNDETECTED)

    @torch.inference_mode()
    def outline_boxes(self, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """(H, W) from 0 to 1, for (N, 4) boxes as shares of the image."""
        return self._painted(as_rgb(image), np.column_stack([boxes, np.ones(len(boxes))]), 0)

    def _painted(self, image: np.ndarray, found: np.ndarray, elsewhere: float) -> np.ndarray:
        """Each box's person at that box's score."""
        probability = np.full(image.shape[:2], elsewhere, np.float32)
        found[:, :4] *= np.tile(image.shape[1::-1], 2)
        for group in _groups(found, _WIDEST_GROUP * max(image.shape)):
            corner, size = _window(group[:, :4], image.shape)
            window = np.s_[corner[1] : corner[1] + size[1], corner[0] : corner[0] + size[0]]
            boxes = (group[:, :4] - np.tile(corner, 2)) / np.tile(size, 2)
            outlines, part = self._outline(image[window], boxes), probability[window]
            for outline, score in zip(outlines, group[:, 4], strict=True):
                cover = from_log_odds(_SHARPNESS * resize(outline, part.shape))
                np.maximum(part, elsewhere + cover * (score - elsewhere), out=part)
        return probability

    def _detect_lying(self, image: np.ndarray, turns: int) -> np.ndarray:
        """Detectors miss people who lie down, but find them once the image is turned."""
        turned = np.ascontiguousarray(np.rot90(image, turns))
        found = self._detect(turned, _TURNED_SIZE)
        width, height = ((found[:, 2:4] - found[:, :2]) * turned.shape[1::-1]).T
        found = found[(found[:, 4] >= _TURNED_MIN_SCORE) & (height >= _TURNED_MIN_ASPECT * width)]
        for _ in range(turns):
            left, top, right, bottom, score = found.T
            found = np.column_stack([1 - bottom, left, 1 - top, right, score])
        return found

    def _detect(self, image: np.ndarray, long_side: int) -> np.ndarray:
        """(N, 5): two corners as shares of the image, and the score."""
        image = resize(image, fit_shape(image.shape, long_side))
        resized = self.detector.config.model_type != "detr"
        inputs = self.processor(images=image, do_resize=resized, return_tensors="pt")
        found = self.processor.post_process_object_detection(
            self.detector(**inputs.to(self.device)), threshold=self.min_score, target_sizes=[(1, 1)]
        )[0]
        people = torch.isin(found["labels"], found["labels"].new_tensor(self.person_labels))
        rows = torch.column_stack([found["boxes"].clamp(0, 1), found["scores"]])
        return rows[people].cpu().numpy()

    def _outline(self, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """(N, h, w) mask log-odds that cover the image, at SAM's own resolution."""
        size = self.size
        height, width = fit_shape(image.shape, size) if self.keeps_aspect else (size, size)
        pixels = normalize(as_batch(resize(image, (height, width)), self.device))
        pixels = torch.nn.functional.pad(pixels, (0, size - width, 0, size - height))
        embeddings = self.segmenter.get_image_embeddings(pixels)
        corners = pixels.new_tensor(boxes * [width, height, width, height])
        logits = [
            self.segmenter(
                image_embeddings=embeddings, input_boxes=some[None], multimask_output=False
            ).pred_masks[0, :, 0]
            for some in corners.split(_BOXES_AT_ONCE)
        ]
        return torch.cat(logits)[:, : height // 4, : width // 4].cpu().numpy()


def _groups(found: np.ndarray, widest: float) -> list[np.ndarray]:
    """All the boxes, or their left and right halves if together they are wider than `widest`."""
    if not len(found):
        return []
    left, right = found[:, 0].min(), found[:, 2].max()
    on_right = (found[:, 0] + found[:, 2] > left + right) & (right - left > widest)
    return [group for group in (found[~on_right], found[on_right]) if len(group)]


def _window(boxes: np.ndarray, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """The (x, y) corner and the size of a square around the boxes, as far as the image allows."""
    low, high, limits = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0), np.array(shape[1::-1])
    side = max((high - low).max() * _WINDOW_MARGIN, _SMALLEST_WINDOW * max(shape))
    size = np.minimum(side, limits).astype(int)
    return np.clip((low + high - size) / 2, 0, limits - size).astype(int), size


def _load(kind: Any, folder: Path, **options: Any) -> Any:
    try:
        return kind.from_pretrained(folder, trust_remote_code=False, **options)
    except Exception as error:  # a wrong or damaged folder fails in many ways
        raise InputError(f"cannot load the model in {folder}: {first_line(error)}") from None
