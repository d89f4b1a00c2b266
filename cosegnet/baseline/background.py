"""The foreground of a static depth camera, by a mixture of Gaussians that stops learning."""

from collections.abc import Iterable

import cv2
import numpy as np

# A Kinect's noise grows with the square of the range, so in disparity it is the same everywhere.
# This is that camera's own unit of disparity: about 3 mm at 1 m, and 26 mm at 3 m.
_DISPARITY = 348_000.0
_NOISE, _LEAST_NOISE, _MOST_NOISE = 1.0, 0.6, 2.5
# As a share of the long side: how far a reading that flickers strays from the surface it is on.
_STRAY = 0.012


class DepthBackground:
    """Zivkovic's mixture (ICPR 2004). Depth is in millimetres, with 0 for no reading."""

    def __init__(self, frames: Iterable[np.ndarray], threshold: float) -> None:
        """`threshold` is in standard deviations."""
        self._mixture = cv2.createBackgroundSubtractorMOG2(500, threshold**2, False)
        self._mixture.setVarInit(_NOISE**2)
        self._mixture.setVarMin(_LEAST_NOISE**2)
        self._mixture.setVarMax(_MOST_NOISE**2)
        self._mixture.setComplexityReductionThreshold(0)
        seen, total, count = np.zeros(()), np.zeros(()), 0
        for count, depth in enumerate(frames, 1):
            disparity = _disparity(depth)
            self._mixture.apply(disparity, learningRate=1 / count)
            seen, total = seen + (depth > 0), total + disparity
        usual = (total / np.maximum(seen, 1) * (seen > count / 3)).astype(np.float32)
        reach = 2 * round(_STRAY * max(usual.shape)) + 1
        # Where the room seldom gave a reading, a new one must be nearer than all around it.
        nearest = cv2.dilate(usual, np.ones((reach, reach), np.uint8)) + threshold * _MOST_NOISE
        self._least = np.where(seen > 0.9 * count, 0, nearest).astype(np.float32)

    def foreground(self, depth: np.ndarray) -> np.ndarray:
        disparity = _disparity(depth)
        return (self._mixture.apply(disparity, learningRate=0) > 0) & (disparity > self._least)


def _disparity(depth: np.ndarray) -> np.ndarray:
    return (depth > 0) * np.float32(_DISPARITY) / np.maximum(depth, 1)
