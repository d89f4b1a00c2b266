"""How far to believe each view at each pixel, learned without masks.

The model is a logistic regression that corrects the fixed sum of log-odds. Each view's "person"
and its "nobody" get separate weights, which vary with how bright and how sharp the place is.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import optimize, special

from cosegnet.fusion.unary import log_odds
from cosegnet.imaging import as_grey, resize
from cosegnet.views import Views

WEIGHT_COUNT = 20
# Where both views are surer than this that nobody is there, there is nothing to weigh.
_CANDIDATE = 0.05
_MAX_LOG_ODDS = 6.0
_CELL, _NEIGHBOURHOOD_CELLS = 4, 4.0
# Keeps the fixed weights where the labels say little, as for the dark after training by day.
_SHRINKAGE = 0.03


def evidence(
    images: Views[np.ndarray], probabilities: Views[np.ndarray], valid: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The (H, W) bool pixels that are in question, and their (N, WEIGHT_COUNT) features.

    Both views' images and probabilities lie on one grid.
    """
    where = valid & (np.maximum(*probabilities) > _CANDIDATE)
    claims = [np.ones(np.count_nonzero(where), np.float32)]
    for probability in probabilities:
        odds = log_odds(probability[where]).clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
        claims += [np.maximum(odds, 0), np.minimum(odds, 0)]
    cells = tuple(max(side // _CELL, 2) for side in where.shape)
    grey = images.map(lambda image: resize(as_grey(image), cells).astype(np.float32))
    contrast = grey.map(lambda image: np.hypot(*np.gradient(image)))
    conditions = [claims[0]]
    # Each is about 0 in an ordinary scene, and changes by 1 with a factor of e.
    for measure, usual in ((grey.color, 60), (contrast.color, 6), (contrast.thermal, 6)):
        level = np.log((cv2.GaussianBlur(measure, (0, 0), _NEIGHBOURHOOD_CELLS) + 1) / usual)
        conditions.append(resize(level, where.shape)[where])
    return where, np.stack([a * b for a in claims for b in conditions], axis=1)


@dataclass(frozen=True)
class Trust:
    weights: tuple[float, ...]

    def __post_init__(self) -> None:
        if np.shape(self.weights) != (WEIGHT_COUNT,) or not np.isfinite(self.weights).all():
            raise ValueError(f"trust needs {WEIGHT_COUNT} finite weights")

    @classmethod
    def fit(
        cls, features: np.ndarray, fixed: np.ndarray, labels: np.ndarray, pairs: int
    ) -> "Trust":
        """From N pixels of some `pairs`: their `evidence`, fixed fusion and bool labels."""
        features, start = features.astype(np.float64), log_odds(fixed)
        shrinkage = _SHRINKAGE / pairs

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            odds, count = start + features @ weights, max(len(labels), 1)
            entropy = (np.logaddexp(0, odds) - labels * odds).sum() / count
            slope = (special.expit(odds) - labels) @ features / count
            return entropy + shrinkage * weights @ weights, slope + 2 * shrinkage * weights

        best = optimize.minimize(loss, np.zeros(WEIGHT_COUNT), jac=True, method="L-BFGS-B")
        return cls(tuple(best.x.tolist()))

    def corrected(self, features: np.ndarray, fixed: np.ndarray) -> np.ndarray:
        """The (N,) person probabilities of pixels with these `features`."""
        return special.expit(log_odds(fixed) + features @ np.array(self.weights, np.float32))
