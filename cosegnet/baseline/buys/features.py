"""Shotton et al.'s features: the difference in depth between two probes near a pixel."""

from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

# In metres. Beyond this, how far a probe is before or behind the pixel says only what room it is.
_DEEPEST = 0.6
_SHORTEST, _LONGEST = 0.03, 0.9


class DepthImage(NamedTuple):
    metres: np.ndarray  # (H, W) float32, with 0 for no reading
    focal: float  # in pixels

    @classmethod
    def of(cls, millimetres: np.ndarray, focal: float) -> DepthImage:
        """Small holes are filled with the farthest reading beside them, as shadows lie behind."""
        filled = np.where(millimetres > 0, millimetres, cv2.dilate(millimetres, None))
        return cls(filled.astype(np.float32) / 1000, float(focal))


class Tree(NamedTuple):
    """Each array has a row for each node, and the root is the first."""

    offsets: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray  # (nodes, 2), negative at a leaf
    shares: np.ndarray  # of people, among the node's training pixels


def random_offsets(count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, 2, 2): two probes' x and y, in metres. In half, the second is the pixel itself."""
    lengths = np.exp(rng.uniform(np.log(_SHORTEST), np.log(_LONGEST), (count, 2, 1)))
    angles = rng.uniform(0, 2 * np.pi, (count, 2))
    offsets = lengths * np.dstack([np.cos(angles), np.sin(angles)])
    offsets[::2, 1] = 0
    return offsets.astype(np.float32)


@njit(cache=True, nogil=True, error_model="numpy", inline="always")
def _feature(image: DepthImage, y: int, x: int, offsets: np.ndarray, which: int) -> np.float32:
    """Of a pixel with a reading. A probe with none is far behind, and none leaves the image."""
    height, width = image.metres.shape
    own = image.metres[y, x]
    scale, difference = image.focal / own, 0.0
    for probe in range(2):
        column = min(max(int(x + 0.5 + scale * offsets[which, probe, 0]), 0), width - 1)
        row = min(max(int(y + 0.5 + scale * offsets[which, probe, 1]), 0), height - 1)
        seen = image.metres[row, column]
        behind = min(max(seen - own, -_DEEPEST), _DEEPEST) if seen > 0 else _DEEPEST
        difference = behind - difference
    return np.float32(difference)


@njit(cache=True, nogil=True, error_model="numpy")
def features(image: DepthImage, pixels: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(N, F) for (N, 2) rows and columns."""
    values = np.empty((len(pixels), len(offsets)), np.float32)
    for index in range(len(pixels)):
        for which in range(len(offsets)):
            values[index, which] = _feature(
                image, pixels[index, 0], pixels[index, 1], offsets, which
            )
    return values


@njit(cache=True, nogil=True, error_model="numpy")
def walk(tree: Tree, image: DepthImage, pixels: np.ndarray) -> np.ndarray:
    """(N,) shares of people. scikit-learn would need every feature, and not only a path's."""
    shares = np.empty(len(pixels))
    for index in range(len(pixels)):
        node = 0
        while tree.children[node, 0] >= 0:
            value = _feature(image, pixels[index, 0], pixels[index, 1], tree.offsets, node)
            node = tree.children[node, int(value > tree.thresholds[node])]
        shares[index] = tree.shares[node]
    return shares
