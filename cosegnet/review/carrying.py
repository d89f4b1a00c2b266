"""Taking an outline to the other camera, or to the next frame, and fitting it there."""

import numpy as np

from cosegnet.core.people import Sighting
from cosegnet.core.views import View, opposite
from cosegnet.method.matching.warping import inside, landing_points, warp
from cosegnet.method.ops.imaging import resize
from cosegnet.method.people.boxes import corners
from cosegnet.review.closeups import Closeups, iou
from cosegnet.review.scene import Scene


def carried_across(scene: Scene, view: View, seen: Sighting) -> Sighting | None:
    """In the other view, by the flow alone."""
    if not scene.flows:
        return None
    flow, working = scene.flows.opposite(view), scene.frames[view].image.shape
    there = warp(resize(seen.mask * np.uint8(255), working), flow)
    there *= inside(landing_points(flow), working)
    return Sighting.of(resize(there, scene.image(opposite(view)).shape) > 127)


def fitted(closeups: Closeups, scene: Scene, view: View, guess: Sighting) -> Sighting | None:
    closeup = closeups.around(scene, view, box := corners(guess.box))
    mask = closeup.on_grid(guess)
    best = max(closeup.proposals(box=box), key=lambda one: iou(one.mask, mask))
    return best.sighting() if iou(best.mask, mask) > 0.5 else None
