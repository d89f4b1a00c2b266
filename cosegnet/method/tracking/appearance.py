"""What a person looks like, as a histogram of their pixels' colours or levels."""

from functools import cache

import numpy as np

from cosegnet.core.people import Sighting

_SMOOTHING = np.array([0.15, 0.7, 0.15])
_COLOR_STEP, _GREY_STEP = 32, 16  # levels
_MOST_PIXELS = 2000


def bins_of(pixels: np.ndarray, is_color: bool) -> np.ndarray:
    """The bin of each uint8 pixel."""
    if not is_color:
        return pixels // _GREY_STEP
    levels, count = pixels // _COLOR_STEP, np.int16(256 // _COLOR_STEP)
    return (levels[..., 0] * count + levels[..., 1]) * count + levels[..., 2]


def looks_of(seen: Sighting, image: np.ndarray) -> np.ndarray:
    places = np.flatnonzero(seen.in_box)
    pixels = image[seen.window].reshape(-1, *image.shape[2:])
    return histogram(pixels.take(places[:: 1 + len(places) // _MOST_PIXELS], axis=0))


def histogram(pixels: np.ndarray) -> np.ndarray:
    """Of (N, 3) colours or (N,) levels. It is smoothed, since a change of light shifts them."""
    is_color = pixels.ndim == 2
    shape = (256 // _COLOR_STEP,) * 3 if is_color else (256 // _GREY_STEP,)
    counts = np.bincount(bins_of(pixels, is_color), minlength=shape[0] ** len(shape)).reshape(shape)
    for _ in shape:
        counts = (counts @ _smoothing(shape[0])).transpose(-1, *range(len(shape) - 1))
    return counts.ravel() / counts.sum()


def likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The Bhattacharyya coefficient, from 0 to 1, of each of N histograms with each of M.

    >>> dark, light = (histogram(np.full(9, level, np.uint8)) for level in (20, 200))
    >>> likeness(np.array([dark]), np.array([dark, light])).round(2).tolist()
    [[1.0, 0.0]]
    """
    return np.sqrt(first) @ np.sqrt(second).T


@cache
def _smoothing(bins: int) -> np.ndarray:
    return np.sum([w * np.eye(bins, k=k) for k, w in enumerate(_SMOOTHING, -1)], axis=0)
