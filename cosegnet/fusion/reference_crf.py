"""The same CRF, solved by pydensecrf. Needs the `reference` extra."""

import numpy as np
from pydensecrf.densecrf import DenseCRF2D

from cosegnet.fusion.crf import CrfParameters, checked_images, label_probabilities


def reference_crf(
    probability: np.ndarray,
    guidance: np.ndarray,
    *,
    bilateral_weight: float = CrfParameters.bilateral_weight,
    spatial_weight: float = CrfParameters.spatial_weight,
    bilateral_sigma: float = CrfParameters.bilateral_sigma,
    color_sigma: float = CrfParameters.color_sigma,
    spatial_sigma: float = CrfParameters.spatial_sigma,
    iterations: int = CrfParameters.iterations,
) -> np.ndarray:
    """Run Krähenbühl and Koltun's own code (2011), with the arguments of `dense_crf`.

    Takes a float (H, W) probability and uint8 (H, W, 3) guidance, and returns float32 (H, W).

    >>> refined = reference_crf(np.full((4, 6), 0.7), np.zeros((4, 6, 3), np.uint8))
    >>> bool((refined > 0.99).all())
    True
    """
    CrfParameters(
        bilateral_weight, spatial_weight, bilateral_sigma, color_sigma, spatial_sigma, iterations
    )
    probability, guidance = checked_images(probability, guidance)
    height, width = probability.shape
    crf = DenseCRF2D(width, height, 2)
    crf.setUnaryEnergy(-np.log(label_probabilities(probability)).reshape(2, -1))
    crf.addPairwiseGaussian(sxy=spatial_sigma, compat=spatial_weight)
    crf.addPairwiseBilateral(
        sxy=bilateral_sigma, srgb=color_sigma, rgbim=guidance, compat=bilateral_weight
    )
    return np.array(crf.inference(iterations), np.float32)[1].reshape(height, width).copy()
