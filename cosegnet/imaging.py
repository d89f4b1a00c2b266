"""Pixel-grid helpers. Shapes are (height, width), and pixel centres lie on whole numbers."""

import cv2
import numpy as np

Shape = tuple[int, ...]


def resize(image: np.ndarray, shape: Shape) -> np.ndarray:
    """Resize to `shape[:2]`, averaging when shrinking and interpolating when growing."""
    if image.shape[:2] == shape[:2]:
        return image
    shrinking = shape[0] * shape[1] < image.shape[0] * image.shape[1]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return cv2.resize(image, (shape[1], shape[0]), interpolation=method)


def fit_shape(shape: Shape, long_side: float) -> Shape:
    """The shape with the same aspect ratio and the given long side.

    >>> fit_shape((720, 1280), 640)
    (360, 640)
    """
    scale = long_side / max(shape[:2])
    return max(round(shape[0] * scale), 1), max(round(shape[1] * scale), 1)


def pixel_grid(shape: Shape) -> np.ndarray:
    """(H, W, 2) float32: every pixel's own (x, y)."""
    grid = np.empty((shape[0], shape[1], 2), np.float32)
    grid[..., 0] = np.arange(shape[1])
    grid[..., 1] = np.arange(shape[0])[:, None]
    return grid


def as_rgb(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image


def as_grey(image: np.ndarray) -> np.ndarray:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
