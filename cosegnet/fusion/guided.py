"""Snapping one camera's mask to its own edges, with steps that an exported model can carry.

These are mean-field steps, as in the CRF, but a guided filter (He, Sun and Tang, ECCV 2010) passes
the messages. Its coefficients are found on a coarse grid, so the cost does not depend on the reach.
"""

from cosegnet.core.arrays import Array, as_float, from_log_odds, grid_shape, log_odds
from cosegnet.method.ops.imaging import as_grey, blur, fit_shape, resize

_STEPS = 2
# In log-odds: the neighbours' pull, and a lean towards people, whom the heads mark too thinly.
_PULL, _LEAN = 8.0, 3.0
# In grey levels: a weaker edge is blurred across.
_CONTRAST = 10.0
_COARSE_SIGMA = 2.0


def refine_along_edges(probability: Array, image: Array, reach: float) -> Array:
    """(H, W) float32, from an (H, W) probability and its uint8 image, grey or RGB.

    `reach` is a share of the image's long side.

    >>> import numpy as np
    >>> image = np.tile(np.uint8([200] * 16 + [0] * 16), (32, 1))
    >>> spilt = np.tile(np.float32([0.9] * 16 + [0.6] * 2 + [0.001] * 14), (32, 1))
    >>> int((refine_along_edges(spilt, image, reach=0.25)[16] > 0.5).sum())
    16
    """
    guide, shape = as_float(as_grey(image)), grid_shape(image)
    coarse = fit_shape(shape, min(3.5 / reach, max(shape)))

    def near(values: Array) -> Array:
        return blur(resize(values, coarse), _COARSE_SIGMA)

    mean = near(guide)
    variance = near(guide * guide) - mean * mean + _CONTRAST**2
    own = log_odds(probability) + _LEAN
    refined = from_log_odds(own)
    for _ in range(_STEPS):
        level = near(refined)
        slope = (near(refined * guide) - level * mean) / variance
        neighbours = resize(near(slope), shape) * guide + resize(near(level - slope * mean), shape)
        refined = from_log_odds(own + _PULL * (2 * neighbours - 1))
    return refined
