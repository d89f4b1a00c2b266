"""Choi et al.'s network: a VGG-16 FCN-8s (Long et al., CVPR 2015), shared through conv3_3."""

from typing import cast

from torch import Tensor, nn
from torch.nn import functional

# Output channels of each convolution; 0 is a pooling layer.
_LAYERS = (64, 64, 0, 128, 128, 0, 256, 256, 256, 0, 512, 512, 512, 0, 512, 512, 512, 0)
_CONV3_3, _POOL3, _POOL4, _POOL5 = 9, 10, 14, 18


def _layers(start: int, stop: int, weights: dict[str, Tensor] | None) -> nn.Sequential:
    """`_LAYERS[start:stop]`, filled from timm's VGG-16, which numbers the ReLUs too."""
    modules: list[nn.Module] = []
    channels, index = 3, 0
    for position, width in enumerate(_LAYERS[:stop]):
        if position >= start and width:
            convolution = nn.Conv2d(channels, width, 3, padding=1)
            modules += [_filled(convolution, weights, f"features.{index}"), nn.ReLU(inplace=True)]
        elif position >= start:
            modules.append(nn.MaxPool2d(2, ceil_mode=True))
        channels, index = width or channels, index + (2 if width else 1)
    return nn.Sequential(*modules)


def _filled(layer: nn.Conv2d, weights: dict[str, Tensor] | None, name: str) -> nn.Conv2d:
    """A layer narrower than VGG's takes the first of its filters."""
    if weights is not None:
        outputs, inputs = layer.weight.shape[:2]
        kernel = weights[f"{name}.weight"][:outputs, :inputs]
        layer.load_state_dict({"weight": kernel, "bias": weights[f"{name}.bias"][:outputs]})
    return layer


class VggTrunk(nn.Module):
    def __init__(self, weights: dict[str, Tensor] | None) -> None:
        super().__init__()
        self.to_conv3_3 = _layers(0, _CONV3_3, weights)

    def forward(self, images: Tensor) -> list[Tensor]:
        """(N, 3, H, W) to one map, (N, 256, H / 4, W / 4)."""
        return [self.to_conv3_3(images)]

    def stride_4_activations(self, images: Tensor) -> Tensor:
        return self.to_conv3_3(images)


class FcnHead(nn.Module):
    def __init__(self, width: int, weights: dict[str, Tensor] | None) -> None:
        super().__init__()
        to_fc7 = nn.Sequential(
            _layers(_POOL4, _POOL5, weights),
            _filled(nn.Conv2d(512, width, 7, padding=3), weights, "pre_logits.fc1"),
            nn.ReLU(inplace=True),
            nn.Dropout(),
            _filled(nn.Conv2d(width, width, 1), weights, "pre_logits.fc2"),
            nn.ReLU(inplace=True),
            nn.Dropout(),
        )
        self.stages = nn.ModuleList(
            [_layers(_CONV3_3, _POOL3, weights), _layers(_POOL3, _POOL4, weights), to_fc7]
        )
        self.scores = nn.ModuleList(nn.Conv2d(count, 1, 1) for count in (256, 512, width))
        for parameter in self.scores.parameters():
            nn.init.zeros_(parameter)

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        """The trunk's map to (N, 1, H / 8, W / 8) log-odds, and no boxes."""
        return [self.scored(self.maps(features))]

    @property
    def score_layers(self) -> list[nn.Conv2d]:
        return cast(list[nn.Conv2d], list(self.scores))

    def maps(self, features: list[Tensor], count: int = 3) -> list[Tensor]:
        """The first `count` of pool3, pool4 and fc7."""
        maps = features[:1]
        for stage in list(self.stages)[:count]:
            maps.append(stage(maps[-1]))
        return maps[1:]

    def scored(self, maps: list[Tensor]) -> Tensor:
        scores = [self.scores[index](one) for index, one in enumerate(maps)]
        total = scores.pop()
        for finer in reversed(scores):
            total = finer + functional.interpolate(total, finer.shape[2:], mode="bilinear")
        return total
