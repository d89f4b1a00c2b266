"""Bilateral filtering on the permutohedral lattice.

Adams, Baek and Davis, "Fast High-Dimensional Filtering Using the Permutohedral Lattice", 2010.
A pixel is splatted onto the six corners of its simplex in (x, y, r, g, b), the corners are blurred,
and the pixel is sliced back out of them.

Points are written in a basis of the lattice itself. There the vertices are the integer points, and
sorting a point's fractional parts gives both its simplex and its barycentric weights.

Pixels come in blocks of `LANES` along a row, and a row's last block repeats its last pixel. The
flat arrays `corners` and `weights` hold, for each block, the six corners of each of its pixels.
"""

import math
from functools import cache

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from cosegnet.fusion.kernels import Lanes, allocating, inlined, part
from cosegnet.fusion.vertex_table import BATCH, MISSING, find, find_or_add, grown
from cosegnet.method.ops.lanes import (
    LANES,
    floor,
    gather,
    greatest,
    if_greater,
    least,
    load,
    spread,
    store,
    to_integers,
    wrapping_plus,
    wrapping_times,
)

AXES = 5
CORNERS = AXES + 1
BLOCK_SIZE = CORNERS * LANES
ALL_LANES = (1 << LANES) - 1

_MAX_BOX = 2.0**62
_TOO_SMALL = "bilateral_sigma and color_sigma are too small for an image of this size"
_HASH_MULTIPLIER = 0x9E3779B1
# Splatted sums are integers in this unit. They add faster than floats, and never drift.
_UNIT = 2.0**-27


@cache
def lattice_basis() -> np.ndarray:
    """Return the (5, 5) map from features, in sigmas, to lattice coordinates."""
    axis = np.arange(1, CORNERS)
    zero_sum_plane = np.triu(np.ones((CORNERS, AXES)))
    zero_sum_plane[axis, axis - 1] = -axis
    # At this scale splat, blur and slice add up to a variance of one.
    elevation = zero_sum_plane * np.sqrt(2 / 3 / (axis * (axis + 1)))
    return elevation[:-1] - elevation[-1]


@part
def _write_steps(height: int, width: int, projection: np.ndarray, steps: np.ndarray) -> None:
    """Write what each coordinate adds to a key, `LANES` times over.

    A vertex's key numbers it within a box around the image, times an odd number that makes its top
    bits a hash. If the box has over 2 ** 32 places, one in 2 ** 32 pairs of vertices share a key.
    """
    box, step = 1.0, _HASH_MULTIPLIER
    for axis in range(AXES):
        steps[axis * LANES : (axis + 1) * LANES].fill(step)
        # The margin covers rounding, a simplex's far corner and the neighbours on both sides.
        extent = 6.0
        for feature, highest in enumerate((width, height, 255, 255, 255)):
            extent += abs(projection[axis, feature]) * highest
        box *= extent
        if not box < _MAX_BOX:
            raise ValueError(_TOO_SMALL)
        step *= int(extent) | 1


@allocating
def build_lattice(
    guidance: np.ndarray,
    projection: np.ndarray,
    corners: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """Fill uint32 `corners` and float32 `weights` from a contiguous uint8 (H, W, 3) image.

    `projection` is the basis divided by the sigmas. Returns each vertex's previous and next one in
    each direction, as (6, 2, V), where V is rounded up to whole batches.
    """
    height, width = guidance.shape[:2]
    row_size, steps = len(corners) // height, np.zeros(AXES * LANES, np.uint32)
    _write_steps(height, width, projection, steps)
    features = np.zeros((4, row_size // CORNERS), np.float32)
    table, keys = np.zeros((0, 2), np.uint32), np.zeros(0, np.uint32)
    row_keys = np.zeros(row_size, np.uint32)
    count = np.intp(1)
    for y in range(height):
        # Collisions cost mispredicted branches, so the table stays mostly empty.
        needed = max(4 * count + 2 * row_size, int(200 * math.sqrt(height * width)))
        if needed > len(table):
            table, keys = grown(keys, count, needed)
        row = slice(y * row_size, (y + 1) * row_size)
        _read_features(guidance[y], features)
        _find_simplices(features, y, projection, steps, row_keys, weights[row])
        count = find_or_add(row_keys, table, corners[row], keys, count)
    neighbors = np.zeros((CORNERS, 2, -(-count // BATCH) * BATCH), np.uint32)
    _link_vertices(table, steps, keys, count, neighbors)
    return neighbors


@inlined
def splat(
    corners: np.ndarray,
    weights: np.ndarray,
    block: int,
    amounts: Lanes,
    chosen: int,
    shares: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add to the int64 `sums` the amounts of the pixels whose bits are set in `chosen`.

    `shares` is room for `BLOCK_SIZE` int32 values.
    """
    start, amounts = block * BLOCK_SIZE, amounts * (1 / _UNIT)
    for corner in range(0, BLOCK_SIZE, LANES):
        store(shares, corner, to_integers(load(weights, start + corner) * amounts))
    if chosen == ALL_LANES:
        for lane in range(LANES):
            _add_shares(corners, start, lane, shares, sums)
        return
    while chosen:
        _add_shares(corners, start, trailing_zeros(chosen), shares, sums)
        chosen &= chosen - 1


@inlined
def _add_shares(
    corners: np.ndarray, start: int, lane: int, shares: np.ndarray, sums: np.ndarray
) -> None:
    for corner in range(CORNERS):
        place = lane + corner * LANES
        sums[corners[np.uintp(start + place)]] += shares[np.uintp(place)]


@part
def blur(sums: np.ndarray, neighbors: np.ndarray, values: np.ndarray, spare: np.ndarray) -> None:
    """Set float32 `values` to the sums, blurred with [1/2, 1, 1/2] in each direction."""
    count = len(sums)
    for vertex in range(count):
        # In two parts, since AVX2 converts only 32-bit integers in vectors.
        high, low = np.int32(sums[vertex] >> 24), np.int32(sums[vertex] & (1 << 24) - 1)
        total = np.float32(high) * np.float32(1 << 24) + np.float32(low)
        values[vertex] = total * np.float32(_UNIT)
    for direction in range(CORNERS):
        before, after = neighbors[direction, 0], neighbors[direction, 1]
        for first in range(0, count, LANES):
            around = gather(values, before, first) + gather(values, after, first)
            store(spare, first, load(values, first) + around * 0.5)
        values, spare = spare, values


@inlined
def slice_block(corners: np.ndarray, weights: np.ndarray, block: int, values: np.ndarray) -> Lanes:
    """Interpolate the vertices' values at a block's pixels."""
    total = spread(0)
    for corner in range(CORNERS):
        place = block * BLOCK_SIZE + corner * LANES
        total = total + load(weights, place) * gather(values, corners, place)
    return total


@part
def _read_features(pixels: np.ndarray, features: np.ndarray) -> None:
    """Lay a row out as planes of x, red, green and blue."""
    width = len(pixels)
    for x in range(width):
        features[0, x] = np.int32(x)
        for channel in range(3):
            features[1 + channel, x] = pixels.flat[3 * x + channel]
    for x in range(width, features.shape[1]):
        for plane in range(4):
            features[plane, x] = features[plane, width - 1]


@part
def _find_simplices(
    features: np.ndarray,
    y: int,
    projection: np.ndarray,
    steps: np.ndarray,
    keys: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Write the keys and weights of a row's corners."""
    width = features.shape[1]
    for x in range(0, width, LANES):
        start = x * CORNERS
        column, red = load(features, x), load(features, width + x)
        green, blue = load(features, 2 * width + x), load(features, 3 * width + x)
        key = spread(0)
        a = b = c = d = e = key, key  # Each axis's fraction and step will be shifted in.
        for axis in range(AXES):
            coordinate = spread(projection[axis, 1] * np.float32(y)) + column * projection[axis, 0]
            coordinate = coordinate + red * projection[axis, 2] + green * projection[axis, 3]
            coordinate = coordinate + blue * projection[axis, 4]
            whole, step = floor(coordinate), load(steps, axis * LANES)
            key = wrapping_plus(key, wrapping_times(to_integers(whole), step))
            a, b, c, d, e = b, c, d, e, (coordinate - whole, step)
        # Only neighbours swap, so that the first axis wins a tie, as it does in pydensecrf.
        (a, b), (c, d) = _in_order(a, b), _in_order(c, d)
        (b, c), (d, e) = _in_order(b, c), _in_order(d, e)
        (a, b), (c, d) = _in_order(a, b), _in_order(c, d)
        (b, c), (d, e) = _in_order(b, c), _in_order(d, e)
        (a, b), (c, d) = _in_order(a, b), _in_order(c, d)
        # The corners lie along the axes, taken from the largest fraction to the smallest.
        previous = spread(1)
        for fraction, step in (a, b, c, d, e, (spread(0), key)):
            store(keys, start, key)
            store(weights, start, previous - fraction)
            start, key, previous = start + LANES, wrapping_plus(key, step), fraction


@inlined
def _in_order(first: tuple[Lanes, Lanes], second: tuple[Lanes, Lanes]) -> tuple[Lanes, Lanes]:
    """Sort two pairs of a fraction and a step, the larger fraction first."""
    (a, a_step), (b, b_step) = first, second
    larger = greatest(b, a), if_greater(b, a, b_step, a_step)
    return larger, (least(a, b), if_greater(b, a, a_step, b_step))


@part
def _link_vertices(
    table: np.ndarray, steps: np.ndarray, keys: np.ndarray, count: int, neighbors: np.ndarray
) -> None:
    """Link the vertices along the five axes and along the diagonal. This spoils `keys`."""
    size, diagonal, last_step = neighbors.shape[2], np.intp(0), np.intp(0)
    for direction in range(CORNERS):
        step = np.intp(steps[direction * LANES]) if direction < AXES else diagonal
        for vertex in range(size):
            keys[vertex] += step - last_step
        diagonal, last_step = diagonal + step, step
        before, after = neighbors[direction, 0], neighbors[direction, 1]
        find(keys[:size], table, after)
        for vertex in range(1, count):
            before[after[vertex]] = vertex
        before[MISSING] = after[MISSING] = MISSING
