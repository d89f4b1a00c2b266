"""The CRF's spatial filter: a Gaussian along rows and then columns, for chosen blocks of pixels."""

import math
from functools import lru_cache

import numpy as np

from cosegnet.fusion.kernels import part
from cosegnet.method.ops.lanes import LANES, load, store

GROUP = 4  # blocks that are filtered together, to share the loop and its taps


def spatial_taps(sigma: float, longest_side: int) -> np.ndarray:
    """Return the float32 taps, which callers share and must not change."""
    return _taps(float(sigma), min(math.ceil(3 * sigma), longest_side))


@lru_cache(maxsize=32)
def _taps(sigma: float, radius: int) -> np.ndarray:
    return np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2).astype(np.float32)


@part
def write_norm(taps: np.ndarray, length: int, norm: np.ndarray) -> None:
    """Write one over the root of the filtered ones of a line."""
    radius = len(taps) // 2
    for place in range(length):
        total = 0.0
        for tap in range(max(radius - place, 0), min(radius + length - place, len(taps))):
            total += taps[tap]
        norm[place] = 1 / math.sqrt(total)


@part
def smooth(
    plane: np.ndarray,
    centers: np.ndarray,
    count: int,
    stride: int,
    taps: np.ndarray,
    result: np.ndarray,
) -> None:
    """Filter the blocks at the first `count` flat indices of `centers`, with taps `stride` apart.

    The results lie end to end. They need room for a whole last `GROUP`.
    """
    radius, last = len(taps) // 2, count - 1
    for first in range(0, count, GROUP):
        i, j = centers[first], centers[min(first + 1, last)]
        k, m = centers[min(first + 2, last)], centers[min(first + 3, last)]
        a, b, c, d = load(plane, i), load(plane, j), load(plane, k), load(plane, m)
        for distance in range(1, radius + 1):
            tap, offset = taps[np.uintp(radius + distance)], distance * stride
            a = a + (load(plane, i - offset) + load(plane, i + offset)) * tap
            b = b + (load(plane, j - offset) + load(plane, j + offset)) * tap
            c = c + (load(plane, k - offset) + load(plane, k + offset)) * tap
            d = d + (load(plane, m - offset) + load(plane, m + offset)) * tap
        for member, total in enumerate((a, b, c, d)):
            store(result, (first + member) * LANES, total)


@part
def dilate(marks: np.ndarray, reach: int, stride: int, result: np.ndarray) -> None:
    """Give each place the bits of the flat `marks` up to `reach` strides away."""
    for place in range(len(marks)):
        result[place] = marks[place]
    for distance in range(1, reach + 1):
        later, later_result = marks[distance * stride :], result[distance * stride :]
        for place in range(len(later)):
            result[place] |= later[place]
        for place in range(len(later)):
            later_result[place] |= marks[place]
