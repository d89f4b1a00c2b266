"""Dense descriptors: (H / 4, W / 4, C) float32, compared by their dot product."""

from collections.abc import Callable

import cv2
import numpy as np

from cosegnet.imaging import Shape, as_grey, resize

STRIDE = 4
Describe = Callable[[np.ndarray], np.ndarray]

# In grey levels a pixel: weaker gradients are mostly noise and compression.
_NOISE_GRADIENT = 0.5


def descriptor_shape(shape: Shape) -> Shape:
    return -(-shape[0] // STRIDE), -(-shape[1] // STRIDE)


def oriented_gradients(image: np.ndarray) -> np.ndarray:
    """The first two Fourier terms of each cell's histogram of edge directions.

    Directions are taken modulo 180 degrees, because an edge that is dark-to-light in colour can
    be either way in thermal. Blank cells come out near zero, so they match everything equally.
    """
    grey = cv2.GaussianBlur(as_grey(image).astype(np.float32), (0, 0), 1.0)
    dx = cv2.Sobel(grey, cv2.CV_32F, 1, 0, scale=1 / 8)
    dy = cv2.Sobel(grey, cv2.CV_32F, 0, 1, scale=1 / 8)
    strength = np.sqrt(dx * dx + dy * dy) + 1e-6
    cos2, sin2 = (dx * dx - dy * dy) / strength**2, 2 * dx * dy / strength**2
    terms = [cos2, sin2, cos2 * cos2 - sin2 * sin2, 2 * cos2 * sin2]

    def pool(values: np.ndarray, sigma: float) -> np.ndarray:
        return cv2.GaussianBlur(resize(values, descriptor_shape(image.shape)), (0, 0), sigma)

    contrast = pool(strength, 1.5) + _NOISE_GRADIENT
    return cv2.merge([pool(term * strength, 0.5) / contrast for term in terms])


def unit_descriptors(activations: np.ndarray, standardize: bool) -> np.ndarray:
    """Scale each cell's (h, w, C) activations to unit length (Choi et al., section 2.3)."""
    if standardize:
        activations = activations - activations.mean(axis=(0, 1))
        activations /= activations.std(axis=(0, 1)) + 1e-6
    return activations / (np.linalg.norm(activations, axis=2, keepdims=True) + 1e-6)
