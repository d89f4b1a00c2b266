"""Combining a view's own person probability with the other view's, warped onto its grid."""

from cosegnet.core.arrays import Array, from_log_odds, log_odds, namespace


def max_fusion(own: Array, warped: Array) -> Array:
    """Choi et al.'s equation 5: the larger probability for each label, normalised.

    A maximum over "person" alone would be a union, which keeps every false alarm.

    >>> import numpy as np
    >>> float(max_fusion(np.array(0.75), np.array(0.5)))
    0.6
    """
    xp = namespace(own)
    person, background = xp.maximum(own, warped), 1 - xp.minimum(own, warped)
    return person / (person + background)


def log_odds_fusion(
    color: Array, thermal: Array, color_weight: Array, thermal_weight: Array
) -> Array:
    """A weighted sum of log-odds. With both weights 1, the views count as independent witnesses.

    >>> import numpy as np
    >>> round(float(log_odds_fusion(np.array(0.75), np.array(0.75), 1, 1)), 2)
    0.9
    """
    return from_log_odds(color_weight * log_odds(color) + thermal_weight * log_odds(thermal))


def scaled_log_odds(probability: Array, weight: float) -> Array:
    """The probability whose log-odds are `weight` times as large.

    >>> scaled_log_odds(0.75, 2)
    0.9
    """
    person = probability**weight
    return person / (person + (1 - probability) ** weight)
