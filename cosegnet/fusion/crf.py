"""A fully connected CRF with two labels, person and background."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from cosegnet.fusion.mean_field import mean_field


@dataclass(frozen=True)
class CrfParameters:
    """Checked CRF parameters. The defaults are those of Choi et al. 2017."""

    bilateral_weight: float = 5.0
    spatial_weight: float = 3.0
    bilateral_sigma: float = 50.0
    color_sigma: float = 10.0
    spatial_sigma: float = 3.0
    iterations: int = 10

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
                raise ValueError(f"{name} must be a finite number, 0 or more, got {value!r}")
            if name.endswith("sigma") and value == 0:
                raise ValueError(f"{name} must be more than 0")
        if not isinstance(self.iterations, Integral):
            raise ValueError(f"iterations must be an integer, got {self.iterations!r}")


def dense_crf(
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
    """Snap a person probability map to the edges of an image.

    Krähenbühl and Koltun, "Efficient Inference in Fully Connected CRFs with Gaussian Edge
    Potentials", 2011, with Potts compatibility and pydensecrf's symmetric normalisation. A call
    uses one core and releases the GIL, so threads can run several at once.

    Args:
        probability: float (H, W), from 0 to 1.
        guidance: uint8 (H, W, 3).
        bilateral_weight: how strongly near pixels of similar colour pull towards one label.
        spatial_weight: how strongly near pixels do, whatever their colour.
        bilateral_sigma: the bilateral kernel's reach, in pixels.
        color_sigma: its reach in levels of `guidance`.
        spatial_sigma: the spatial kernel's reach, in pixels.
        iterations: mean-field steps.

    Returns:
        The person probability, float32 (H, W).

    Raises:
        ValueError: an argument has the wrong shape, type or range.

    Example:
        A mask that spills two columns over a bright object's edge is pulled back.

        >>> guidance = np.zeros((32, 32, 3), np.uint8)
        >>> guidance[:, :16] = 200
        >>> probability = np.full((32, 32), 0.3)
        >>> probability[:, :18] = 0.7
        >>> int((dense_crf(probability, guidance)[0] > 0.5).sum())
        16
    """
    parameters = CrfParameters(
        bilateral_weight, spatial_weight, bilateral_sigma, color_sigma, spatial_sigma, iterations
    )
    probability, guidance = checked_images(probability, guidance)
    return mean_field(probability, guidance, **vars(parameters))


def checked_images(probability: np.ndarray, guidance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Check a CRF's images, and return them as contiguous, writable float32 and uint8."""
    probability, guidance = np.asarray(probability), np.asarray(guidance)
    if probability.ndim != 2 or probability.size == 0:
        raise ValueError(f"probability must have a non-empty shape (H, W), got {probability.shape}")
    if probability.dtype.kind != "f":
        raise ValueError(f"probability must be floating point, got {probability.dtype}")
    if guidance.shape != (*probability.shape, 3):
        raise ValueError(
            f"guidance must have shape {(*probability.shape, 3)}, got {guidance.shape}"
        )
    if guidance.dtype != np.uint8:
        raise ValueError(f"guidance must be uint8, got {guidance.dtype}")
    lowest, highest = probability.min(), probability.max()
    if np.isnan(lowest):
        raise ValueError("probability contains NaN")
    if lowest < 0 or highest > 1:
        raise ValueError(f"probability must be between 0 and 1, got {lowest} to {highest}")
    # Read-only arrays would make numba compile again, and pydensecrf refuses them.
    return _writable(probability, np.float32), _writable(guidance, np.uint8)


def _writable(array: np.ndarray, dtype: type) -> np.ndarray:
    return np.array(array, dtype, order="C", copy=None if array.flags.writeable else True)
