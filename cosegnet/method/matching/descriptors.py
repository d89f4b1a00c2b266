"""Dense descriptors: (H / 4, W / 4, C) float32, compared by their dot product."""

from collections.abc import Callable

import numpy as np
from numba import njit
from numba.extending import register_jitable

from cosegnet.core.arrays import Array, Shape, as_float, grid_shape, is_batch, namespace
from cosegnet.method.ops.imaging import as_grey, blur, resize, slopes
from cosegnet.method.ops.windows import cell_grid

STRIDE = 4
Describe = Callable[[Array], Array]

# In grey levels a pixel: weaker gradients are mostly noise and compression.
_NOISE_GRADIENT = 0.5
# numba would widen plain numbers.
_TINY, _HALF, _ONE = np.float32(1e-12), np.float32(0.5), np.float32(1)


def descriptor_shape(shape: Shape) -> Shape:
    return cell_grid(shape, STRIDE)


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
    cells, smooth = descriptor_shape(grid_shape(image)), blur(as_float(as_grey(image)), 1.0)
    if is_batch(image) or len(image) % STRIDE or min(cells) < 2:
        planes = _edge_terms(*slopes(smooth))
    else:
        planes = _edge_terms_by_rows_of_cells(smooth)
    strength, *terms = (resize(plane, cells) for plane in planes[: 1 + 2 * harmonics])
    contrast = blur(strength, 1.5) + _NOISE_GRADIENT
    return namespace(image).stack([blur(term, 0.5) / contrast for term in terms], axis=-1)


@register_jitable(fastmath=True, error_model="numpy")
def _edge_terms(dx: Array, dy: Array) -> Array:
    """An edge's strength, and that times the cosine and sine of twice and four times its angle."""
    xx, yy = dx * dx, dy * dy
    strength = (xx + yy + _TINY) ** _HALF
    inverse = _ONE / strength
    cos2, sin2 = (xx - yy) * inverse, (dx + dx) * dy * inverse
    return (
        strength,
        cos2,
        sin2,
        (cos2 * cos2 - sin2 * sin2) * inverse,
        (cos2 + cos2) * sin2 * inverse,
    )


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _edge_terms_by_rows_of_cells(image: np.ndarray) -> np.ndarray:
    """(5, H / 4, W): the same for `slopes`, without a dozen arrays of the image's size."""
    (height, width), share = image.shape, np.float32(1 / STRIDE)
    sums = np.zeros((5, height // STRIDE, width), np.float32)
    smooth, steep = np.empty(width + 2, np.float32), np.empty(width + 2, np.float32)
    terms = np.empty((5, width), np.float32)
    for y in range(height):
        above, row, below = image[abs(y - 1)], image[y], image[height - 1 - abs(height - 2 - y)]
        for x in range(width):
            smooth[x + 1] = (above[x] + row[x] + row[x] + below[x]) * np.float32(1 / 8)
            steep[x + 1] = (below[x] - above[x]) * np.float32(1 / 8)
        for line in (smooth, steep):
            line[0], line[-1] = line[2], line[-3]
        for x in range(width):
            dy = steep[x] + steep[x + 1] + steep[x + 1] + steep[x + 2]
            found = _edge_terms(smooth[x + 2] - smooth[x], dy)
            terms[0, x], terms[1, x], terms[2, x], terms[3, x], terms[4, x] = found
        for index in range(5):
            total, term = sums[index, y // STRIDE], terms[index]
            for x in range(width):
                total[x] += share * term[x]
    return sums


def unit_descriptors(activations: Array, standardize: bool) -> Array:
    """Scale each cell's (h, w, C) activations to unit length (Choi et al., section 2.3)."""
    if standardize:
        activations = activations - mean_descriptor(activations)
        activations /= mean_descriptor(activations**2) ** 0.5 + 1e-6
    return activations / ((activations**2).sum(axis=-1, keepdims=True) ** 0.5 + 1e-6)


def mean_descriptor(descriptors: Array) -> Array:
    """(1, 1, C), a row at a time, which is many times faster in NumPy."""
    return descriptors.mean(axis=-3, keepdims=True).mean(axis=-2, keepdims=True)
