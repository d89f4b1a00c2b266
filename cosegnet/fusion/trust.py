"""How far to believe each view at each pixel, learned without masks.

The model is a logistic regression that corrects the fixed sum of log-odds. Each view's "person"
and its "nobody" get separate weights, which vary with how bright and how sharp the place is.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from cosegnet.arrays import Array, as_float, from_log_odds, grid_shape, namespace
from cosegnet.fusion.unary import log_odds
from cosegnet.imaging import as_grey, blur, resize
from cosegnet.views import Views

WEIGHT_COUNT = 20
# Where both views are surer than this that nobody is there, there is nothing to weigh.
_CANDIDATE = 0.05
_MAX_LOG_ODDS = 6.0
_CELL, _NEIGHBOURHOOD_CELLS = 4, 4.0


def evidence(
    images: Views[Array], probabilities: Views[Array], valid: Array
) -> tuple[Array, Iterator[Array]]:
    """The (H, W) bool pixels that are in question, and each of their (N,) features in turn.

    Both views' images and probabilities lie on one grid.
    """
    xp, shape = namespace(valid), grid_shape(valid)
    where = valid & (xp.maximum(*probabilities) > _CANDIDATE)
    claims = []
    for probability in probabilities:
        odds = log_odds(probability[where]).clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
        claims += [odds.clip(min=0), odds.clip(max=0)]
    cells = tuple(max(side // _CELL, 2) for side in shape)
    grey = images.map(lambda image: as_float(resize(as_grey(image), cells)))
    contrast = grey.map(lambda image: xp.hypot(*xp.gradient(image, axis=(-2, -1))))
    conditions = []
    # Each is about 0 in an ordinary scene, and changes by 1 with a factor of e.
    for measure, usual in ((grey.color, 60), (contrast.color, 6), (contrast.thermal, 6)):
        level = xp.log((blur(measure, _NEIGHBOURHOOD_CELLS) + 1) / usual)
        conditions.append(resize(level, shape)[where])
    one = xp.ones_like(odds)
    return where, (a * b for a in (one, *claims) for b in (one, *conditions))


@dataclass(frozen=True)
class Trust:
    weights: tuple[float, ...]

    def __post_init__(self) -> None:
        if np.shape(self.weights) != (WEIGHT_COUNT,) or not np.isfinite(self.weights).all():
            raise ValueError(f"trust needs {WEIGHT_COUNT} finite weights")

    def corrected(self, features: Iterable[Array], fixed: Array) -> Array:
        """The (N,) person probabilities of pixels with these `features`."""
        odds = log_odds(fixed)
        for weight, feature in zip(self.weights, features, strict=True):
            odds += weight * feature
        return from_log_odds(odds)
