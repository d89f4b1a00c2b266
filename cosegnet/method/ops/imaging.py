"""Image kernels. Shapes are (height, width), and pixel centres lie on whole numbers."""

from functools import singledispatch

import cv2

from cosegnet.core.arrays import Array, Shape


def fit_shape(shape: Shape, long_side: float) -> Shape:
    """The shape with the same aspect ratio and the given long side.

    >>> fit_shape((720, 1280), 640)
    (360, 640)
    """
    scale = long_side / max(shape[:2])
    return max(round(shape[0] * scale), 1), max(round(shape[1] * scale), 1)


def same_aspect(a: Shape, b: Shape) -> bool:
    """Whether one image could be the other resized, give or take the rounding of its sides.

    >>> same_aspect((720, 1280), (360, 641)), same_aspect((720, 1280), (480, 640))
    (True, False)
    """
    return abs(a[0] * b[1] / (a[1] * b[0]) - 1) <= 0.02


@singledispatch
def resize(image: Array, shape: Shape) -> Array:
    """Resize (H, W) or (H, W, C) to `shape[:2]`, averaging to shrink and interpolating to grow.

    >>> import numpy as np
    >>> resize(np.uint8([[0, 10, 20, 40]]), (1, 2)).tolist()
    [[5, 30]]
    """
    if image.shape[:2] == shape[:2]:
        return image
    shrinking = shape[0] * shape[1] < image.shape[0] * image.shape[1]
    # On bytes, the plain kind rounds in a way that an exported model could not repeat.
    linear = cv2.INTER_LINEAR_EXACT if image.dtype == "uint8" else cv2.INTER_LINEAR
    method = cv2.INTER_AREA if shrinking else linear
    return cv2.resize(image, (shape[1], shape[0]), interpolation=method)


@singledispatch
def halve(image: Array) -> Array:
    """The next level of Burt and Adelson's Gaussian pyramid (1983): H and W halved, rounding up."""
    return cv2.pyrDown(image)


@singledispatch
def blur(image: Array, sigma: float) -> Array:
    """A Gaussian of `sigma` pixels over (H, W) or (H, W, C), mirrored at the edges."""
    return cv2.GaussianBlur(image, (0, 0), sigma)


@singledispatch
def slopes(image: Array) -> tuple[Array, Array]:
    """Sobel's derivatives of an (H, W) float image along x and y, in levels a pixel."""
    return cv2.Sobel(image, -1, 1, 0, scale=1 / 8), cv2.Sobel(image, -1, 0, 1, scale=1 / 8)


@singledispatch
def sample(image: Array, points: Array) -> Array:
    """Read `image` bilinearly at (H, W, 2) points. Points outside read the nearest edge."""
    return cv2.remap(image, points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@singledispatch
def as_rgb(image: Array) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image


@singledispatch
def as_grey(image: Array) -> Array:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
