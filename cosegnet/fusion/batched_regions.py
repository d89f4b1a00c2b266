"""Connected regions of (N, H, W) masks. Only their boxes go to the host."""

import torch
from torch import Tensor
from torch.nn import functional

from cosegnet.fusion.regions import Region, connected_regions


@connected_regions.register
def _connected_regions(masks: Tensor) -> tuple[Tensor, list[Region]]:
    images = torch.arange(len(masks), device=masks.device)[:, None, None]
    labels = (_last_pixels(masks) * len(masks) + images) * masks  # distinct over the whole batch
    _, y, x = masks.nonzero().unbind(1)
    names, region, areas = labels[masks].unique(return_inverse=True, return_counts=True)
    left, top, right, bottom = (
        torch.zeros_like(names).scatter_reduce(0, region, position, end, include_self=False)
        for end in ("amin", "amax")
        for position in (x, y)
    )
    sizes = right - left + 1, bottom - top + 1
    rows = torch.stack([names, names % len(masks), left, top, *sizes, areas], dim=1)
    return labels, [Region(label, (slice(n, n + 1),), *box) for label, n, *box in rows.tolist()]


def _last_pixels(masks: Tensor) -> Tensor:
    """Label each region with the number of its last pixel, counted from 1.

    Each pixel points at a later one of its region. Hooking and then jumping along the pointers
    (Shiloach and Vishkin, 1982) takes few rounds, however winding the region is.
    """
    numbers = torch.arange(1, masks[0].numel() + 1, device=masks.device)
    pointers = functional.pad(numbers * masks.flatten(1), (1, 0))
    while True:
        labels = pointers[:, 1:].reshape(masks.shape)
        # float32 holds pixel numbers exactly at any working size.
        nearby = functional.max_pool2d(labels.float(), 3, stride=1, padding=1).long() * masks
        hooked = pointers.scatter_reduce(1, labels.flatten(1), nearby.flatten(1), "amax")
        for _ in range(4):
            hooked = hooked.gather(1, hooked)
        if hooked.equal(pointers):
            return labels
        pointers = hooked
