"""The default network: a timm backbone as the trunk, and small feature-pyramid heads."""

from functools import partial

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from cosegnet.core.settings import NetworkSettings
from cosegnet.method.network.gates import steady_gates

SCORE_STRIDE, BOX_STRIDE = 2, 4
_USUAL_REACH = 12


class LightTrunk(nn.Module):
    def __init__(self, settings: NetworkSettings, weights: dict[str, Tensor] | None) -> None:
        super().__init__()
        # A plain name only: timm would take "hf-hub:..." as something to download.
        if not (settings.backbone.isidentifier() and timm.is_model(settings.backbone)):
            raise ValueError(f"timm has no model named {settings.backbone}")
        build = partial(timm.create_model, settings.backbone, pretrained=False, features_only=True)
        self.backbone = build()
        strides = [s for s in self.backbone.feature_info.reduction() if s <= settings.stride]
        if strides != self.backbone.feature_info.reduction():
            self.backbone = build(out_indices=tuple(range(len(strides))))
            # timm's MobileNets would still run the stages whose output they drop.
            stage = self.backbone.feature_info.get_dicts()[-1].get("stage")
            if stage and hasattr(self.backbone, "blocks"):
                self.backbone.blocks = self.backbone.blocks[:stage]
        self.channels: list[int] = self.backbone.feature_info.channels()
        self._stride_4 = strides.index(4)
        if settings.instances and strides[:3] != [2, BOX_STRIDE, 8]:
            raise ValueError("it has no maps at strides 2, 4 and 8; set network.instances=false")
        if weights is not None:
            self.backbone.load_state_dict({key: weights[key] for key in self.backbone.state_dict()})
        if not settings.global_gates:
            steady_gates(self.backbone)

    def early_layers(self, stride: int) -> list[nn.Module]:
        """The layers that work at `stride` or finer."""
        levels = self.backbone.feature_info.get_dicts()
        if not (last := [level["module"] for level in levels if level["reduction"] <= stride]):
            return []
        layers = list(self.backbone.modules())
        end = layers.index(list(self.backbone.get_submodule(last[-1]).modules())[-1])
        return [layer for layer in layers[: end + 1] if list(layer.parameters(recurse=False))]

    def forward(self, images: Tensor) -> list[Tensor]:
        """(N, 3, H, W) to feature maps, finest first."""
        return self.backbone(images)

    def stride_4_activations(self, images: Tensor) -> Tensor:
        """(N, 3, H, W) to (N, C, H / 4, W / 4)."""
        return self(images)[self._stride_4]


class PyramidHead(nn.Module):
    """Adds the trunk's maps from coarse to fine (Lin et al., CVPR 2017), and scores the finest."""

    def __init__(self, channels: list[int], width: int, instances: bool) -> None:
        super().__init__()
        # The finest map has most of the pixels and only has to place edges, so it is narrow.
        widths = [max(width // 4, 1)] + [width] * (len(channels) - 1)
        self.laterals = nn.ModuleList(
            nn.Conv2d(count, narrowed, 1) for count, narrowed in zip(channels, widths, strict=True)
        )
        self.blends = nn.ModuleList(
            _block(own, finer) for own, finer in zip(widths[1:], widths, strict=False)
        )
        self.score = nn.Conv2d(widths[0], 1, 3, padding=1)
        # People are rare: starting near that prior keeps the first steps from undoing the trunk.
        nn.init.constant_(self.score.bias, -3.0)  # type: ignore[arg-type]
        self.boxes = BoxHead(width) if instances else None

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        """The trunk's (N, C, h, w) maps, finest first, to (N, 1, h, w) log-odds on the finest.

        With them comes what the `BoxHead` gives, if there is one.
        """
        merged = [self.laterals[-1](features[-1])]
        for level in reversed(range(len(features) - 1)):
            coarse = self.blends[level](merged[0])
            coarse = functional.interpolate(coarse, features[level].shape[2:], mode="bilinear")
            merged.insert(0, self.laterals[level](features[level]) + coarse)
        boxes = [self.boxes(merged[1], merged[2])] if self.boxes else []
        return [self.score(functional.relu(merged[0])), *boxes]


class BoxHead(nn.Module):
    """Has each cell point at the sides of its person's box, as in FCOS (Tian et al., ICCV 2019)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.context = nn.Sequential(_block(width, width), _block(width, width, dilation=2))
        self.cells = nn.Sequential(nn.ReLU(inplace=True), nn.Conv2d(width, 5, 1))
        self.cells[1].bias.data = torch.tensor([0, 0.5, 0, 0.5, -3])

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        """(N, 5, h, w) on the `fine` grid, for `box_cells`."""
        context = functional.interpolate(self.context(coarse), fine.shape[2:], mode="bilinear")
        return self.cells(context + fine)


def box_cells(raw: Tensor) -> Tensor:
    """(N, 5, h, w) from a `BoxHead`'s map: the pixels from each cell's centre to the box's left,
    top, right and bottom, and the log-odds of the IoU that this box will have.
    """
    reaches, quality = raw.float().split(4, dim=1)
    return torch.cat([_USUAL_REACH * reaches.clamp(max=5).exp(), quality], dim=1)


def _block(inputs: int, outputs: int, dilation: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=dilation, dilation=dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
