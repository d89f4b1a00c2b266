"""Minimises SIFT flow's energy (Liu et al., TPAMI 2011) by min-sum belief propagation.

    E = sum of  cost(p, u, v) + gamma (|u| + |v|)
      + sum over 4-neighbours of  min(alpha |du|, d) + min(alpha |dv|, d)

A cost volume is (H, L, L, W): row, vertical shift, horizontal shift, column. With the column
last, every inner loop runs over contiguous memory and is vectorised.
"""

from functools import singledispatch
from typing import Any

import numpy as np
from numba import njit

from cosegnet.core.arrays import Array, beside, contiguous, grid_shape, namespace
from cosegnet.method.matching.descriptors import mean_descriptor
from cosegnet.method.ops.lanes import LANES, least, load, minus, plus, spread, store, times


def cost_volume(source: Array, target: Array, radius: int, pool: int) -> Array:
    """Minus the dot product of (h, w, C) descriptors, for every shift up to `radius` cells.

    Each node of the volume averages `pool` x `pool` cells. For unit descriptors this cost is half
    the squared distance, up to a constant. The volume is (H, L, L, W), with
    L = 2 * radius + 1, and H and W the nodes that cover h and w.
    """
    xp, (height, width) = namespace(source), grid_shape(source)

    def planes(descriptors: Array, margin: int, fill: Array) -> Array:
        """Channels first, with whole nodes and a margin around them."""
        shape = [-(-side // pool) * pool + 2 * margin for side in (height, width)]
        leading = *descriptors.shape[:-3], descriptors.shape[-1]
        padded = xp.empty((*leading, *shape), dtype=xp.float32, device=descriptors.device)
        padded[:] = fill
        window = np.s_[..., margin : margin + height, margin : margin + width]
        padded[window] = xp.moveaxis(descriptors, -1, -3)
        return padded

    # Beyond the edge lies the mean descriptor, so leaving the image is neither good nor bad.
    beyond = xp.moveaxis(mean_descriptor(target), -1, -3)
    return correlate(planes(source, 0, 0), planes(target, radius, beyond), 2 * radius + 1, pool)


def minimize(costs: Array, alpha: float, truncation: float, gamma: float, iterations: int) -> Array:
    """The (H, W, 2) whole-cell shifts (u, v) of low energy; `truncation` is Liu's d.

    >>> source = np.eye(36, dtype=np.float32).reshape(6, 6, 36)
    >>> costs = cost_volume(source, np.roll(source, 1, axis=1), radius=2, pool=1)
    >>> minimize(costs, alpha=0.1, truncation=0.5, gamma=0.01, iterations=1)[3, 3].tolist()
    [1, 0]
    """
    labels = costs.shape[-2]
    distance = np.abs(np.arange(labels, dtype=np.float32) - labels // 2)
    data = costs + beside(np.float32(gamma) * (distance[:, None, None] + distance[:, None]), costs)
    evidence = data
    for _ in range(iterations):
        along_rows = turned(data + messages(evidence, alpha, truncation))
        evidence = data + turned(messages(along_rows, alpha, truncation))
    best = lowest_label(evidence + messages(evidence, alpha, truncation))
    return namespace(costs).stack([best % labels, best // labels], axis=-1) - labels // 2


@singledispatch
def correlate(source: Array, target: Array, labels: int, pool: int) -> Array:
    """The cost volume of (C, h, w) descriptors; `target` is `labels - 1` larger each way."""
    return _correlate(source, target, labels, pool)


@singledispatch
def messages(evidence: Array, alpha: float, truncation: float) -> Array:
    """For every node, the sum of the messages that reach it from above and from below."""
    *rest, width = evidence.shape
    if width % LANES:
        evidence, given = np.zeros((*rest, width + -width % LANES), np.float32), evidence
        evidence[..., :width] = given
    return _messages(contiguous(evidence), float(alpha), float(truncation))[..., :width]


@singledispatch
def turned(volume: Array) -> Array:
    """The same volume with its rows as columns."""
    return _turned(volume)


@singledispatch
def lowest_label(volume: Array) -> Array:
    """(H, W): v * L + u of each node's first lowest cost."""
    return _lowest_label(volume.reshape(len(volume), -1, volume.shape[-1]))


@njit(cache=True, nogil=True, fastmath=True)
def _correlate(source: np.ndarray, target: np.ndarray, labels: int, pool: int) -> np.ndarray:
    channels, rows, columns = len(source), source.shape[1] // pool, source.shape[2] // pool
    width = columns + labels // pool + LANES + 1
    here, there = _by_node(source, pool, width), _by_node(target, pool, width)
    line, terms = channels * pool * width, channels * pool * pool
    offsets = np.empty((labels, terms), np.intp)
    for u, term in np.ndindex(labels, terms):
        shifted = term % pool + u
        offsets[u, term] = (term - term % pool + shifted % pool) * width + shifted // pool
    costs, scale = np.empty((rows, labels, labels, columns), np.float32), np.float32(-1 / pool**2)
    sums, zero = np.empty((4, width), np.float32), spread(np.float32(0))
    for row, group, u in np.ndindex(rows, -(-labels // 4), labels):
        v = max(min(4 * group, labels - 4), 0)  # four shifts at once share each load of the source
        first, down = row * pool * line, line if labels >= 4 else 0
        for count in range(1 if down else labels):
            for x in range(0, columns, LANES):
                a = b = c = d = zero
                for term in range(terms):
                    own = load(here, first + term * width + x)
                    at = first + (v + count) * line + offsets[u, np.uintp(term)] + x
                    a = plus(a, times(own, load(there, at)))
                    b = plus(b, times(own, load(there, at + down)))
                    c = plus(c, times(own, load(there, at + 2 * down)))
                    d = plus(d, times(own, load(there, at + 3 * down)))
                store(sums, x, a)
                store(sums, width + x, b)
                store(sums, 2 * width + x, c)
                store(sums, 3 * width + x, d)
            for shift in range(4 if down else 1):
                for x in range(columns):
                    costs[row, v + count + shift, u, x] = sums[shift, x] * scale
    return costs


@njit(cache=True, nogil=True)
def _by_node(planes: np.ndarray, pool: int, width: int) -> np.ndarray:
    """(h, C, pool, `width`) from (C, h, w): neighbours in memory belong to neighbouring nodes."""
    channels, rows, columns = planes.shape
    apart = np.zeros((rows, channels, pool, width), np.float32)
    for y, channel, phase in np.ndindex(rows, channels, pool):
        for node in range(-(-(columns - phase) // pool)):
            apart[y, channel, phase, node] = planes[channel, y, node * pool + phase]
    return apart


@njit(cache=True, nogil=True)
def _messages(evidence: np.ndarray, alpha: float, truncation: float) -> np.ndarray:
    """For `LANES` columns at a time; the width is a multiple of that."""
    rows, labels, _, width = evidence.shape
    total, size = np.empty_like(evidence), labels * labels * width
    for is_upward in range(2):
        message, offsets = np.zeros(size, np.float32), np.zeros(width, np.float32)
        for step in range(rows):
            first = (rows - 1 - step if is_upward else step) * size
            for line in range(0, size, width):
                for x in range(0, width, LANES):
                    # Subtracting one value for each node keeps sums small, and changes no decision.
                    arrived, here = (
                        minus(load(message, line + x), load(offsets, x)),
                        first + line + x,
                    )
                    store(total, here, plus(arrived, load(total, here)) if is_upward else arrived)
                    store(message, line + x, plus(arrived, load(evidence, here)))
            # The penalty separates into u and v.
            for apart, stride in ((labels * width, width), (width, labels * width)):
                for line in range(0, labels * apart, apart):
                    for x in range(0, width, LANES):
                        lowest = _envelope(message, line + x, stride, labels, alpha, truncation)
                        store(offsets, x, lowest)
    return total


@njit(cache=True, nogil=True)
def _envelope(
    costs: np.ndarray, first: int, stride: int, labels: int, alpha: float, truncation: float
) -> Any:
    """costs[i] = min over j of costs[j] + min(alpha |i - j|, truncation). Returns the lowest."""
    running = lowest = load(costs, first)
    for i in range(1, labels):
        cost = load(costs, first + i * stride)
        running, lowest = least(cost, plus(running, spread(alpha))), least(cost, lowest)
        store(costs, first + i * stride, running)
    ceiling = plus(lowest, spread(truncation))
    for i in range(labels - 1, -1, -1):
        running = least(load(costs, first + i * stride), plus(running, spread(alpha)))
        store(costs, first + i * stride, least(running, ceiling))
    return lowest


@njit(cache=True, nogil=True)
def _turned(volume: np.ndarray) -> np.ndarray:
    rows, labels, _, columns = volume.shape
    result = np.empty((columns, labels, labels, rows), np.float32)
    for v, u in np.ndindex(labels, labels):
        for x in range(columns):
            for y in range(rows):
                result[x, v, u, y] = volume[y, v, u, x]
    return result


@njit(cache=True, nogil=True)
def _lowest_label(volume: np.ndarray) -> np.ndarray:
    rows, labels, columns = volume.shape
    best = np.zeros((rows, columns), np.int32)
    for y in range(rows):
        lowest, chosen = volume[y, 0].copy(), best[y]
        for label in range(labels):
            for x in range(columns):
                is_lower = volume[y, label, x] < lowest[x]
                chosen[x] = label if is_lower else chosen[x]
                lowest[x] = volume[y, label, x] if is_lower else lowest[x]
    return best.astype(np.intp)
