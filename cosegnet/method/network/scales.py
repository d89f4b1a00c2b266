"""Merging what a `BoxHead` says of ever-halved copies of an image."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from cosegnet.core.arrays import Shape
from cosegnet.method.network.light import BOX_STRIDE

_SHORTEST, _LONGEST = 40, 100  # pixels of a copy; beyond these, another copy suits a person better
_UNSURE = 0.05


def merge_scales(cells: Sequence[Tensor], shape: Shape) -> tuple[Tensor, Tensor]:
    """The (N, h, w, 5) votes, and the (scales, N, h, w) share of each copy in the log-odds.

    `cells` are (N, 5, h, w) for each copy. A copy counts where it is sure of a person who has a
    size that the network was trained on.
    """
    grid, votes, fits = cells[0].shape[2:], [], []
    for level, own in enumerate(cells):
        left, top, right, bottom, odds = own.unbind(1)
        y, x = ((torch.arange(n, device=own.device) + 0.5) * BOX_STRIDE for n in own.shape[2:])
        length = torch.maximum(left + right, top + bottom)
        quality = odds.sigmoid()
        if level:
            quality = quality * (length / _SHORTEST).clamp(max=1)
        if level < len(cells) - 1:
            quality = quality * (_LONGEST / length).clamp(max=1)
        box = x - left, y[:, None] - top, x + right, y[:, None] + bottom
        shares = [side / size for side, size in zip(box, shape[::-1] * 2, strict=True)]
        planes = torch.stack([*shares, quality], dim=1)
        votes.append(functional.interpolate(planes, grid) if level else planes)
        # Where no copy is sure, the two finest have an equal say.
        fits.append((votes[-1][:, 4] + _UNSURE * (level < 2)) ** 2)
        shape = tuple(-(-side // 2) for side in shape)
    surest = votes[0]
    for coarse in votes[1:]:
        surest = torch.where(coarse[:, 4:] > surest[:, 4:], coarse, surest)
    weights = torch.stack(fits)
    return surest.movedim(1, 3), weights / weights.sum(dim=0)
