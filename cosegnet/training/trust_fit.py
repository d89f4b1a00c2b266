"""Learning which view to trust from how well each head's guesses explain the seed's labels.

The pairs must be ones that the network was not trained on. On the others even a head that has
only memorised them, as the colour head does by night, looks reliable.
"""

from collections.abc import Iterable

import numpy as np
from scipy import optimize, special

from cosegnet.data.pairs import Pair
from cosegnet.fusion.fuser import Fuser
from cosegnet.fusion.trust import WEIGHT_COUNT, Trust, evidence
from cosegnet.fusion.unary import log_odds
from cosegnet.matching.warping import on_grid_of
from cosegnet.segmentation import Segmentation
from cosegnet.training.labels import LabelStore, is_sure
from cosegnet.views import VIEWS

TRUST_PAIRS = 48
_PIXEL_STEP = 7
# Keeps the fixed weights where the labels say little, as for the dark after training by day.
_SHRINKAGE = 0.03


def fit_trust(
    segmentations: Iterable[tuple[Pair, Segmentation]], labels: LabelStore, fuser: Fuser
) -> Trust | None:
    samples = []
    for pair, segmentation in segmentations:
        images = segmentation.frames.map(lambda frame: frame.image)
        for view, label in zip(VIEWS, labels.read(pair.name), strict=True):
            flow, usable = segmentation.flows[view], segmentation.valid[view] & is_sure(label)
            guesses = on_grid_of(view, segmentation.unfused, flow)
            where, features = evidence(on_grid_of(view, images, flow), guesses, usable)
            fixed = fuser.fixed_unary(view, guesses)[where]
            columns = np.stack(list(features), axis=1), fixed, label[where] > 0.5
            samples.append([column[::_PIXEL_STEP].copy() for column in columns])
    if not any(is_person.any() for *_, is_person in samples):
        return None
    features, fixed, is_person = map(np.concatenate, zip(*samples, strict=True))
    shrinkage = _SHRINKAGE / (len(samples) // len(VIEWS))
    return _regression(features.astype(np.float64), log_odds(fixed), is_person, shrinkage)


def _regression(
    features: np.ndarray, start: np.ndarray, labels: np.ndarray, shrinkage: float
) -> Trust:
    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = start + features @ weights
        entropy = (np.logaddexp(0, odds) - labels * odds).mean()
        slope = (special.expit(odds) - labels) @ features / len(labels)
        return entropy + shrinkage * weights @ weights, slope + 2 * shrinkage * weights

    best = optimize.minimize(loss, np.zeros(WEIGHT_COUNT), jac=True, method="L-BFGS-B")
    return Trust(tuple(best.x.tolist()))
