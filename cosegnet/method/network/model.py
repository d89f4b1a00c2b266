"""The two-headed network."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cosegnet.core.settings import NetworkSettings
from cosegnet.core.views import VIEWS, View
from cosegnet.method.network.light import BOX_STRIDE, LightTrunk, PyramidHead, box_cells
from cosegnet.method.network.vgg import FcnHead, VggTrunk
from cosegnet.method.ops.imaging import as_rgb

_IMAGENET_MEAN = (123.675, 116.28, 103.53)
_IMAGENET_STD = (58.395, 57.12, 57.375)


def as_batch(image: np.ndarray, device: torch.device) -> Tensor:
    """One uint8 image, RGB or grey, as (1, 3, H, W)."""
    return torch.tensor(as_rgb(image), device=device)[None].permute(0, 3, 1, 2)


def normalize(images: Tensor) -> Tensor:
    """(N, 3, H, W) levels from 0 to 255, scaled as ImageNet weights expect."""
    if torch.compiler.is_exporting():  # onnxruntime works on planes
        mean, std = torch.tensor([_IMAGENET_MEAN, _IMAGENET_STD])[..., None, None]
        return (images - mean) / std
    # Broadcasting whole rows is several times faster than broadcasting three channels.
    row = torch.tensor([_IMAGENET_MEAN, _IMAGENET_STD], device=images.device)[:, None]
    mean, std = row.repeat(1, images.shape[3], 1)
    return (images.permute(0, 2, 3, 1) - mean).div_(std).permute(0, 3, 1, 2)


def prepared_image(image: np.ndarray, stride: int) -> np.ndarray:
    """`CoSegNet.prepared` for one image, as (H, W, 3), by looking each level up."""
    down, across = (-side % stride for side in image.shape[:2])
    padded = cv2.copyMakeBorder(as_rgb(image), 0, down, 0, across, cv2.BORDER_REPLICATE)
    return cv2.LUT(padded, _normalized_levels())


@cache
def _normalized_levels() -> np.ndarray:
    levels = torch.arange(256.0).expand(1, 3, 1, 256)
    return normalize(levels)[0].movedim(0, 2).contiguous().numpy()


class CoSegNet(nn.Module):
    """A shared trunk with a colour head and a thermal head (Choi et al., section 2.2).

    `weights` are the backbone's ImageNet weights; without them it starts from noise.
    """

    def __init__(self, settings: NetworkSettings, weights: dict[str, Tensor] | None = None) -> None:
        super().__init__()
        self.settings = settings
        self.trunk: LightTrunk | VggTrunk
        heads: list[nn.Module]
        if settings.name == "vgg16_fcn":
            self.trunk = VggTrunk(weights)
            heads = [FcnHead(settings.width, weights) for _ in VIEWS]
        else:
            self.trunk = LightTrunk(settings, weights)
            heads = [
                PyramidHead(self.trunk.channels, settings.width, settings.instances) for _ in VIEWS
            ]
        self.heads = nn.ModuleDict(dict(zip(VIEWS, heads, strict=True)))
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor, views: Sequence[View]) -> tuple[Tensor, Tensor | None]:
        """(N, 3, H, W) levels from 0 to 255 to (N, H, W) person log-odds, and the (N, H / 4, W / 4,
        5) boxes of a network that has a `BoxHead`.

        The batch holds an equal run of images for each of `views`. They cross the trunk together,
        so that its batch statistics cover both cameras.
        """
        height, width = images.shape[2:]
        padded = self.prepared(images)
        scores, *boxes = self.maps(padded, views)
        logits = functional.interpolate(scores, padded.shape[2:], mode="bilinear")
        if not boxes:
            return logits[:, 0, :height, :width], None
        cells = box_cells(boxes[0][..., : -(-height // BOX_STRIDE), : -(-width // BOX_STRIDE)])
        return logits[:, 0, :height, :width], cells.movedim(1, 3)

    def maps(self, prepared: Tensor, views: Sequence[View]) -> list[Tensor]:
        """The heads' own maps: (N, 1, h, w) log-odds, and then a `BoxHead`'s if they have one."""
        levels = self.trunk(prepared)
        if len(views) == 1:
            return self.heads[views[0]](levels)
        runs = [level.chunk(len(views)) for level in levels]
        found = [self.heads[view]([run[i] for run in runs]) for i, view in enumerate(views)]
        return list(map(torch.cat, zip(*found, strict=True)))

    def prepared(self, images: Tensor) -> Tensor:
        """As the trunk takes them. Whole cells keep the coarse maps in register with the fine."""
        height, width = images.shape[2:]
        padding = (0, -width % self.settings.stride, 0, -height % self.settings.stride)
        return normalize(
            functional.pad(images.float(), padding, mode="replicate") if any(padding) else images
        )

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device
