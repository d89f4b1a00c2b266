"""The image whose edges the CRF follows (Choi et al., section 2.4.2)."""

import cv2
import numpy as np

from cosegnet.imaging import resize


def fused_guidance(color: np.ndarray, thermal: np.ndarray) -> np.ndarray:
    """Red, green and thermal as (H, W, 3) uint8, from two images on one grid."""
    guidance = color.copy()
    guidance[..., 2] = thermal
    return guidance


def fill_holes(image: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Replace what is not `valid` with a smooth continuation, so that holes make no edges."""
    if valid.all():
        return image
    weight = valid.astype(np.float32)[..., None]
    filled = _continued(np.atleast_3d(image) * weight, weight).reshape(image.shape)
    return np.clip(np.rint(filled), 0, 255).astype(np.uint8)


def _continued(weighted: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Push-pull: whatever weight a pixel lacks is made up from the next coarser level."""
    if max(weight.shape) == 1:
        return weighted / np.maximum(weight, 1e-12)
    half, half_weight = (np.atleast_3d(cv2.pyrDown(level)) for level in (weighted, weight))
    # Letting a little weight count as enough keeps the fill close to the hole's own rim.
    gain = 1 / np.maximum(half_weight, 0.25)
    coarse = _continued(half * gain, half_weight * gain)
    return weighted + (1 - weight) * np.atleast_3d(resize(coarse, weight.shape))
