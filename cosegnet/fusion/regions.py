"""A CRF for each person, with a reach that suits that person's size.

One reach for the whole image either erases far people or is too short to mend near ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import singledispatch

import cv2
import numpy as np

from cosegnet.core.arrays import Array, Window, copy_of, namespace
from cosegnet.core.settings import CrfSettings
from cosegnet.method.ops.windows import within

# In pixels. A pedestrian 25 px tall covers about 150.
_SPECK_AREA = 16
_MIN_MARGIN = 3
_SMALL_AND_LARGE = 400, 4000


@dataclass(frozen=True)
class Patch:
    """One CRF to solve. Patches of many sizes can be solved together."""

    probability: Array
    guidance: Array
    bilateral_sigma: float


SolvePatches = Callable[[Sequence[Patch]], list[Array]]


@dataclass(frozen=True)
class Region:
    label: int
    image: tuple[slice, ...]  # picks its image out of a batch; empty for one image
    x: int
    y: int
    width: int
    height: int
    area: int

    def window(self, margin: int) -> tuple[slice, ...]:
        rows = slice(max(self.y - margin, 0), self.y + self.height + margin)
        return *self.image, rows, slice(max(self.x - margin, 0), self.x + self.width + margin)


@singledispatch
def connected_regions(mask: Array) -> tuple[Array, list[Region]]:
    """Each pixel's label, 0 outside the bool `mask`, and the 8-connected regions."""
    labels = np.zeros(mask.shape, np.int32)
    x, y, width, height = cv2.boundingRect(marked := mask.view(np.uint8))
    if not width:
        return labels, []
    part = np.s_[y : y + height, x : x + width]
    count, labels[part], boxes, _ = cv2.connectedComponentsWithStats(marked[part])
    boxes[:, :2] += x, y
    return labels, [Region(label, (), *boxes[label].tolist()) for label in range(1, count)]


def refine_regions(
    probability: Array, guidance: Callable[[Window], Array], solve: SolvePatches, crf: CrfSettings
) -> Array:
    """Solve around each region over `crf.threshold`, with a sigma that grows with its size.

    Specks and regions that never pass `crf.min_peak` are dropped. Pixels far from every region
    keep their (H, W) `probability`. `guidance` is asked only for the part around the people.
    """
    labels, regions = connected_regions(probability > crf.threshold)
    peaked = set(namespace(labels).unique(labels[probability > crf.min_peak]).tolist())
    refined = copy_of(probability)
    # Smaller regions come last, so that a large neighbour's long reach does not decide for them.
    regions.sort(key=lambda region: (-region.area, region.y, region.x))
    people = [region for region in regions if region.area >= _SPECK_AREA and region.label in peaked]
    if people:
        sigmas = [min(max(crf.person_reach * p.area**0.5, 1), crf.bilateral_sigma) for p in people]
        windows = [p.window(int(s) + _MIN_MARGIN) for p, s in zip(people, sigmas, strict=True)]
        guides = _guides(guidance, windows)
        patches = [
            Patch(_even_at(_threshold(p.area, crf), probability[window]), guide, sigma)
            for p, window, guide, sigma in zip(people, windows, guides, sigmas, strict=True)
        ]
        for person, window, result in zip(people, windows, solve(patches), strict=True):
            free = (labels[window] == person.label) | (labels[window] == 0)
            refined[window] = namespace(result).where(free, result, refined[window])
    kept = {person.label for person in people}
    for dropped in (region for region in regions if region.label not in kept):
        refined[dropped.window(0)] *= labels[dropped.window(0)] != dropped.label
    return refined


def _guides(guidance: Callable[[Window], Array], windows: list[tuple[slice, ...]]) -> list[Array]:
    """The guidance in each window. A batch's are cut from one that covers them all."""
    if len(windows[0]) == 2:
        return [guidance((rows, columns)) for rows, columns in windows]
    rows, columns = (
        slice(min(one[axis].start for one in windows), max(one[axis].stop for one in windows))
        for axis in (-2, -1)
    )
    guide = guidance((rows, columns))
    return [guide[image, *within((rows, columns), (ys, xs))] for image, ys, xs in windows]


def _threshold(area: int, crf: CrfSettings) -> float:
    """Heads mark too little of small people, and too much of large ones."""
    return float(
        np.interp(np.log(area), np.log(_SMALL_AND_LARGE), (crf.threshold, crf.large_threshold))
    )


def _even_at(threshold: float, probability: Array) -> Array:
    """Shift the log-odds, so that `threshold` becomes 0.5."""
    person = probability * (1 - threshold)
    return person / (person + (1 - probability) * threshold)
