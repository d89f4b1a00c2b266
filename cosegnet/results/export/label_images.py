"""PNG images in which each person has one value, and all else is zero."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import DTypeLike

from cosegnet.core.arrays import Shape
from cosegnet.core.people import Sighting
from cosegnet.data.io.decoding import encode


def label_png(
    shape: Shape, dtype: DTypeLike, people: Iterable[tuple[Sighting, int | np.ndarray]]
) -> bytes:
    """`shape` is (H, W), or (H, W, 3) where the values are RGB. Only people's boxes are visited."""
    if not (people := list(people)):
        return _blank(shape, np.dtype(dtype))
    image = np.zeros(shape, dtype)
    planes = np.moveaxis(np.atleast_3d(image), 2, 0)  # one at a time is several times as fast
    for seen, value in people:
        for plane, level in zip(planes, np.ravel(value).tolist(), strict=True):
            plane[seen.window][seen.in_box] = level
    return encode(image, ".png")


@lru_cache(maxsize=8)
def _blank(shape: Shape, dtype: np.dtype) -> bytes:
    """Most of a fixed camera's frames show nobody."""
    return encode(np.zeros(shape, dtype), ".png")
