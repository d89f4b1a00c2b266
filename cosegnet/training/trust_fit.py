"""Learning which view to trust from how well each head's guesses explain the seed's labels.

The pairs must be ones that the network was not trained on. On the others even a head that has
only memorised them, as the colour head does by night, looks reliable.
"""

from collections.abc import Iterable

import numpy as np

from cosegnet.data.pairs import Pair
from cosegnet.fusion.fuser import Fuser
from cosegnet.fusion.trust import Trust, evidence
from cosegnet.matching.warping import on_grid_of
from cosegnet.pipeline import Segmentation
from cosegnet.training.labels import LabelStore, is_sure
from cosegnet.views import VIEWS

TRUST_PAIRS = 48
_PIXEL_STEP = 7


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
            columns = features, fuser.fixed_unary(view, guesses)[where], label[where] > 0.5
            samples.append([column[::_PIXEL_STEP].copy() for column in columns])
    if not any(is_person.any() for *_, is_person in samples):
        return None
    features, fixed, is_person = map(np.concatenate, zip(*samples, strict=True))
    return Trust.fit(features, fixed, is_person, pairs=len(samples) // len(VIEWS))
