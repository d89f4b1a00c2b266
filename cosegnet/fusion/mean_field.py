"""Mean-field inference for two labels.

With two labels, a pixel's belief is one number: its vote, P(person) - P(background). Each step sets

    odds = prior odds * exp(bilateral_weight * B(vote) + spatial_weight * S(vote))
    vote = (odds - 1) / (odds + 1)

where B and S are Gaussian filters K, normalised symmetrically: n K(n vote), with n = K(1) ** -0.5.
The filters are linear, so each keeps its input between steps and takes in only what changed.

Most of an image settles in two steps. Later ones visit only the blocks of pixels that are in doubt,
or that a vote nearby has moved against. The last step visits every block.
"""

import math
import threading
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from cosegnet.fusion.kernels import Lanes, inlined, kernel, part
from cosegnet.fusion.lattice import (
    ALL_LANES,
    BLOCK_SIZE,
    CORNERS,
    blur,
    build_lattice,
    lattice_basis,
    slice_block,
    splat,
)
from cosegnet.fusion.spatial import dilate, smooth, spatial_taps, write_norm
from cosegnet.method.ops.lanes import (
    LANES,
    absolute,
    floor,
    greater_bits,
    greatest,
    if_greater,
    least,
    load,
    spread,
    square_root,
    store,
    to_integers,
)

MIN_PROBABILITY = 1e-5

# A vote is passed on once it has moved by this share of the last one that was. A fixed amount
# would lose the faint votes of probabilities near 0.5, which the steps amplify.
_TOLERANCE = 3e-3
# Odds for either label. Below the first, a pixel is in doubt. Above the second, its vote is rounded
# to 1 or -1, where nearly all such votes end.
_SETTLED, _CERTAIN = 90.0, 200.0
# A vote that moves by more than this wakes the blocks around it that lean the other way.
_LARGE_MOVE = 0.1
# Each step also wakes one row in so many, to notice what the bilateral filter carried further.
_PROBE_PERIOD = 16
# Blocks go through a step's stages in batches that fit in the cache. Short loops run fastest.
_BATCH = 64

# What happened to a block's votes, as bits. A block's state is the bits that would wake it.
_MOVED, _ROSE, _FELL, _ALWAYS = 1, 2, 4, 8

# A thread keeps up to this many bytes between calls, since fresh pages are slow.
_KEPT_BYTES = 24 << 20
_kept = threading.local()


class _Image(NamedTuple):
    """The state of the pixels, in flat arrays whose rows are padded to whole blocks."""

    corners: np.ndarray
    weights: np.ndarray  # times B's n, once that is known
    prior: np.ndarray  # the odds; 0 in the padding
    across: np.ndarray  # `votes`, filtered along rows, with room for the taps above and below
    votes: np.ndarray  # times S's n, with room for the taps on both sides of each row
    rows: np.ndarray  # each block's y
    row_norm: np.ndarray  # S's n is the product of these two
    column_norm: np.ndarray  # 0 in the padding
    taps: np.ndarray


class _Batch(NamedTuple):
    """Room for what the stages of a step hand to each other."""

    indices: np.ndarray  # one for each block
    norms: np.ndarray  # S's n for each pixel
    numbers: np.ndarray  # one for each pixel
    shares: np.ndarray  # for `splat`


def mean_field(
    probability: np.ndarray,
    guidance: np.ndarray,
    bilateral_weight: float,
    spatial_weight: float,
    bilateral_sigma: float,
    color_sigma: float,
    spatial_sigma: float,
    iterations: int,
) -> np.ndarray:
    """Return the probability that `iterations` steps reach from `probability`.

    Both are float32 (H, W), and `guidance` is uint8 (H, W, 3). All are contiguous.
    """
    if not iterations:
        return probability.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)
    height, width = probability.shape
    sigmas = bilateral_sigma, bilateral_sigma, color_sigma, color_sigma, color_sigma
    projection = (lattice_basis() / np.array(sigmas, float)).astype(np.float32)
    taps = spatial_taps(spatial_sigma, max(height, width))
    padded, margins = -(-width // LANES) * LANES, len(taps) - 1
    area = height * padded
    # The first five arrays of `_Image`.
    sizes = CORNERS * area, CORNERS * area, area, area + margins * padded, area + margins * height
    *ends, total = accumulate(sizes)
    result, strengths = np.empty_like(probability), (float(bilateral_weight), float(spatial_weight))
    room = _room(total), tuple(ends)
    _solve(probability, guidance, projection, taps, *room, strengths, int(iterations), result)
    return result


def _room(size: int) -> np.ndarray:
    """Return float32 values to work in, from an address that suits vector loads."""
    room = getattr(_kept, "room", None)
    if room is None or len(room) < size:
        room = np.empty(size + LANES, np.float32)  # NumPy asks for huge pages and numba does not.
        room = room[-room.ctypes.data // room.itemsize % LANES :]
        if room.nbytes <= _KEPT_BYTES:
            _kept.room = room
    return room[:size]


@kernel
def _solve(
    probability: np.ndarray,
    guidance: np.ndarray,
    projection: np.ndarray,
    taps: np.ndarray,
    room: np.ndarray,
    ends: tuple[int, int, int, int],
    strengths: tuple[float, float],
    iterations: int,
    result: np.ndarray,
) -> None:
    height, (corners_end, weights_end, prior_end, across_end) = len(result), ends
    corners, weights = room[:corners_end].view(np.uint32), room[corners_end:weights_end]
    prior, across = room[weights_end:prior_end], room[prior_end:across_end]
    votes = room[across_end:]
    rows = np.zeros(len(prior) // LANES, np.uint32)
    row_norm, column_norm = np.zeros(height, np.float32), np.zeros(len(prior) // height, np.float32)
    image = _Image(corners, weights, prior, across, votes, rows, row_norm, column_norm, taps)
    neighbors = build_lattice(guidance, projection, corners, weights)
    _start(probability, image)
    size, vertices = len(image.rows), neighbors.shape[2]
    columns, radius = len(image.column_norm) // LANES, len(image.taps) // 2
    sums, blocks = np.zeros(vertices, np.int64), np.zeros(size, np.int64)
    values, spare = np.zeros(vertices, np.float32), np.zeros(vertices, np.float32)
    states, moved = np.zeros(size, np.uint8), np.zeros(size, np.uint8)
    stale, near = np.zeros(size, np.uint8), np.zeros(size, np.uint8)
    pliable = np.zeros(size, np.uint8)
    _mark_pliable(prior, strengths[0] + strengths[1], pliable)
    batch = _Batch(
        np.zeros(_BATCH, np.int64),
        np.zeros(_BATCH * LANES, np.float32),
        np.zeros(_BATCH * LANES, np.float32),
        np.zeros(BLOCK_SIZE, np.int32),
    )

    _splat_ones(image, batch, sums)
    blur(sums, neighbors, values, spare)
    sums.fill(0)
    near.fill(1)
    sweeps = False
    for step in range(iterations):
        if step:
            _wake(states, pliable, near, columns, step, sweeps)
        count, moves = _list_marked(near, blocks), 0
        moved.fill(0)
        for first in range(0, count, _BATCH):
            chosen = blocks[first : min(first + _BATCH, count)]
            if step:
                _find_odds(chosen, image, values, strengths, batch)
            else:
                _normalize(chosen, image, values, batch)
            moves += _vote(chosen, image, batch, states, moved, sums)
        if sweeps and not moves:
            break
        sweeps = not (step and moves)  # Wake every block at first, and again before stopping.
        dilate(moved, -(-radius // LANES), np.intp(1), stale)
        dilate(stale, radius, columns, near)
        _smooth_rows(blocks[: _list_marked(stale, blocks)], image, batch)
        blur(sums, neighbors, values, spare)
    near.fill(1)
    _write_result(blocks[: _list_marked(near, blocks)], image, values, strengths, batch, result)


@part
def _write_result(
    blocks: np.ndarray,
    image: _Image,
    values: np.ndarray,
    strengths: tuple[float, float],
    batch: _Batch,
    result: np.ndarray,
) -> None:
    """Take the last step. Each block's probabilities replace its prior, and are then copied out."""
    for first in range(0, len(blocks), _BATCH):
        chosen = blocks[first : first + _BATCH]
        _find_odds(chosen, image, values, strengths, batch)
        for index, block in enumerate(chosen):
            odds = load(batch.numbers, index * LANES)
            store(image.prior, block * LANES, odds / (odds + 1))
    for y in range(len(result)):
        row = image.prior[y * len(image.column_norm) :]
        for x in range(result.shape[1]):
            result[y, x] = row[x]


@part
def _start(probability: np.ndarray, image: _Image) -> None:
    (height, width), padded = probability.shape, len(image.column_norm)
    write_norm(image.taps, height, image.row_norm)
    write_norm(image.taps, width, image.column_norm)
    image.votes.fill(0)
    image.across.fill(0)
    lowest, columns = np.float32(MIN_PROBABILITY), padded // LANES
    for y in range(height):
        image.rows[y * columns : (y + 1) * columns].fill(y)
        store(image.prior, (y + 1) * padded - LANES, spread(0))
        prior = image.prior[y * padded :]
        for x in range(width):
            person = probability[y, x]
            prior[x] = max(person, lowest) / max(np.float32(1) - person, lowest)


@inlined
def _spatial_norm(block: int, image: _Image) -> Lanes:
    y = image.rows[np.uintp(block)]
    return load(image.column_norm, block * LANES - y * len(image.column_norm)) * image.row_norm[y]


@inlined
def _place_of_votes(block: int, image: _Image) -> int:
    return block * LANES + (2 * image.rows[np.uintp(block)] + 1) * (len(image.taps) >> 1)


@inlined
def _place_across(block: int, image: _Image) -> int:
    return block * LANES + len(image.column_norm) * (len(image.taps) >> 1)


@part
def _splat_ones(image: _Image, batch: _Batch, sums: np.ndarray) -> None:
    for block in range(len(image.rows)):
        inside = greater_bits(_spatial_norm(block, image), spread(0))
        splat(image.corners, image.weights, block, spread(1), inside, batch.shares, sums)


@part
def _mark_pliable(prior: np.ndarray, total_weight: float, pliable: np.ndarray) -> None:
    """Set all bits, except for blocks whose priors are settled and outweigh both filters."""
    firm = min(math.exp(-total_weight), 1 / _SETTLED)
    for block in range(len(pliable)):
        odds = load(prior, block * LANES)
        low, high = least(odds, spread(1)), greatest(odds, spread(1))
        pliable[block] = (greater_bits(low, high * firm) != 0) * 255


@part
def _wake(
    states: np.ndarray, pliable: np.ndarray, near: np.ndarray, columns: int, step: int, sweeps: bool
) -> None:
    """Turn the moves `near` each block into a mark for those that this step visits."""
    # The factor spreads the rows of successive steps evenly.
    for first in range(7 * step % _PROBE_PERIOD * columns, len(near), _PROBE_PERIOD * columns):
        near[first : first + columns].fill(_ROSE | _FELL)
    everywhere = _ALWAYS | sweeps * (_ROSE | _FELL)
    for block in range(len(near)):
        near[block] = (near[block] | everywhere) & states[block] & pliable[block]


@part
def _list_marked(marks: np.ndarray, blocks: np.ndarray) -> int:
    count = 0
    for block in range(len(marks)):
        blocks[np.uintp(count)] = block
        count += marks[block] != 0
    return count


@part
def _normalize(chosen: np.ndarray, image: _Image, masses: np.ndarray, batch: _Batch) -> None:
    """Multiply the weights by B's n, so that splatting and slicing each apply it.

    Like `_find_odds`, this leaves the odds and S's n in `batch`.
    """
    for index, block in enumerate(chosen):
        mass = slice_block(image.corners, image.weights, block, masses)
        store(batch.numbers, index * LANES, mass)
    for index, block in enumerate(chosen):
        norm = spread(1) / square_root(load(batch.numbers, index * LANES))
        for corner in range(0, BLOCK_SIZE, LANES):
            place = block * BLOCK_SIZE + corner
            store(image.weights, place, load(image.weights, place) * norm)
        store(batch.numbers, index * LANES, load(image.prior, block * LANES))
        store(batch.norms, index * LANES, _spatial_norm(block, image))


@part
def _find_odds(
    chosen: np.ndarray,
    image: _Image,
    values: np.ndarray,
    strengths: tuple[float, float],
    batch: _Batch,
) -> None:
    """Leave the blocks' odds in `batch.numbers`, and S's n in `batch.norms`."""
    (bilateral_weight, spatial_weight), numbers = strengths, batch.numbers
    for index, block in enumerate(chosen):
        batch.indices[index] = _place_across(block, image)
        store(batch.norms, index * LANES, _spatial_norm(block, image))
    smooth(image.across, batch.indices, len(chosen), len(image.column_norm), image.taps, numbers)
    for index, block in enumerate(chosen):
        spatial = load(numbers, index * LANES) * load(batch.norms, index * LANES)
        bilateral = slice_block(image.corners, image.weights, block, values)
        store(numbers, index * LANES, bilateral * bilateral_weight + spatial * spatial_weight)
    for index, block in enumerate(chosen):
        odds = load(image.prior, block * LANES) * _exp(load(numbers, index * LANES))
        store(numbers, index * LANES, odds)


@inlined
def _exp(power: Lanes) -> Lanes:
    """To 4 parts in a million, for a power that is first clipped to between -55 and 55."""
    power = least(greatest(power * (1 / math.log(2)), spread(-80)), spread(80))
    whole = floor(power + 0.5)
    t = (power - whole) * math.log(2)
    square = t * t
    series = t + 1 + square * (t * (1 / 6) + 0.5 + square * (t * (1 / 120) + 1 / 24))
    return series * to_integers((whole + 127) * (1 << 23))  # the bits of 2 ** whole


@part
def _vote(
    chosen: np.ndarray,
    image: _Image,
    batch: _Batch,
    states: np.ndarray,
    moved: np.ndarray,
    sums: np.ndarray,
) -> int:
    """Turn the batch's odds into votes, splat their changes, and count the blocks that had any."""
    count = 0
    for index, block in enumerate(chosen):
        odds, norm = load(batch.numbers, index * LANES), load(batch.norms, index * LANES)
        people = greater_bits(odds, spread(_SETTLED))
        background = greater_bits(spread(1 / _SETTLED), odds)
        states[np.uintp(block)] = (
            (people | background != ALL_LANES) * _ALWAYS
            | (people != 0) * _FELL
            | (background != 0) * _ROSE
        )
        place = _place_of_votes(block, image)
        vote = if_greater(odds, spread(_CERTAIN), spread(1), (odds - 1) / (odds + 1))
        vote = if_greater(spread(1 / _CERTAIN), odds, spread(-1), vote)
        old, new = load(image.votes, place), vote * norm
        distance, tolerance = absolute(new - old), absolute(old) * _TOLERANCE
        store(image.votes, place, if_greater(distance, tolerance, new, old))
        lanes, change = greater_bits(distance, tolerance), (new - old) / norm
        rose = greater_bits(change, spread(_LARGE_MOVE)) != 0
        fell = greater_bits(spread(-_LARGE_MOVE), change) != 0
        moved[np.uintp(block)] = (lanes != 0) * _MOVED + rose * _ROSE + fell * _FELL
        # The next block overwrites this one if nothing moved, which saves a branch.
        store(batch.numbers, count * LANES, change)
        batch.indices[np.uintp(count)] = block << LANES | lanes
        count += lanes != 0
    for index in range(count):
        block, lanes = batch.indices[index] >> LANES, batch.indices[index] & ALL_LANES
        changes = load(batch.numbers, index * LANES)
        splat(image.corners, image.weights, block, changes, lanes, batch.shares, sums)
    return count


@part
def _smooth_rows(blocks: np.ndarray, image: _Image, batch: _Batch) -> None:
    for first in range(0, len(blocks), _BATCH):
        chosen = blocks[first : first + _BATCH]
        for index, block in enumerate(chosen):
            batch.indices[index] = _place_of_votes(block, image)
        smooth(image.votes, batch.indices, len(chosen), np.intp(1), image.taps, batch.numbers)
        for index, block in enumerate(chosen):
            store(image.across, _place_across(block, image), load(batch.numbers, index * LANES))
