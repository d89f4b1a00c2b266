"""The image whose edges the CRF follows (Choi et al., section 2.4.2)."""

from cosegnet.core.arrays import (
    Array,
    as_bytes,
    as_float,
    copy_of,
    grid_shape,
    has_channels,
    namespace,
)
from cosegnet.method.ops.imaging import halve, resize


def fused_guidance(color: Array, thermal: Array) -> Array:
    """Red, green and thermal as (H, W, 3) uint8, from two images on one grid."""
    guidance = copy_of(color)
    guidance[..., 2] = thermal
    return guidance


def fill_holes(image: Array, valid: Array) -> Array:
    """Replace what is not `valid` with a smooth continuation, so that holes make no edges.

    This is Gortler et al.'s push-pull ("The Lumigraph", 1996), for an (H, W) or (H, W, C) uint8
    image and an (H, W) bool mask.

    >>> import numpy as np
    >>> fill_holes(np.uint8([[90, 0], [90, 90]]), np.array([[True, False], [True, True]])).tolist()
    [[90, 90], [90, 90]]
    """
    xp = namespace(image)
    if has_channels(image):  # NumPy is slow to broadcast along a short last axis
        valid = xp.stack([valid] * image.shape[-1], axis=-1)
    filling = as_bytes(_coarser(as_float(image * valid), as_float(valid)))
    return xp.where(valid, image, resize(filling, grid_shape(image)))


def _coarser(weighted: Array, weight: Array) -> Array:
    """Push-pull: the pyramid's next level, with the weight that it lacks from the one after."""
    weighted, weight = halve(weighted), halve(weight)
    if max(grid_shape(weight)) == 1:
        return weighted / weight.clip(min=1e-12)
    # Letting a little weight count as enough keeps the fill close to the hole's own rim.
    gain = 1 / weight.clip(min=0.25)
    weighted, weight = weighted * gain, weight * gain
    return weighted + (1 - weight) * resize(_coarser(weighted, weight), grid_shape(weight))
