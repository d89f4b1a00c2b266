"""From clicks and a box to an outline."""

from collections.abc import Sequence
from math import log

import cv2
import numpy as np

from cosegnet.core.arrays import Shape, pixel_grid
from cosegnet.core.people import Sighting
from cosegnet.core.views import View
from cosegnet.method.people.boxes import centres, corners, sides
from cosegnet.method.people.id_maps import large_parts, region_ids
from cosegnet.review.closeups import GRID, Closeup, Closeups, Proposal
from cosegnet.review.outliner import Box, Click
from cosegnet.review.scene import Scene

_FOR_SIZE = 0.2  # added to a mask's score each time that its area grows by a factor of e
_MOST_COVERED = 0.3  # of a window; a mask that is larger still loses by its size
_FOR_WHOLE, _FOR_WHOLE_AGAIN = 0.4, 0.1  # added to that mask's score, at first and with a hint
_WIDEST = 3  # times the usual person's length
_GROWTHS = 3
_PUSHED = 5.0  # cells around a click that SAM went against


def outlined(
    closeups: Closeups,
    scene: Scene,
    view: View,
    clicks: Sequence[Click],
    box: Box | None,
    current: Sighting | None,
    usual: float,
    is_touch_up: bool,
) -> Sighting | None:
    """`usual` is the length in pixels of the people whom the job found, or else 0.

    A touch-up changes `current` only where the last click is, since it was not SAM's to begin with.
    """
    shape = scene.image(view).shape[:2]
    clicks = _within(clicks, shape)
    bounds = None if box is None else np.clip(box, 0, 2 * shape[::-1])
    if bounds is not None and sides(bounds).min() < 1:
        bounds = None
    on = [np.tile(click[:2], 2) for click in clicks if click[2]]
    if current and clicks:
        around = _enclosing([corners(current.box), *on])
    elif bounds is not None:
        around, current = _enclosing([bounds, *on]), None
    elif on:
        around = _enclosing([_rough_box(closeups.whole(scene, view), clicks, on[0], usual), *on])
    else:
        return None
    for _ in range(1 + _GROWTHS):
        closeup = closeups.around(scene, view, around)
        seen = _outline_in(closeup, clicks, bounds, current)
        if current and is_touch_up:
            seen = _changed_at(clicks[-1], current, seen)
        if not seen or closeup.holds(corners(seen.box), is_clear=False):
            break
        around = closeup.window
    return _obeying(seen, clicks, shape)


def _within(clicks: Sequence[Click], shape: Shape) -> list[Click]:
    return [click for click in clicks if 0 <= click[0] < shape[1] and 0 <= click[1] < shape[0]]


def _enclosing(boxes: list[np.ndarray]) -> np.ndarray:
    return np.r_[np.min(boxes, axis=0)[:2], np.max(boxes, axis=0)[2:]]


def _rough_box(
    whole: Closeup, clicks: Sequence[Click], spot: np.ndarray, usual: float
) -> np.ndarray:
    """In the whole image, a small person is too few of SAM's cells for their size to be sure."""
    mask = _best(whole, clicks).mask
    mask = _region_at(mask, whole.cell(*spot[:2]))
    box = whole.box_of(mask) if mask.any() else spot
    width, height = sides(box)[:: -1 if whole.orientation % 2 else 1]
    if width > max(height, _WIDEST * (usual or max(whole.shape) / 4)):  # a wall or a skyline
        box = spot
    least = np.tile(centres(box), 2) + np.array([-0.5, -0.5, 0.5, 0.5]) * usual
    return _enclosing([box, least.clip(0, whole.window[[2, 3, 2, 3]])])


def _outline_in(
    closeup: Closeup, clicks: Sequence[Click], box: np.ndarray | None, current: Sighting | None
) -> Sighting | None:
    log_odds = _best(closeup, clicks, box, closeup.on_grid(current) if current else None).log_odds
    for x, y, is_on in clicks:
        log_odds = _pushed(log_odds, closeup.cell(x, y), is_on)
    seen = closeup.sighting(log_odds)
    return seen and large_parts({0: seen}, 0).get(0)


def _best(
    closeup: Closeup,
    clicks: Sequence[Click],
    box: np.ndarray | None = None,
    hint: np.ndarray | None = None,
) -> Proposal:
    """SAM is surest of a shirt, but the user means the person."""
    for_whole = _FOR_WHOLE if hint is None else _FOR_WHOLE_AGAIN

    def merit(one: Proposal) -> float:
        obeyed = sum(one.mask[closeup.cell(x, y)] == is_on for x, y, is_on in clicks)
        share = max(one.mask.mean(), 1e-4)
        size = _FOR_SIZE * log(min(share, _MOST_COVERED**2 / share))
        return obeyed + one.score + size + for_whole * one.is_whole

    return max(closeup.proposals(clicks, box, hint), key=merit)


def _pushed(log_odds: np.ndarray, cell: tuple[int, int], is_on: bool) -> np.ndarray:
    """Raised or lowered around a click that SAM went against, so that it follows nearby edges."""
    sign = 1 if is_on else -1
    if (wrong := -sign * log_odds[cell]) < 0:
        return log_odds
    squares = ((pixel_grid(GRID) - cell[::-1]) ** 2).sum(axis=2, dtype=np.float32)
    return log_odds + sign * (wrong + 2) * np.exp(-squares / (2 * _PUSHED**2))


def _region_at(mask: np.ndarray, cell: tuple[int, int]) -> np.ndarray:
    ids = region_ids(mask)
    return mask & (ids == ids[cell])


def _changed_at(click: Click, current: Sighting, seen: Sighting | None) -> Sighting | None:
    """Only the change that reaches the click is taken, so that what was right stays."""
    x, y, is_on = click
    before = current.mask
    after = seen.mask if seen else np.zeros_like(before)
    change = _region_at(after > before if is_on else before > after, (int(y), int(x)))
    return Sighting.of(before ^ change)


def _obeying(seen: Sighting | None, clicks: Sequence[Click], shape: Shape) -> Sighting | None:
    """The grid is coarser than the image, so a click's own pixel may still be wrong."""
    mask = seen.mask if seen else np.zeros(shape, bool)
    radius = max(seen.box[2:]) // 64 if seen else 0
    for x, y, is_on in clicks:
        if mask[int(y), int(x)] != is_on:
            cv2.circle(mask.view(np.uint8), (int(x), int(y)), radius + 1, int(is_on), -1)
    for x, y, is_on in clicks:
        mask[int(y), int(x)] = is_on
    return Sighting.of(mask)
