"""Mean-field inference for two labels.

With two labels, a pixel's belief is one number: its vote, P(person) - P(background). Each step sets

    logit = unary + bilateral_weight * B(vote) + spatial_weight * S(vote);  vote = tanh(logit / 2)

where B and S are Gaussian filters K, normalised symmetrically: n K(n vote), with n = K(1) ** -0.5.
"""

import math

import numpy as np

from cosegnet.fusion.lattice import CORNERS, Lattice, blur, inlined, kernel

# A vote that moved less than this is not passed on. It is, once its moves add up to more.
_TOLERANCE = np.float32(5e-4)


def mean_field(
    unary: np.ndarray,
    lattice: Lattice,
    bilateral_weight: float,
    spatial_weight: float,
    spatial_sigma: float,
    iterations: int,
) -> np.ndarray:
    """Return the float32 (H, W) logits that `iterations` steps reach from the logits `unary`."""
    height, width = unary.shape
    radius = min(math.ceil(3 * spatial_sigma), max(height, width))
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / spatial_sigma) ** 2).astype(np.float32)
    row_norm, column_norm = _gaussian_norm(taps, height), _gaussian_norm(taps, width)
    norm = np.empty_like(unary)
    _bilateral_norm(lattice.corners, lattice.weights, blur(lattice.mass, lattice.neighbors), norm)

    logits = unary.copy()
    votes = np.zeros_like(unary)
    splatted = np.zeros_like(lattice.mass)
    smoothed = np.zeros((height + 2 * radius, width), np.float32)
    for _ in range(iterations):
        changed = _send(
            logits, votes, lattice.corners, lattice.weights, norm, splatted,
            taps, row_norm, column_norm, smoothed,
        )  # fmt: skip
        if not changed:
            break
        blurred = blur(splatted, lattice.neighbors) * np.float32(bilateral_weight)
        _receive(
            logits, unary, lattice.corners, lattice.weights, norm, blurred,
            taps, row_norm * np.float32(spatial_weight), column_norm, smoothed,
        )  # fmt: skip
    return logits


def _gaussian_norm(taps: np.ndarray, length: int) -> np.ndarray:
    """Return one axis's factor of the spatial filter's n, which is separable like the filter."""
    coverage = np.convolve(np.pad(np.ones(length), len(taps) // 2), taps, mode="valid")
    return (coverage**-0.5).astype(np.float32)


@inlined
def _slice(corners: np.ndarray, weights: np.ndarray, values: np.ndarray, x: int) -> np.float32:
    total = np.float32(0)
    for corner in range(CORNERS):
        total += weights[corner, x] * values[corners[corner, x]]
    return total


@inlined
def _vote(logit: np.float32) -> np.float32:
    """Return tanh(logit / 2) to 1e-5, in arithmetic that vectorises, as libm's call does not."""
    one = np.float32(1)
    t = min(abs(logit), np.float32(16)) / np.float32(16)
    odds = one + t * (one + t * (np.float32(1 / 2) + t * (np.float32(1 / 6) + t / np.float32(22))))
    for _ in range(4):
        odds *= odds
    return np.copysign((odds - one) / (odds + one), logit)


@kernel
def _bilateral_norm(
    corners: np.ndarray, weights: np.ndarray, blurred_mass: np.ndarray, norm: np.ndarray
) -> None:
    for y in range(norm.shape[0]):
        c, w, n = corners[y], weights[y], norm[y]
        for x in range(len(n)):
            n[x] = _slice(c, w, blurred_mass, x)
        for x in range(len(n)):
            n[x] = np.float32(1) / np.sqrt(n[x])


@kernel
def _send(
    logits: np.ndarray,
    votes: np.ndarray,
    corners: np.ndarray,
    weights: np.ndarray,
    norm: np.ndarray,
    splatted: np.ndarray,
    taps: np.ndarray,
    row_norm: np.ndarray,
    column_norm: np.ndarray,
    smoothed: np.ndarray,
) -> bool:
    height, width = logits.shape
    radius = len(taps) // 2
    fresh = np.empty(width, np.float32)
    padded = np.zeros(width + 2 * radius, np.float32)
    changed = False
    for y in range(height):
        for x in range(width):
            fresh[x] = _vote(logits[y, x])
        row_changed = False
        for x in range(width):
            change = fresh[x] - votes[y, x]
            if abs(change) > _TOLERANCE:
                row_changed = True
                votes[y, x] = fresh[x]
                change *= norm[y, x]
                for corner in range(CORNERS):
                    splatted[corners[y, corner, x]] += weights[y, corner, x] * change
        if row_changed:
            changed = True
            inner, out = padded[radius:], smoothed[y + radius]
            for x in range(width):
                inner[x] = votes[y, x] * column_norm[x] * row_norm[y]
                out[x] = 0
            for tap in range(len(taps)):
                source, factor = padded[tap:], taps[tap]
                for x in range(width):
                    out[x] += factor * source[x]
    return changed


@kernel
def _receive(
    logits: np.ndarray,
    unary: np.ndarray,
    corners: np.ndarray,
    weights: np.ndarray,
    norm: np.ndarray,
    blurred: np.ndarray,
    taps: np.ndarray,
    row_norm: np.ndarray,
    column_norm: np.ndarray,
    smoothed: np.ndarray,
) -> None:
    height, width = logits.shape
    for y in range(height):
        c, w, out = corners[y], weights[y], logits[y]
        for x in range(width):
            out[x] = 0
        for tap in range(len(taps)):
            source, factor = smoothed[y + tap], taps[tap] * row_norm[y]
            for x in range(width):
                out[x] += factor * source[x]
        for x in range(width):
            out[x] = unary[y, x] + out[x] * column_norm[x] + norm[y, x] * _slice(c, w, blurred, x)
