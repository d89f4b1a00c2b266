"""From clicks and a box to an outline."""

from collections.abc import Sequence

import numpy as np

from cosegnet.core.people import Sighting
from cosegnet.core.views import View
from cosegnet.method.people.boxes import corners
from cosegnet.review.closeups import Closeups
from cosegnet.review.outliner import Box, Click
from cosegnet.review.scene import Scene


def outlined(
    closeups: Closeups,
    scene: Scene,
    view: View,
    clicks: Sequence[Click],
    box: Box | None,
    current: Sighting | None,
    usual: float | None,
) -> Sighting | None:
    if box and not (clicks and current):
        around = np.array(box)
    elif current:
        points = np.array([*corners(current.box).reshape(2, 2), clicks[-1][:2]])
        around = np.r_[points.min(axis=0), points.max(axis=0)]
    else:
        rough = max(closeups.whole(scene, view).proposals(clicks), key=lambda one: one.score)
        if not rough.mask.any():
            return None
        around = rough.closeup.box_of(rough.mask)
    closeup = closeups.around(scene, view, around)
    found = closeup.proposals(
        clicks,
        box and np.array(box),
        current and closeup.on_grid(current),
        len(clicks) == 1 and not box and not current,
    )
    return max(found, key=lambda one: one.score).sighting()
