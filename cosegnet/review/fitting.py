"""Fitting an outline that is roughly right to the image that it now lies on."""

import cv2
import numpy as np

from cosegnet.core.people import Sighting
from cosegnet.core.views import View
from cosegnet.inference.teachers.detection.looks import cut_out, window_around
from cosegnet.method.people.boxes import corners
from cosegnet.method.people.id_maps import large_parts
from cosegnet.review.closeups import Closeups, iou
from cosegnet.review.scene import Scene

_LEAST_SPREAD = 2.0  # levels around the guess, below which the image shows nothing to fit to
_REACH = 8  # cells by which the guess may be out of place
_FOR_STAYING = 0.002  # of the guess's area, which each cell of a move must gain
_PULL = 0.7  # log-odds for each cell of depth inside or outside the guess
_LEAST_AGREEMENT = 0.5  # IoU
_ROUNDS = 2


def fitted(closeups: Closeups, scene: Scene, view: View, guess: Sighting) -> Sighting | None:
    """None where the image shows nothing of that shape."""
    image, box = scene.image(view), corners(guess.box)
    near = cut_out(image, window_around(box, image.shape, 1.2))[0]
    if cv2.meanStdDev(near)[1].max() < _LEAST_SPREAD:
        return None
    closeup = closeups.around(scene, view, box)
    if not (mask := closeup.on_grid(guess)).any():
        return None
    for _ in range(_ROUNDS):
        proposals = closeup.proposals(box=closeup.box_of(mask))
        pairs = [(one, _laid_over(mask, one.mask)) for one in proposals]
        best, mask = max(pairs, key=lambda pair: iou(pair[0].mask, pair[1]))
    if iou(best.mask, mask) < _LEAST_AGREEMENT:
        return None
    seen = closeup.sighting(best.log_odds + _PULL * (_depth(mask) - _depth(~mask)))
    return seen and large_parts({0: seen}, 0).get(0)


def _laid_over(mask: np.ndarray, target: np.ndarray) -> np.ndarray:
    """`mask`, moved to where it covers most of `target`, and no farther than it must be."""
    padded = np.pad(target, _REACH).astype(np.float32)
    covered = cv2.matchTemplate(padded, mask.astype(np.float32), cv2.TM_CCORR)
    steps = np.arange(-_REACH, _REACH + 1)
    merits = covered - _FOR_STAYING * mask.sum() * np.hypot(steps, steps[:, None])
    top, left = 2 * _REACH - np.array(np.unravel_index(merits.argmax(), merits.shape))
    return np.pad(mask, _REACH)[top : top + mask.shape[0], left : left + mask.shape[1]]


def _depth(mask: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, 3).clip(0, len(mask))
