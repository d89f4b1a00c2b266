"""The same CRF, solved by pydensecrf. Needs the `reference` extra."""

from typing import Any

import numpy as np
from pydensecrf.densecrf import DenseCRF2D

from cosegnet.fusion.crf import CrfParameters, checked_images
from cosegnet.fusion.mean_field import MIN_PROBABILITY


def reference_crf(probability: np.ndarray, guidance: np.ndarray, **parameters: Any) -> np.ndarray:
    """Run Krähenbühl and Koltun's own code (2011), with the arguments of `dense_crf`.

    Takes a float (H, W) probability and uint8 (H, W, 3) guidance, and returns float32 (H, W).

    >>> refined = reference_crf(np.full((4, 6), 0.7), np.zeros((4, 6, 3), np.uint8))
    >>> bool((refined > 0.99).all())
    True
    """
    given = CrfParameters(**parameters)
    probability, guidance = checked_images(probability, guidance)
    height, width = probability.shape
    crf = DenseCRF2D(width, height, 2)
    labels = np.clip([1 - probability, probability], MIN_PROBABILITY, 1)
    crf.setUnaryEnergy(-np.log(labels).reshape(2, -1))
    crf.addPairwiseGaussian(given.spatial_sigma, given.spatial_weight)
    crf.addPairwiseBilateral(
        given.bilateral_sigma, given.color_sigma, guidance, given.bilateral_weight
    )
    return np.array(crf.inference(given.iterations), np.float32)[1].reshape(height, width).copy()
