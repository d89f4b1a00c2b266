"""Percentiles of (N, H, W) tensors by counting, which onnxruntime does far faster than sorting.

They are exact for a 16-bit sensor's values, and otherwise within 1/32,000 of the values' range.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from cosegnet.method.ops import contrast

_SIDE = 257  # the bins are searched as a square
_BINS = _SIDE**2
_MANY, _STEP = 100_000, 7  # of this many values, every seventh is enough to place the bins


@dataclass(frozen=True)
class _Histogram:
    """The first bin and the last take whatever lies outside the others. Levels are (N, 1)."""

    totals: Tensor  # (N, _SIDE, _SIDE): the count up to the end of each bin
    least: Tensor
    start: Tensor
    width: Tensor
    greatest: Tensor

    def at(self, ranks: Tensor) -> Tensor:
        """The values that have these (N, K) places in ascending order."""
        ranks = ranks[..., None]
        row = (self.totals[:, None, :-1, -1] <= ranks).float().sum(2)
        totals = self.totals.gather(1, row.long()[..., None].expand(-1, -1, _SIDE))
        bins = row * _SIDE + (totals <= ranks).float().sum(2)
        values = torch.where(bins < _BINS - 1, self.start + (bins - 1) * self.width, self.greatest)
        return torch.where((bins > 0) & (ranks[..., 0] > 0), values, self.least)


@contrast.ascending.register
def _ascending(values: Tensor, usable: Tensor) -> _Histogram:
    values, usable = values.flatten(1), usable.flatten(1)
    least = values.where(usable, torch.inf).amin(1, keepdim=True)
    least = least.where(least < torch.inf, 0)
    values = values.where(usable, least)
    greatest = values.amax(1, keepdim=True)
    # Padding and saturated pixels may lie so far out that they would leave the scene one bin.
    some = values[:, :: _STEP if values.shape[1] > _MANY else 1]
    start = some.where(some > least, greatest).amin(1, keepdim=True)
    span = some.where(some < greatest, least).amax(1, keepdim=True) - start
    width = 2 ** (span / 2**16).clip(min=1e-30).log2().ceil()
    bins = ((values - start) / width + 1).clip(0, _BINS - 1).long()
    counts = values.new_zeros(len(values), _BINS).scatter_add(1, bins, usable.float())
    return _Histogram(counts.cumsum(1).view(-1, _SIDE, _SIDE), least, start, width, greatest)


@contrast.percentiles.register
def _percentiles(ordered: _Histogram, percents: Sequence[float], skipped: Any = 0) -> list[Tensor]:
    first = skipped.flatten(1) if isinstance(skipped, Tensor) else skipped
    last = (ordered.totals[:, -1, -1:] - 1).clip(min=0)
    ranks = first + (last - first) * last.new_tensor(percents) / 100
    below, above = ordered.at(torch.cat([ranks.floor(), ranks.ceil().minimum(last)], 1)).chunk(2, 1)
    return list(below.lerp(above, ranks - ranks.floor()).T[..., None, None])
