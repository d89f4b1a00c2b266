"""From boxes to outlines. SAM's masks are coarse, so it is shown each person from close up."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cosegnet.core.arrays import Shape
from cosegnet.inference.teachers.detection.looks import cut_out, window_around
from cosegnet.method.matching.orientation import as_recorded, upright
from cosegnet.method.ops.imaging import resize
from cosegnet.method.people.boxes import boxes_as_recorded, extent, sides

# From a uint8 image and (N, 4) boxes, as shares of it, to (N, h, w) log-odds that cover it.
type Segment = Callable[[np.ndarray, np.ndarray], np.ndarray]

_SURROUNDINGS, _LEAST_SHARE = 1.5, 0.5
_SLACK = 0.1  # of the box, by which an outline may pass it
_MOST_SHRUNK, _LARGEST_SIZE = 1.25, 1024
NOBODY = -10.0


@dataclass(frozen=True)
class Outline:
    window: tuple[slice, slice]
    log_odds: np.ndarray


def sized_to_fit(segment_at: Callable[[int], Segment], size: int) -> Segment:
    """Twice the `size` for a near person. Shrunk further, their outline spills over their box."""
    usual, larger = segment_at(size), segment_at(min(2 * size, _LARGEST_SIZE))

    def segment(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        return (larger if max(image.shape) > _MOST_SHRUNK * size else usual)(image, boxes)

    return segment


def outline_boxes(
    segment: Segment,
    image: np.ndarray,
    boxes: np.ndarray,
    turns: np.ndarray | None = None,
    segment_turned: Segment | None = None,
) -> list[Outline]:
    """One for each of the (N, 4) boxes, in pixels. Neighbours of like size share a look.

    `turns` are the quarters that make each person upright, as SAM knows them best. Those who are
    turned go to `segment_turned`, if it is given.
    """
    turns = np.zeros(len(boxes), int) if turns is None else turns
    outlines: dict[int, Outline] = {}
    lengths = sides(boxes).max(axis=1, initial=0)
    for first in np.argsort(-lengths, stable=True):
        if first in outlines:
            continue
        window = window_around(boxes[first], image.shape, _SURROUNDINGS)
        part, corner = cut_out(image, window)
        fits = ((boxes - window) * [1, 1, -1, -1] >= 0).all(axis=1)
        fits &= (lengths >= _LEAST_SHARE * lengths[first]) & (turns == (turn := int(turns[first])))
        group = sorted({first, *np.flatnonzero(fits)} - outlines.keys())
        shares = ((boxes[group] - corner) / extent(part.shape)).round(4)
        shares = boxes_as_recorded(shares, -turn % 4) if turn else shares
        model = segment_turned if turn and segment_turned else segment
        for index, coarse in zip(group, model(upright(part, turn), shares), strict=True):
            log_odds = resize(as_recorded(coarse.astype(np.float32), turn), part.shape)
            kept = _with_slack(boxes[index] - corner, part.shape)
            left, top, right, bottom = kept + corner
            outlines[index] = Outline(np.s_[top:bottom, left:right], cut_out(log_odds, kept)[0])
    return [outlines[index] for index in range(len(boxes))]


def painted(outlines: dict[int, Outline], shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """The highest log-odds at each pixel, and the key of the outline that has them."""
    log_odds, ids = np.full(shape[:2], NOBODY, np.float32), np.zeros(shape[:2], np.int32)
    for id, outline in outlines.items():
        ids[outline.window][outline.log_odds > log_odds[outline.window]] = id
        np.maximum(log_odds[outline.window], outline.log_odds, out=log_odds[outline.window])
    return log_odds, ids


def _with_slack(box: np.ndarray, shape: Shape) -> np.ndarray:
    wider = box + (_SLACK * np.tile(sides(box), 2) + 2) * [-1, -1, 1, 1]
    return wider.clip(0, extent(shape)).round().astype(int)
