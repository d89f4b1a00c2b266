"""The CRF of `fusion.mean_field` for many patches at once, as one long list of pixels."""

import itertools
import math
import operator
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from cosegnet.fusion.crf import CrfParameters
from cosegnet.fusion.lattice import lattice_basis
from cosegnet.fusion.mean_field import MIN_PROBABILITY
from cosegnet.fusion.regions import Patch
from cosegnet.fusion.spatial import spatial_taps

Filter = Callable[[Tensor], Tensor]


def solve_patches(patches: Sequence[Patch], parameters: CrfParameters) -> list[Tensor]:
    """Each patch holds (N, h, w) probabilities and (N, h, w, 3) guidance, in any size."""
    unary = torch.cat([patch.probability.flatten() for patch in patches]).logit(MIN_PROBABILITY)
    bilateral, spatial = patch_kernels(patches, parameters)
    logits = unary
    for _ in range(parameters.iterations):
        votes = (logits / 2).tanh()
        logits = unary + parameters.bilateral_weight * bilateral(votes)
        logits += parameters.spatial_weight * spatial(votes)
    parts = logits.sigmoid().split([patch.probability.numel() for patch in patches])
    return [part.view(p.probability.shape) for part, p in zip(parts, patches, strict=True)]


def patch_kernels(patches: Sequence[Patch], parameters: CrfParameters) -> tuple[Filter, Filter]:
    """The bilateral and the spatial filter, for the patches' pixels in one row.

    Gradients pass through the values that are filtered.
    """
    colors = torch.cat([patch.guidance.reshape(-1, 3) for patch in patches])
    ones = patches[0].probability.new_ones(len(colors))
    rows = [(*p.probability.shape[1:], p.bilateral_sigma) for p in patches for _ in p.probability]
    table = ones.new_tensor(rows)
    heights, widths, sigmas = table[:, 0].long(), table[:, 1].long(), table[:, 2]
    areas = heights * widths
    image = torch.repeat_interleave(areas, output_size=len(ones))
    place = torch.arange(len(ones), device=ones.device) - (areas.cumsum(0) - areas)[image]
    x, y = place % widths[image], place // widths[image]

    positions = torch.stack([x, y], dim=1) / sigmas[image, None]
    features = torch.cat([positions, colors / parameters.color_sigma], dim=1)
    return (
        _normalized(_lattice_filter(features, image), ones),
        _normalized(_gaussian_filter(x, y, image, heights, parameters.spatial_sigma), ones),
    )


def _normalized(kernel: Filter, ones: Tensor) -> Filter:
    norm = kernel(ones).rsqrt()
    return lambda values: norm * kernel(norm * values)


def _gaussian_filter(x: Tensor, y: Tensor, image: Tensor, heights: Tensor, sigma: float) -> Filter:
    """Lays the images one below the other, too far apart to reach each other."""
    width = int(x.max()) + 1
    gaussian = spatial_taps(sigma, max(width, int(heights.max())))
    taps, radius = torch.tensor(gaussian, device=x.device), len(gaussian) // 2
    ends = (heights + radius).cumsum(0)
    height, index = int(ends[-1]), ((ends - heights)[image] + y) * width + x

    def kernel(values: Tensor) -> Tensor:
        sheet = values.new_zeros(height * width).scatter_(0, index, values).view(1, height, width)
        row = taps.to(values.dtype).view(1, 1, 1, -1)
        sheet = functional.conv2d(sheet, row, padding=(0, radius))
        return functional.conv2d(sheet, row.mT, padding=(radius, 0)).take(index)

    return kernel


def _lattice_filter(features: Tensor, image: Tensor) -> Filter:
    """Splat, blur and slice (P, 5) features as `fusion.lattice` does, each image by itself."""
    basis = features.new_tensor(lattice_basis())
    coordinates = (features[:, None] * basis).sum(2)  # a matrix product might drop to TF32
    origins = coordinates.floor()
    fractions, axes = (coordinates - origins).sort(dim=1, descending=True, stable=True)
    weights = functional.pad(fractions, (1, 0), value=1) - functional.pad(fractions, (0, 1))

    # A vertex's key numbers it within a box that also holds every neighbour, and then by image.
    origins = (origins - origins.amin(0)).long() + 1
    extents = (origins.amax(0) + 3).tolist()
    if math.prod(extents) * (int(image[-1]) + 1) >= 2**63:
        raise ValueError("bilateral_sigma and color_sigma are too small for a batch of this size")
    *steps, image_step = itertools.accumulate([1, *extents], operator.mul)
    along = image.new_tensor(steps)
    first = (origins * along).sum(1) + image * image_step
    corner_keys = first[:, None] + functional.pad(along[axes].cumsum(1), (1, 0))
    keys, corners = corner_keys.unique(return_inverse=True)
    neighbors = [[_find(keys, sign * step) for sign in (-1, 1)] for step in (*steps, sum(steps))]

    def kernel(values: Tensor) -> Tensor:
        shares = (weights * values[:, None]).flatten()
        vertices = values.new_zeros(len(keys)).index_add_(0, corners.flatten(), shares)
        for before, after in neighbors:
            padded = functional.pad(vertices, (0, 1))
            vertices = vertices + (padded[before] + padded[after]) / 2
        return (vertices[corners] * weights).sum(1)

    return kernel


def _find(keys: Tensor, step: int) -> Tensor:
    """The index of each sorted key plus `step`, or one past the end if there is no such key."""
    index = torch.searchsorted(keys, keys + step).clamp(max=len(keys) - 1)
    return torch.where(keys[index] == keys + step, index, len(keys))
