"""What lets the matcher and the fusion be written once, for the CPU and for a GPU.

An `Array` is either one NumPy image, (H, W) or (H, W, C), or a torch batch of them with one more
axis in front. Arithmetic is the same for both. Each function under `singledispatch` is a kernel:
it is written for NumPy where it stands, and `method.batched` registers its twin for tensors.
"""

import sys
from functools import lru_cache, singledispatch
from typing import Any

import numpy as np

type Array = Any
Shape = tuple[int, ...]
Window = tuple[slice, slice]  # rows and columns
WHOLE: Window = slice(None), slice(None)


def is_batch(array: Array) -> bool:
    return not isinstance(array, np.ndarray | np.generic)


def namespace(array: Array) -> Any:
    """`torch` or `numpy`, for the functions that they share."""
    return sys.modules["torch"] if is_batch(array) else np


def grid_shape(array: Array) -> Shape:
    """(H, W)"""
    return tuple(array.shape[1:3] if is_batch(array) else array.shape[:2])


def has_channels(array: Array) -> bool:
    return array.ndim - is_batch(array) == 3


def as_float(array: Array) -> Array:
    return array.float() if is_batch(array) else array.astype(np.float32, copy=False)


def as_bytes(array: Array) -> Array:
    levels = array.round().clip(0, 255)
    return levels.byte() if is_batch(array) else levels.astype(np.uint8)


def copy_of(array: Array) -> Array:
    return array.clone() if is_batch(array) else array.copy()


def contiguous(array: Array) -> Array:
    return array.contiguous() if is_batch(array) else np.ascontiguousarray(array)


def cut(array: Array, window: Window) -> Array:
    return array[:, *window] if is_batch(array) else array[window]


def beside(values: np.ndarray, like: Array) -> Array:
    """`values` in a form that combines with `like`: for a batch, a batch of one on its device."""
    return namespace(like).tensor(values[None], device=like.device) if is_batch(like) else values


def log_odds(probability: Array) -> Array:
    probability = probability.clip(1e-4, 1 - 1e-4)
    return namespace(probability).log(probability / (1 - probability))


def from_log_odds(odds: Array) -> Array:
    if is_batch(odds):
        return odds.sigmoid()
    return 1 / (1 + np.exp(-odds.clip(min=-80)))  # float32 overflows past 88


def pixel_grid(shape: Shape) -> np.ndarray:
    """(H, W, 2) float32: every pixel's own (x, y)."""
    grid = np.empty((shape[0], shape[1], 2), np.float32)
    grid[..., 0] = np.arange(shape[1])
    grid[..., 1] = np.arange(shape[0])[:, None]
    return grid


@singledispatch
def grid_of(array: Array) -> Array:
    """The `pixel_grid` of an array's own shape. It is shared, and so read-only."""
    return _shared_grid(array.shape[:2])


@lru_cache(maxsize=2)
def _shared_grid(shape: Shape) -> np.ndarray:
    grid = pixel_grid(shape)
    grid.flags.writeable = False
    return grid
