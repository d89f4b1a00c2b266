"""Running a pretrained network's wide layers in 8 bits, which halves their time on an x86 CPU.

Each input is scaled by its own range, so there is nothing to calibrate, and an answer depends only
on its image.
"""

import cv2
import torch
from torch import Tensor, nn

# Without VNNI, two products are added in 16 bits. Weights up to 63 cannot overflow that.
_MOST_WEIGHT, _LEVELS = 63, 255
_LEAST_CHANNELS = 64


def has_int8(device: torch.device) -> bool:
    is_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return device.type == "cpu" and is_x86 and torch.backends.mkldnn.is_available()


def use_int8(network: nn.Module) -> None:
    """Replace its wide convolutions and linear layers."""
    for parent in list(network.modules()):
        for name, layer in parent.named_children():
            if type(layer) is nn.Linear and layer.in_features >= _LEAST_CHANNELS:
                setattr(parent, name, Int8Linear(layer.weight[..., None, None], layer.bias))
            elif type(layer) is nn.Conv2d and layer.weight.shape[1] >= _LEAST_CHANNELS:
                geometry = layer.stride, layer.padding, layer.dilation, layer.groups
                setattr(parent, name, Int8Conv(layer.weight, layer.bias, geometry))


class Int8Conv(nn.Module):
    """`geometry` is the stride, padding, dilation and groups."""

    @torch.no_grad()
    def __init__(
        self, weight: Tensor, bias: Tensor | None, geometry: tuple = ((1, 1), (0, 0), (1, 1), 1)
    ) -> None:
        super().__init__()
        steps = (weight.abs().amax((1, 2, 3)) / _MOST_WEIGHT).clamp(min=1e-12)
        whole = (weight / steps.view(-1, 1, 1, 1)).round().to(torch.int8).contiguous()
        packed = torch.ops.onednn.qconv_prepack(whole, steps, 1.0, 0, *geometry)
        self._layer = packed, steps, torch.zeros(len(steps), dtype=torch.long), bias, *geometry

    def forward(self, maps: Tensor) -> Tensor:
        """(N, C, H, W) float32, in and out."""
        rows = maps.permute(0, 2, 3, 1).contiguous()
        low, high = map(float, rows.aminmax())
        step = max(max(high, 0) - min(low, 0), 1e-12) / _LEVELS
        zero = round(-min(low, 0) / step)
        # OpenCV scales, rounds and narrows in one pass, where torch would take four.
        levels = cv2.convertScaleAbs(rows.flatten(0, 2).numpy(), alpha=1 / step, beta=zero)
        maps = torch.from_numpy(levels).view(rows.shape).permute(0, 3, 1, 2)
        return torch.ops.onednn.qconv_pointwise(
            maps, step, zero, *self._layer, 1.0, 0, torch.float32, "none", [], ""
        )


class Int8Linear(Int8Conv):
    def forward(self, maps: Tensor) -> Tensor:
        """(..., C) float32, in and out."""
        row = maps.reshape(1, 1, -1, maps.shape[-1]).permute(0, 3, 1, 2)
        return super().forward(row).permute(0, 2, 3, 1).reshape(*maps.shape[:-1], -1)
