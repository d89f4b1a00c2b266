"""Making a backbone's output depend only on each pixel's surroundings.

A squeeze-and-excitation gate reads the mean of the whole image. Training sees small crops full of
people and prediction sees whole frames, so such a gate would behave differently in the two.
"""

from timm.models._efficientnet_blocks import SqueezeExcite
from torch import Tensor, nn

_MOMENTUM = 0.05


class SteadyGate(nn.Module):
    """A gate that reads the running mean of its training inputs, as batch norm does."""

    mean: Tensor
    batches: Tensor

    def __init__(self, gate: SqueezeExcite) -> None:
        super().__init__()
        self.squeeze = nn.Sequential(gate.conv_reduce, gate.act1, gate.conv_expand, gate.gate)
        weight = gate.conv_reduce.weight
        self.register_buffer("mean", weight.new_zeros(1, weight.shape[1], 1, 1))
        self.register_buffer("batches", weight.new_zeros(()))

    def forward(self, features: Tensor) -> Tensor:
        """(N, C, h, w), with each channel scaled (Hu, Shen and Sun, CVPR 2018)."""
        if self.training:
            self.batches += 1
            share = (1 / self.batches).clamp(min=_MOMENTUM)
            self.mean.lerp_(features.detach().mean((0, 2, 3), keepdim=True), share)
        return features * self.squeeze(self.mean)


def steady_gates(backbone: nn.Module) -> None:
    for parent in list(backbone.modules()):
        for name, child in parent.named_children():
            if isinstance(child, SqueezeExcite):
                setattr(parent, name, SteadyGate(child))
