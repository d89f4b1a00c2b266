"""A faster copy of a trained network: what only scales channels is folded into the convolutions."""

from contextlib import suppress
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from cosegnet.core.views import VIEWS
from cosegnet.method.network.gates import SteadyGate
from cosegnet.method.network.model import CoSegNet, normalize
from cosegnet.method.network.packing import agree

type _Links = list[tuple[nn.Module, nn.Module]]
type _Replacements = dict[nn.Module, nn.Module]


@torch.inference_mode(False)  # its tensors have no versions
@torch.no_grad()
def folded(network: CoSegNet) -> CoSegNet:
    """The same function as `network` in evaluation mode. Later training does not reach it."""
    copy, trial = deepcopy(network).eval().requires_grad_(False), trial_images(2, network.device)
    expected, links = _traced(copy, trial)
    replacements = _folds(links)
    for parent in list(copy.modules()):
        for name, child in parent.named_children():
            setattr(parent, name, replacements.get(child, child))
    # A backbone may send a convolution's output to a shortcut as well, and is then left whole.
    with suppress(RuntimeError, ValueError):  # which may leave maps that do not fit
        if all(map(agree, copy.maps(trial, VIEWS), expected, strict=True)):
            return copy
    return deepcopy(network).eval().requires_grad_(False)


def trial_images(count: int, device: torch.device) -> Tensor:
    """(N, 3, 32, 64), as the trunk takes them."""
    levels = torch.arange(count * 3 * 32 * 64, device=device) * 37 % 255.0
    return normalize(levels.view(count, 3, 32, 64))


def fold_norm(convolution: nn.Conv2d, norm: Any, eps: float) -> None:
    """Make `convolution` do the work of the batch `norm` that follows it."""
    statistics = norm.running_mean, norm.running_var, eps
    convolution.weight, convolution.bias = fuse_conv_bn_weights(
        convolution.weight, convolution.bias, *statistics, norm.weight, norm.bias
    )


def _folds(links: _Links) -> _Replacements:
    replacements: _Replacements = {}
    for first, second in links:
        if type(first) is nn.Conv2d and isinstance(second, nn.BatchNorm2d):
            fold_norm(first, second, second.eps)
            replacements[second] = getattr(second, "act", nn.Identity())  # timm's carry their own
        elif isinstance(first, SteadyGate) and type(second) is nn.Conv2d and second.groups == 1:
            second.weight *= first.squeeze(first.mean)
            replacements[first] = nn.Identity()
    return replacements


def _traced(network: CoSegNet, images: Tensor) -> tuple[list[Tensor], _Links]:
    """The outputs, and each pair of layers of which the second was fed straight from the first."""
    makers: dict[Tensor, tuple[nn.Module, int]] = {}
    links = []

    def feed(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        # A shortcut that is added in place leaves the same tensor, in a later version.
        maker, version = makers.get(inputs[0], (None, None))
        if maker and version == inputs[0]._version:
            links.append((maker, layer))

    def record(layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        makers[output] = layer, output._version

    kinds = nn.Conv2d, nn.BatchNorm2d, SteadyGate
    layers = [layer for layer in network.modules() if isinstance(layer, kinds)]
    hooks = [layer.register_forward_pre_hook(feed) for layer in layers]
    hooks += [layer.register_forward_hook(record) for layer in layers]
    outputs = network.maps(images, VIEWS)
    for hook in hooks:
        hook.remove()
    return outputs, links
