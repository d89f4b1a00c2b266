"""The image kernels for (N, H, W) and (N, H, W, C) tensors.

They are kornia's where that is as fast and agrees with OpenCV. Resizing and halving are products
with matrices of the CPU kernel's own response to each pixel, so that the two cannot differ.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from math import gcd
from typing import Any

import numpy as np
import torch
from kornia import color, filters
from torch import Tensor
from torch.nn import functional

from cosegnet.core import arrays
from cosegnet.core.arrays import Shape, as_bytes, grid_shape, has_channels
from cosegnet.method.ops import imaging


@lru_cache(maxsize=256)
def _matrix(kernel: Callable[..., Any], length: int, device: torch.device, *options: Any) -> Tensor:
    """(new length, length): what `kernel` does down one column."""
    columns = np.eye(length, dtype=np.float32)[..., None]
    return torch.tensor(np.hstack([kernel(column, *options) for column in columns]), device=device)


def _by_planes(function: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
    """Apply a function of (N, C, H, W) floats, and return to the layout and type of `images`."""
    planes = function((images.movedim(-1, 1) if has_channels(images) else images[:, None]).float())
    values = planes.movedim(1, -1) if has_channels(images) else planes[:, 0]
    # OpenCV rounds halves up.
    return as_bytes((values + 0.5).floor()) if images.dtype == torch.uint8 else values


@imaging.resize.register
def _resize(images: Tensor, shape: Shape) -> Tensor:
    if grid_shape(images) == shape[:2]:
        return images
    return _by_planes(partial(_resized, height=shape[0], width=shape[1]), images)


def _resized(planes: Tensor, height: int, width: int) -> Tensor:
    rows, columns = planes.shape[2:]
    if (rows, columns) == (2 * height, 2 * width):
        return functional.avg_pool2d(planes, 2)
    if (2 * rows, 2 * columns) == (height, width):
        return functional.interpolate(planes, scale_factor=2, mode="bilinear")
    across = _matrix(imaging.resize, columns, planes.device, (width, 1))
    if height > rows:
        return _matrix(imaging.resize, rows, planes.device, (height, 1)) @ (planes @ across.T)
    # Averaging repeats itself in bands of rows, so one band's small matrix serves them all.
    bands = gcd(rows, height)
    down = _matrix(imaging.resize, rows // bands, planes.device, (height // bands, 1))
    return (down @ planes.unflatten(2, (bands, -1))).flatten(2, 3) @ across.T


@imaging.halve.register
def _halve(images: Tensor) -> Tensor:
    down, across = (_matrix(imaging.halve, side, images.device) for side in grid_shape(images))
    return _by_planes(lambda planes: down @ planes @ across.T, images)


@imaging.blur.register
def _blur(images: Tensor, sigma: float) -> Tensor:
    """With OpenCV's radius. NumPy's mirror, unlike torch's, may be wider than the image."""
    radius = round(sigma * (6 if images.dtype == torch.uint8 else 8) + 1) // 2
    rows, columns = (np.pad(range(n), radius, "reflect").tolist() for n in grid_shape(images))
    taps = filters.get_gaussian_kernel1d(2 * radius + 1, float(sigma), device=images.device)
    blur = partial(filters.filter2d_separable, kernel_x=taps, kernel_y=taps, padding="valid")
    return _by_planes(blur, images[:, rows][:, :, columns])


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
    count = max(len(images), len(points))
    grid = (2 * points + 1) / points.new_tensor(grid_shape(images)[::-1]) - 1
    images, grid = (one.expand(count, *one.shape[1:]) for one in (images, grid))
    read = partial(functional.grid_sample, grid=grid, padding_mode="border", align_corners=False)
    return _by_planes(read, images)


@imaging.as_rgb.register
def _as_rgb(images: Tensor) -> Tensor:
    return images if has_channels(images) else images[..., None].expand(-1, -1, -1, 3)


@imaging.as_grey.register
def _as_grey(images: Tensor) -> Tensor:
    return _by_planes(color.rgb_to_grayscale, images)[..., 0] if has_channels(images) else images


@arrays.grid_of.register
def _grid_of(images: Tensor) -> Tensor:
    y, x = (torch.arange(side, device=images.device).float() for side in grid_shape(images))
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), dim=-1)[None]
