"""Dense descriptors: (H / 4, W / 4, C) float32, compared by their dot product."""

from collections.abc import Callable

from cosegnet.core.arrays import Array, Shape, as_float, grid_shape, namespace
from cosegnet.method.ops.imaging import as_grey, blur, resize, slopes

STRIDE = 4
Describe = Callable[[Array], Array]

# In grey levels a pixel: weaker gradients are mostly noise and compression.
_NOISE_GRADIENT = 0.5


def descriptor_shape(shape: Shape) -> Shape:
    return -(-shape[0] // STRIDE), -(-shape[1] // STRIDE)


def oriented_gradients(image: Array, harmonics: int = 2) -> Array:
    """The first one or two Fourier terms of each cell's histogram of edge directions.

    Directions are taken modulo 180 degrees, because an edge that is dark-to-light in colour can
    be either way in thermal. Blank cells come out near zero, so they match everything equally.

    It takes (H, W) or (H, W, 3) uint8, and gives (H / 4, W / 4, 2 * harmonics) float32.

    >>> import numpy as np
    >>> edge = np.tile(np.uint8([0] * 8 + [200] * 8), (16, 1))
    >>> np.allclose(oriented_gradients(edge), oriented_gradients(255 - edge), atol=1e-3)
    True
    """
    xp, cells = namespace(image), descriptor_shape(grid_shape(image))
    dx, dy = slopes(blur(as_float(as_grey(image)), 1.0))
    xx, yy = dx * dx, dy * dy
    strength = xp.sqrt(xx + yy) + 1e-6
    inverse = 1 / strength
    # Each term is the edge's strength times a cosine or sine of twice or four times its angle.
    terms = [cos2, sin2] = [(xx - yy) * inverse, 2 * dx * dy * inverse]
    if harmonics == 2:
        terms += [(cos2 * cos2 - sin2 * sin2) * inverse, 2 * cos2 * sin2 * inverse]
    contrast = blur(resize(strength, cells), 1.5) + _NOISE_GRADIENT
    return xp.stack([blur(resize(term, cells), 0.5) / contrast for term in terms], axis=-1)


def unit_descriptors(activations: Array, standardize: bool) -> Array:
    """Scale each cell's (h, w, C) activations to unit length (Choi et al., section 2.3)."""
    if standardize:
        activations = activations - mean_descriptor(activations)
        activations /= mean_descriptor(activations**2) ** 0.5 + 1e-6
    return activations / ((activations**2).sum(axis=-1, keepdims=True) ** 0.5 + 1e-6)


def mean_descriptor(descriptors: Array) -> Array:
    """(1, 1, C), a row at a time, which is many times faster in NumPy."""
    return descriptors.mean(axis=-3, keepdims=True).mean(axis=-2, keepdims=True)
