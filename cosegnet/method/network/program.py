"""Running a whole narrow network in one call, without the interpreter lock.

A MobileNet block widens its input up to six times. Here the wide map never exists: only the few
rows that the filter spans do, and they stay in the cache.
"""

from typing import Any

import numpy as np
from numba import njit

from cosegnet.method.network.convolution import RELU, WIDTH, filter_pixels
from cosegnet.method.ops.lanes import LANES, load, plus, spread, store, times

# Map 0 is the image, and map n is what step n - 1 made. A step applies its three filters to its
# source, adds the `addend` map if that is not negative, and ends with its `activation`. The middle
# filter has the step's geometry, and the others are 1x1. `last_use` is the last step that reads it.
STEP = np.dtype(
    [
        (name, np.intp)
        for name in (
            *("source", "size", "stride", "padding", "dilation"),
            *("addend", "activation", "last_use"),
        )
    ]
)
_RUN = 48  # pixels that a 1x1 filter takes at once


@njit(cache=True, nogil=True)
def run_steps(
    steps: np.ndarray, filters: np.ndarray, weights: np.ndarray, image: np.ndarray
) -> list[np.ndarray]:
    """The (h, w, C) float32 maps that no step was the last to use, from an (H, W, 3) image."""
    maps, nothing = [image], np.empty((0, 0, 0), np.float32)
    for index, step in enumerate(steps):
        addend = maps[step.addend] if step.addend >= 0 else nothing
        maps.append(_run_step(step, filters[index], weights, maps[step.source], addend))
        for used in (step.source, step.addend):
            if used > 0 and steps[used - 1].last_use == index:
                maps[used] = nothing
    return [one for one in maps[1:] if one.size]


@njit(cache=True, nogil=True)
def _run_step(
    step: Any, filters: np.ndarray, weights: np.ndarray, source: np.ndarray, addend: np.ndarray
) -> np.ndarray:
    (height, width, inputs), before, main, after = source.shape, filters[0], filters[1], filters[2]
    size, stride, padding, dilation = step.size, step.stride, step.padding, step.dilation
    channels, span = before.outputs or inputs, (size - 1) * dilation + 1
    rows, columns = [(side + 2 * padding - span) // stride + 1 for side in (height, width)]
    output = _aligned(rows, columns, after.outputs or main.outputs or inputs)
    in_turn = np.arange(max(inputs, main.outputs))
    if span == stride == 1 and not padding and not addend.size:
        pixels, flat = source.reshape(-1, inputs), output.reshape(-1, main.outputs)
        for first in range(0, len(flat), _RUN):
            filter_pixels(main, weights, pixels[first:], in_turn, inputs, flat[first:][:_RUN])
        return output
    ring, between = (
        _aligned(span, width + 2 * padding, channels),
        _aligned(1, columns, main.outputs),
    )
    ring[:, :padding] = ring[:, padding + width :] = 0
    offsets, blend = np.empty(main.terms, np.intp), _aligned(1, addend.shape[1], addend.shape[2])
    depth, ready = main.terms // size**2, 0  # rows of the padded source
    for y in range(rows):
        for row in range(max(ready, y * stride), y * stride + span):
            line = ring[row % span, padding : padding + width]
            if not 0 <= row - padding < height:
                line.reshape(-1)[:] = 0
            elif before.outputs:
                filter_pixels(before, weights, source[row - padding], in_turn, inputs, line)
            else:
                _copy(source[row - padding], line if main.outputs else output[y])
        ready = y * stride + span
        for i in range(size):
            for j in range(size):
                start = (y * stride + i * dilation) % span * ring.shape[1] + j * dilation
                for channel in range(depth):
                    offsets[(i * size + j) * depth + channel] = start * channels + channel
        target = between[0] if after.outputs else output[y]
        filter_pixels(main, weights, ring.reshape(-1, channels), offsets, stride * channels, target)
        filter_pixels(after, weights, between[0], in_turn, main.outputs, output[y])
        if addend.size:
            _add_row(addend, (y + 0.5) / rows, blend[0], output[y])
        if step.activation == RELU:
            _rectify(output[y].reshape(-1))
    return output


@njit(cache=True, nogil=True)
def _aligned(height: int, width: int, channels: int) -> np.ndarray:
    """Empty float32, placed so that no register's worth lies across two cache lines."""
    size = height * width * channels
    spare = np.empty(size + WIDTH, np.float32)
    start = -np.intp(spare.ctypes.data // 4) % WIDTH
    return spare[start : start + size].reshape(height, width, channels)


@njit(cache=True, nogil=True)
def _copy(row: np.ndarray, into: np.ndarray) -> None:
    values, target = row.reshape(-1), into.reshape(-1)
    for index in range(len(values)):  # numba's own assignment is not vectorised
        target[index] = values[index]


@njit(cache=True, nogil=True)
def _rectify(values: np.ndarray) -> None:
    for index in range(len(values)):
        values[index] = max(values[index], np.float32(0))


@njit(cache=True, nogil=True)
def _add_row(addend: np.ndarray, place: float, blend: np.ndarray, target: np.ndarray) -> None:
    """Add the row at `place`, a share of the height, of a map that is resized bilinearly."""
    (height, width, channels), columns = addend.shape, len(target)
    above, below, share = _neighbours(place, height)
    upper, lower = addend[above], addend[below]
    for index in range(0, upper.size, LANES):
        row = _between(load(upper, index), load(lower, index), share)
        if width == columns:
            store(target, index, plus(load(target, index), row))
        else:
            store(blend, index, row)
    for x in range(0 if width == columns else columns):
        left, right, share = _neighbours((x + 0.5) / columns, width)
        for c in range(0, channels, LANES):
            value = _between(
                load(blend, left * channels + c), load(blend, right * channels + c), share
            )
            store(target, x * channels + c, plus(load(target, x * channels + c), value))


@njit(cache=True, nogil=True, inline="always")
def _neighbours(place: float, count: int) -> tuple[int, int, np.float32]:
    position = max(place * count - 0.5, 0.0)
    return int(position), min(int(position) + 1, count - 1), np.float32(position - int(position))


@njit(cache=True, nogil=True, inline="always")
def _between(first: Any, second: Any, share: np.float32) -> Any:
    return plus(times(first, spread(np.float32(1) - share)), times(second, spread(share)))
