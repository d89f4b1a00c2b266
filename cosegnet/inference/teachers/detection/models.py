"""The two pretrained networks, as transformers serves them."""

from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from torch.nn.functional import interpolate, pad

from cosegnet.core.errors import InputError, first_line
from cosegnet.inference.teachers.detection.int8 import use_int8
from cosegnet.method.network.folding import fold_norm
from cosegnet.method.network.model import as_batch, normalize
from cosegnet.method.ops.imaging import as_rgb, fit_shape, resize

_LEAST_SCORE = 0.05
_BOXES_AT_ONCE = 16
_LEARNT_SIZE = 1024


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


class Embedding(NamedTuple):
    maps: list[Tensor]  # from fine to coarse
    height: int  # of the image within SAM's square
    width: int


class Sam:
    """SAM or SAM 2 (Kirillov et al. 2023; Ravi et al. 2024), prompted with boxes or points."""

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

    def __call__(self, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """(N, h, w) log-odds that cover the image, for (N, 4) boxes as shares of it."""
        embedding = self.embed(image)
        groups = np.split(boxes, range(_BOXES_AT_ONCE, len(boxes), _BOXES_AT_ONCE))
        log_odds = [self.decode(embedding, boxes=some)[0][:, 0] for some in groups]
        return np.concatenate(log_odds).astype(np.float16)

    @torch.no_grad()
    def take_images_as_parts(self) -> None:
        """Gives SAM 2 the middle of its position embedding, and not all of it shrunk.

        It learnt at 1024 px. At a quarter of that, a click would give a shirt and not a person.
        """
        if not self.keeps_aspect:
            backbone, cells = self.network.vision_encoder.backbone, self.size // 4
            learnt = interpolate(backbone.pos_embed, _LEARNT_SIZE // 4, mode="bicubic")
            middle = slice(start := (learnt.shape[-1] - cells) // 2, start + cells)
            backbone.pos_embed = nn.Parameter(learnt[..., middle, middle].contiguous())

    @torch.inference_mode()
    def embed(self, image: np.ndarray) -> Embedding:
        """The slow step, which serves any number of prompts."""
        size = self.size
        height, width = fit_shape(image.shape, size) if self.keeps_aspect else (size, size)
        pixels = normalize(as_batch(resize(image, (height, width)), self.device))
        maps = self.network.get_image_embeddings(pad(pixels, (0, size - width, 0, size - height)))
        return Embedding([maps] if self.keeps_aspect else maps, height, width)

    @torch.inference_mode()
    def decode(
        self,
        embedding: Embedding,
        points: np.ndarray | None = None,
        boxes: np.ndarray | None = None,
        hint: np.ndarray | None = None,
        several: bool = False,
        zoom: float | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """(N, K, h, w) log-odds that cover the image, and the (N, K) IoUs that SAM expects.

        `points` are (N, P, 3): x and y as shares, and 1 on the object or 0 off it. `boxes` are
        (N, 4) shares, and `hint` is rough log-odds of any size. K is 3 for `several`, or else 1.

        With a `zoom`, positions are those of the middle of a 1024 px image, times that much.
        """
        (*fine, coarse), height, width = embedding
        cells, span = coarse.shape[-1], min(zoom * self.size / _LEARNT_SIZE, 1) if zoom else 1
        tensor = partial(torch.tensor, dtype=torch.float32, device=self.device)

        def placed(shares: np.ndarray) -> Tensor:
            in_square = shares.reshape(-1, 2) * [width, height] / self.size
            return tensor(((in_square - 0.5) * span + 0.5).reshape(1, *shares.shape) * self.size)

        if hint is not None:
            square = np.full((4 * cells,) * 2, hint.min())
            square[: height // 4, : width // 4] = resize(hint, (height // 4, width // 4))
        sparse, dense = self.network.prompt_encoder(
            None if points is None else placed(points[..., :2]),
            None if points is None else tensor(points[None, ..., 2]).long(),
            None if boxes is None else placed(boxes),
            None if hint is None else tensor(square[None, None]),
        )
        steps = tensor(((np.arange(cells) + 0.5) / cells - 0.5) * span + 0.5)
        grid = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1)
        positions = self.network.shared_image_embedding(grid).permute(2, 0, 1)[None]
        more = {"high_resolution_features": fine} if fine else {}
        masks, scores, *_ = self.network.mask_decoder(
            coarse, positions, sparse, dense, several, **more
        )
        return masks[0, ..., : height // 4, : width // 4].cpu().numpy(), scores[0].cpu().numpy()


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
