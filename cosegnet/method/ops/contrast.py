"""Spreading a thermal frame's own range over 0-255, so that bit depth and units do not matter.

Nothing here branches on a tensor's values, so that an exported model can carry the same steps.
"""

from collections.abc import Sequence
from functools import singledispatch

import cv2
import numba
import numpy as np

from cosegnet.core.arrays import Array, as_bytes, as_float, grid_shape, is_batch, namespace
from cosegnet.method.ops.imaging import blur, fit_shape, resize

_LOW, _AMBIENT, _HIGH = 1.0, 30.0, 99.9
_MIN_RANGE_OVER_NOISE = 25.0
_LEAST_SCENE, _FAR_BELOW = 0.25, 4.0
_SEARCH_SIZE, _BINS_A_LEVEL = 160, 16
# A hot object is sought on a grid with this many cells a side: first one with sharp edges, and then
# one that glows. It starts to be left out of the range when it rises this many times above all
# else, and is then wholly left out. In real footage people reach 3.6 and 7.1 on these grids.
_HOT_OBJECT_SEARCHES = ((160, 4.0, 6.0), (32, 8.0, 12.0))


def stretch(heat: Array) -> Array:
    """(H, W) uint8 levels from float32 heat, in which larger is hotter and some may be NaN.

    >>> kelvin = np.full((64, 64), 293, np.float32)
    >>> kelvin[16:48, 24:40] = 305
    >>> stretch(kelvin)[32, [0, 32]].tolist()
    [0, 255]
    """
    xp = namespace(heat)
    finite = xp.isfinite(heat)
    low, ambient, high = _levels(heat, finite)
    if is_batch(heat) or not finite.all():
        heat = xp.where(finite, heat, ambient)
    high = _without_hot_objects(heat, ambient, high)
    # A cold sky or a black timestamp bar gets at most a third of the range.
    low = xp.where(high > ambient, xp.maximum(low, ambient - (high - ambient) / 2), low)
    # A blank wall has no range but its noise, which must not be blown up into shapes.
    span = xp.maximum(high - low, _MIN_RANGE_OVER_NOISE * _mean_step(heat.clip(low, high)))
    return _scaled_to_bytes(heat - low, 255 / xp.where(span > 0, span, 1))


def _mean_step(heat: Array) -> Array:
    """From a pixel to the next in its row."""
    left, right = heat[..., :-1], heat[..., 1:]
    if is_batch(heat):
        return abs(right - left).mean(axis=(-2, -1), keepdims=True)
    return np.float32(cv2.norm(left, right, cv2.NORM_L1) / left.size)


def _scaled_to_bytes(values: Array, gain: Array) -> Array:
    if is_batch(values):
        return as_bytes(values * gain)
    values *= gain
    return cv2.convertScaleAbs(values.clip(0, 255, out=values))


@singledispatch
def ascending(values: Array, usable: Array) -> Array:
    """The `usable` values, for `percentiles`. Few levels are counted, which beats sorting."""
    values = values.ravel() if usable.all() else values[usable]
    levels, counts = _count_levels(values)
    return levels.repeat(counts) if len(levels) else np.sort(values)


@numba.njit(cache=True, nogil=True)
def _count_levels(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ascending levels and their counts, or none unless the values are like an 8-bit picture's.

    Those lie within 256 of zero, and no two share a bin. Grey from video is seldom a whole number.
    """
    levels = np.full(512 * _BINS_A_LEVEL, np.nan, values.dtype)
    counts = np.zeros(len(levels), np.intp)
    for value in values:
        if not abs(value) < 256:
            return levels[:0], counts[:0]
        index = np.uintp(np.int32(value * np.float32(_BINS_A_LEVEL)) + 256 * _BINS_A_LEVEL)
        if levels[index] != value:
            if counts[index]:
                return levels[:0], counts[:0]
            levels[index] = value
        counts[index] += 1
    return levels, counts


@singledispatch
def percentiles(ordered: Array, percents: Sequence[float], skipped: Array = 0) -> list[Array]:
    """Of all but the `skipped` least values, each shaped to broadcast against the image."""
    first = np.ravel(skipped)
    ranks = first + np.multiply(percents, (len(ordered) - 1 - first) / 100)
    below, above = ordered[ranks.astype(int)], ordered[np.ceil(ranks).astype(int)]
    return list(below + (above - below) * np.float32(ranks % 1))


def _levels(heat: Array, finite: Array) -> list[Array]:
    """The low, ambient and high levels, without any padding of one value far below the scene."""
    xp, percents, ordered = namespace(heat), (_LOW, _AMBIENT, _HIGH), ascending(heat, finite)
    least, *of_all = percentiles(ordered, (0, *percents))
    is_enough = _share(finite & (heat > least)) > _LEAST_SCENE
    padding = _count(heat == least) * is_enough
    of_scene = _, ambient, high = percentiles(ordered, percents, padding)
    is_padded = (high > ambient) & (ambient - least > _FAR_BELOW * (high - ambient))
    return [xp.where(is_padded, *both) for both in zip(of_scene, of_all, strict=True)]


def _count(mask: Array) -> Array:
    if not is_batch(mask):
        return np.count_nonzero(mask)
    return as_float(mask).sum(axis=(-2, -1), keepdims=True)  # onnxruntime is slow to add integers


def _share(mask: Array) -> Array:
    if not is_batch(mask):
        return np.float32(_count(mask) / mask.size)
    return as_float(mask).mean(axis=(-2, -1), keepdims=True)


def _without_hot_objects(heat: Array, ambient: Array, high: Array) -> Array:
    """The top of the range, lowered if a part of the frame dwarfs everything away from it."""
    xp, step = namespace(heat), -(-max(grid_shape(heat)) // _SEARCH_SIZE)
    rise = heat[..., ::step, ::step] - ambient
    shape, top = grid_shape(rise), high - ambient
    for cells, partly, wholly in _HOT_OBJECT_SEARCHES:
        hot_cells = (
            resize(as_float(rise > top / 2), fit_shape(shape, min(cells, max(shape)))) > 0.03
        )
        away = resize(blur(as_float(hot_cells), 1.0), shape) < 0.01
        is_confined = _share(away) > 0.5
        (rest,) = percentiles(ascending(rise, away | ~is_confined), (_HIGH,))
        ratio = top / xp.where(rest > 0, rest, 1)
        kept = 1 + (partly - 1) * ((wholly - ratio) / (wholly - partly)).clip(min=0)
        dwarfs = is_confined & (rest > 0) & (ratio > partly)
        top = xp.where(dwarfs, rest * kept, top)
        high = xp.where(dwarfs, ambient + top, high)
    return high
