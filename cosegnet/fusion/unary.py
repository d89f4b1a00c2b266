"""Combining a view's own person probability with the other view's, warped onto its grid."""

import numpy as np

_EPSILON = 1e-4


def max_fusion(own: np.ndarray, warped: np.ndarray) -> np.ndarray:
    """Choi et al.'s equation 5: the larger probability for each label, normalised.

    A maximum over "person" alone would be a union, which keeps every false alarm.

    >>> float(max_fusion(np.array(0.75), np.array(0.5)))
    0.6
    """
    person, background = np.maximum(own, warped), 1 - np.minimum(own, warped)
    return person / (person + background)


def log_odds_fusion(
    color: np.ndarray, thermal: np.ndarray, color_weight: float, thermal_weight: float
) -> np.ndarray:
    """A weighted sum of log-odds. With both weights 1, the views count as independent witnesses.

    >>> round(float(log_odds_fusion(np.array(0.75), np.array(0.75), 1, 1)), 2)
    0.9
    """
    return 1 / (1 + np.exp(-color_weight * log_odds(color) - thermal_weight * log_odds(thermal)))


def log_odds(probability: np.ndarray) -> np.ndarray:
    probability = np.clip(probability, _EPSILON, 1 - _EPSILON)
    return np.log(probability / (1 - probability))
