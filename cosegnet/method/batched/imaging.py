"""The image kernels for (N, H, W) and (N, H, W, C) tensors.

The separable ones are two matrix products. The matrices are the CPU kernel's own response to each
pixel, so borders and rounding of sizes cannot differ between the two.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cosegnet.core import arrays
from cosegnet.core.arrays import Shape, as_bytes, grid_shape, has_channels
from cosegnet.method.ops import contrast, imaging

_GREY_WEIGHTS = (0.299, 0.587, 0.114)


@lru_cache(maxsize=256)
def _matrix(kernel: Callable[..., Any], length: int, device: torch.device, *options: Any) -> Tensor:
    """(new length, length): what `kernel` does down one column."""
    columns = np.eye(length, dtype=np.float32)[..., None]
    return torch.tensor(np.hstack([kernel(column, *options) for column in columns]), device=device)


def _separable(images: Tensor, down: Tensor, across: Tensor) -> Tensor:
    planes = images.movedim(-1, 1) if has_channels(images) else images
    planes = down @ planes.float() @ across.T
    return _typed_as(planes.movedim(1, -1) if has_channels(images) else planes, images)


def _typed_as(values: Tensor, images: Tensor) -> Tensor:
    """OpenCV rounds halves up."""
    return as_bytes((values + 0.5).floor()) if images.dtype == torch.uint8 else values


def _both_ways(images: Tensor, kernel: Callable[..., Any], *options: Any) -> Tensor:
    down, across = (_matrix(kernel, n, images.device, *options) for n in grid_shape(images))
    return _separable(images, down, across)


@imaging.resize.register
def _resize(images: Tensor, shape: Shape) -> Tensor:
    if grid_shape(images) == shape[:2]:
        return images
    down, across = (
        _matrix(imaging.resize, old, images.device, (new, 1))
        for old, new in zip(grid_shape(images), shape[:2], strict=True)
    )
    return _separable(images, down, across)


@imaging.halve.register
def _halve(images: Tensor) -> Tensor:
    return _both_ways(images, imaging.halve)


@imaging.blur.register
def _blur(images: Tensor, sigma: float) -> Tensor:
    return _both_ways(images, imaging.blur, sigma)


@imaging.slopes.register
def _slopes(images: Tensor) -> tuple[Tensor, Tensor]:
    padded = functional.pad(images, (1, 1, 1, 1), mode="reflect")
    dx, dy = padded[..., 2:] - padded[..., :-2], padded[:, 2:] - padded[:, :-2]
    return (
        (dx[:, :-2] + 2 * dx[:, 1:-1] + dx[:, 2:]) / 8,
        (dy[..., :-2] + 2 * dy[..., 1:-1] + dy[..., 2:]) / 8,
    )


@imaging.sample.register
def _sample(images: Tensor, points: Tensor) -> Tensor:
    planes = (images.movedim(-1, 1) if has_channels(images) else images[:, None]).float()
    count = max(len(images), len(points))
    grid = (2 * points + 1) / points.new_tensor(grid_shape(images)[::-1]) - 1
    planes, grid = (values.expand(count, -1, -1, -1) for values in (planes, grid))
    planes = functional.grid_sample(planes, grid, padding_mode="border", align_corners=False)
    return _typed_as(planes.movedim(1, -1) if has_channels(images) else planes[:, 0], images)


@imaging.as_rgb.register
def _as_rgb(images: Tensor) -> Tensor:
    return images if has_channels(images) else images[..., None].expand(-1, -1, -1, 3)


@imaging.as_grey.register
def _as_grey(images: Tensor) -> Tensor:
    if not has_channels(images):
        return images
    return _typed_as((images * torch.tensor(_GREY_WEIGHTS, device=images.device)).sum(-1), images)


@contrast.ascending.register
def _ascending(values: Tensor, usable: Tensor) -> Tensor:
    return values.where(usable, torch.inf).flatten(1).sort().values


@contrast.percentiles.register
def _percentiles(ordered: Tensor, percents: Sequence[float], skipped: Any = 0) -> list[Tensor]:
    first = skipped.flatten(1) if isinstance(skipped, Tensor) else skipped
    last = ((ordered < torch.inf).sum(1, keepdim=True) - 1).clip(min=0)
    ranks = first + (last - first) * ordered.new_tensor(percents) / 100
    below, above = (ordered.gather(1, rank.long()) for rank in (ranks, ranks.ceil().minimum(last)))
    return list(below.lerp(above, ranks - ranks.floor()).T[..., None, None])


@arrays.grid_of.register
def _grid_of(images: Tensor) -> Tensor:
    y, x = (torch.arange(side, device=images.device).float() for side in grid_shape(images))
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), dim=-1)[None]
