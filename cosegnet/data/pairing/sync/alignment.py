"""The best match between two sequences of vectors, where either may lack some ticks.

This is Gotoh's alignment with affine gaps (J. Mol. Biol., 1982), within a band of lags. Drift is a
short gap now and then. Memory does not grow with the length: the way back is kept on disk.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numba
import numpy as np

_CHUNK = 256
# In units of one tick's best score, which is 1. A well-matched tick with motion scores about 0.3.
_GAP_OPENING, _GAP_TICK = 1.0, 0.04
# What it takes to believe that the two did not start together.
_ANY_LAG = 1.0
_MATCHED, _FIRST_SKIPPED, _SECOND_SKIPPED, _FIRST_GOES_ON, _SECOND_GOES_ON = 0, 1, 2, 4, 8


@dataclass(frozen=True)
class Alignment:
    first: np.ndarray  # the ticks that match, ascending
    second: np.ndarray
    score: float
    best_possible: float  # if each tick of the first had its exact twin


def align(first: Iterator[np.ndarray], second: Iterator[np.ndarray], most_lag: int) -> Alignment:
    lags = 2 * most_lag + 1
    totals, gaps = np.full(lags, -_ANY_LAG), np.full(lags, -np.inf)
    totals[most_lag] = 0
    count, best_possible = 0, 0.0
    with tempfile.TemporaryFile() as trail:
        for vectors, scores in _band_scores(first, second, most_lag):
            trail.write(_advance(scores, totals, gaps).tobytes())
            count, best_possible = count + len(scores), best_possible + np.square(vectors).sum()
        trail.flush()
        moves = np.memmap(trail, np.uint8, "r", shape=(count, lags))
        ticks, states = _way_back(np.asarray(moves), int(totals.argmax()))
    return Alignment(ticks, ticks + states - most_lag, float(totals.max()), float(best_possible))


def _band_scores(
    first: Iterator[np.ndarray], second: Iterator[np.ndarray], most_lag: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Chunks of the first's vectors, and their dot products with the second's at each lag."""
    held: np.ndarray | None = None
    while chunk := list(islice(first, _CHUNK)):
        vectors = np.stack(chunk)
        if held is None:
            held = np.zeros((most_lag, vectors.shape[1]), np.float32)
        wanted = len(vectors) + 2 * most_lag
        held = np.vstack([held, *islice(second, wanted - len(held))])
        held = np.pad(held, ((0, wanted - len(held)), (0, 0)))
        products = vectors @ held.T
        yield vectors, np.stack([row[i:][: 2 * most_lag + 1] for i, row in enumerate(products)])
        held = held[len(vectors) :]


@numba.njit(cache=True, nogil=True)
def _advance(scores: np.ndarray, totals: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Update each lag's best total, and its best that ends in a skipped tick of the first."""
    ticks, lags = scores.shape
    moves = np.zeros((ticks, lags), np.uint8)
    for tick in range(ticks):
        other_gap = -np.inf
        for lag in range(lags):
            move, best, goes_on = _MATCHED, totals[lag] + scores[tick, lag], 0
            if lag + 1 < lags:
                opened = totals[lag + 1] - _GAP_OPENING
                goes_on += _FIRST_GOES_ON if gaps[lag + 1] > opened else 0
                gaps[lag] = max(gaps[lag + 1], opened) - _GAP_TICK
                if gaps[lag] > best:
                    move, best = _FIRST_SKIPPED, gaps[lag]
            if lag:
                opened = totals[lag - 1] - _GAP_OPENING
                goes_on += _SECOND_GOES_ON if other_gap > opened else 0
                other_gap = max(other_gap, opened) - _GAP_TICK
                if other_gap > best:
                    move, best = _SECOND_SKIPPED, other_gap
            totals[lag], moves[tick, lag] = best, move + goes_on
    return moves


def _way_back(moves: np.ndarray, lag: int) -> tuple[np.ndarray, np.ndarray]:
    matches, tick, forced = [], len(moves) - 1, _MATCHED
    while tick >= 0:
        record = int(moves[tick, lag])
        move = forced or record & 3
        if move == _MATCHED:
            matches.append((tick, lag))
            tick -= 1
        elif move == _FIRST_SKIPPED:
            tick, lag, forced = tick - 1, lag + 1, move if record & _FIRST_GOES_ON else _MATCHED
        else:
            lag, forced = lag - 1, move if record & _SECOND_GOES_ON else _MATCHED
    ticks, lags = np.array(matches[::-1], int).reshape(-1, 2).T
    return ticks, lags
