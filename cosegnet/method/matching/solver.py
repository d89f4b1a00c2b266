"""Minimises SIFT flow's energy (Liu et al., TPAMI 2011) by min-sum belief propagation.

    E = sum of  cost(p, u, v) + gamma (|u| + |v|)
      + sum over 4-neighbours of  min(alpha |du|, d) + min(alpha |dv|, d)

A cost volume is (H, L, L, W): row, vertical shift, horizontal shift, column. With the column
last, every inner loop runs over contiguous memory and is vectorised.
"""

from functools import singledispatch

import numpy as np
from numba import njit

from cosegnet.core.arrays import Array, beside, contiguous, grid_shape, namespace
from cosegnet.method.matching.descriptors import mean_descriptor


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
    labels, columns = costs.shape[-2:]
    distance = np.abs(np.arange(labels, dtype=np.float32) - labels // 2)
    data = costs + beside(np.float32(gamma) * (distance[:, None, None] + distance[:, None]), costs)
    data_by_column = contiguous(data.swapaxes(-4, -1))
    evidence = data
    for _ in range(iterations):
        vertical = messages(evidence, alpha, truncation)
        horizontal = messages(data_by_column + vertical.swapaxes(-4, -1), alpha, truncation)
        evidence = data + horizontal.swapaxes(-4, -1)
    belief = evidence + messages(evidence, alpha, truncation)
    best = belief.reshape(*belief.shape[:-3], labels * labels, columns).argmin(axis=-2)
    return namespace(costs).stack([best % labels, best // labels], axis=-1) - labels // 2


@singledispatch
def correlate(source: Array, target: Array, labels: int, pool: int) -> Array:
    """The cost volume of (C, h, w) descriptors; `target` is `labels - 1` larger each way."""
    return _correlate(source, target, labels, pool)


@singledispatch
def messages(evidence: Array, alpha: float, truncation: float) -> Array:
    """For every node, the sum of the messages that reach it from above and from below."""
    return _messages(contiguous(evidence), alpha, truncation)


@njit(cache=True, nogil=True, fastmath=True)
def _correlate(source: np.ndarray, target: np.ndarray, labels: int, pool: int) -> np.ndarray:
    channels, rows, columns = source.shape
    costs = np.empty((rows // pool, labels, labels, columns // pool), np.float32)
    line = np.empty(columns, np.float32)
    scale = np.float32(-1 / pool**2)
    for row, v, u in np.ndindex(rows // pool, labels, labels):
        line[:] = 0
        for y in range(row * pool, (row + 1) * pool):
            for channel in range(channels):
                here, there = source[channel, y], target[channel, y + v, u:]
                for x in range(columns):
                    line[x] += here[x] * there[x]
        for node in range(columns // pool):
            total = np.float32(0)
            for x in range(pool):
                total += line[node * pool + x]
            costs[row, v, u, node] = total * scale
    return costs


@njit(cache=True, nogil=True, fastmath=True)
def _messages(evidence: np.ndarray, alpha: float, truncation: float) -> np.ndarray:
    rows = len(evidence)
    total = np.zeros_like(evidence)
    for step in (1, -1):
        message = np.zeros_like(evidence[0])
        row = 0 if step == 1 else rows - 1
        for _ in range(rows - 1):
            _add(message, evidence[row])
            _pass_on(message, np.float32(alpha), np.float32(truncation))
            row += step
            _add(total[row], message)
    return total


@njit(cache=True, nogil=True, fastmath=True)
def _add(total: np.ndarray, values: np.ndarray) -> None:
    flat_total, flat_values = total.reshape(-1), values.reshape(-1)
    for index in range(flat_total.size):
        flat_total[index] += flat_values[index]


@njit(cache=True, nogil=True, fastmath=True)
def _pass_on(message: np.ndarray, alpha: float, truncation: float) -> None:
    """Turn (L, L, W) beliefs into messages in place. The penalty separates into u and v."""
    labels, _, width = message.shape
    lowest = np.empty((labels, width), np.float32)
    for v in range(labels):
        _lower_envelope(message[v], alpha, truncation, lowest[v])
    _lower_envelope(message.reshape(labels, -1), alpha, truncation, lowest.reshape(-1))
    # Subtracting any one value per node keeps the sums small and changes no decision.
    offset = lowest[0]
    for v, u in np.ndindex(labels, labels):
        line = message[v, u]
        for x in range(width):
            line[x] -= offset[x]


@njit(cache=True, nogil=True, fastmath=True)
def _lower_envelope(costs: np.ndarray, alpha: float, truncation: float, lowest: np.ndarray) -> None:
    """costs[i] = min over j of costs[j] + min(alpha |i - j|, truncation), for each column."""
    labels, width = costs.shape
    for x in range(width):
        lowest[x] = costs[0, x]
    for i in range(1, labels):
        line, before = costs[i], costs[i - 1]
        for x in range(width):
            lowest[x] = min(lowest[x], line[x])
            line[x] = min(line[x], before[x] + alpha)
    for i in range(labels - 1, -1, -1):
        line, after = costs[i], costs[min(i + 1, labels - 1)]
        for x in range(width):
            line[x] = min(line[x], after[x] + alpha, lowest[x] + truncation)
