"""Telling the people in one view's mask apart.

Votes are (h, w, 5), on a coarse grid over the image: the box of the person that each cell belongs
to, as shares of the image, and the IoU that this box is expected to have with the true one.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from cosegnet.core.arrays import Shape, Window
from cosegnet.core.people import People, sightings
from cosegnet.core.settings import PeopleSettings
from cosegnet.core.views import View
from cosegnet.method.people.boxes import box_iou, extent, linear_part, shared_area, sides
from cosegnet.method.people.id_maps import least_area, region_ids, spread_ids, without_specks

_AGREES, _BELONGS = 0.6, 0.15  # IoU of a vote with a person's box
# Only votes this sure split a region. Scores are low all round after a short training.
_OF_THE_SUREST = 0.5
_MOST_VOTES = 2000
_WITHIN, _SURER = 0.7, 0.1


@dataclass(frozen=True)
class OtherView:
    votes: np.ndarray
    shape: Shape
    flow: np.ndarray  # that leads to it
    valid_in: Callable[[Window], np.ndarray]

    def pooled_with(self, own: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Average (N, 5) votes with this view's at the same `places`. The surer counts more."""
        pixels = places * extent(self.flow.shape)[:2]
        x, y = pixels.T.astype(int)
        landings = (pixels + self.flow[y, x]) / extent(self.shape)[:2]
        columns, rows = (landings.clip(0, 0.9999) * extent(self.votes.shape)[:2]).T.astype(int)
        theirs = self.votes[rows, columns]
        reaches = (theirs[:, :4].reshape(-1, 2, 2) - landings[:, None]) * self.shape[1::-1]
        corners = pixels[:, None] + reaches @ np.linalg.inv(linear_part(self.flow))
        theirs[:, :4] = np.sort(corners, axis=1).reshape(-1, 4) / extent(self.flow.shape)
        top, left = y.min(), x.min()
        valid = self.valid_in(np.s_[top : y.max() + 1, left : x.max() + 1])[y - top, x - left]
        weight = valid * theirs[:, 4] ** 4
        return own + (weight / (weight + own[:, 4] ** 4 + 1e-12))[:, None] * (theirs - own)


def regions_as_people(probability: np.ndarray, view: View) -> People:
    """Each connected region, with its mean probability as the score."""
    ids = without_specks(region_ids(probability > 0.5), least_area(probability.shape))
    found = ids[mask := ids > 0]
    means = np.bincount(found, probability[mask]) / np.maximum(np.bincount(found), 1)
    return People({view: ids}, means[1:])


def voted_people(
    probability: np.ndarray,
    votes: np.ndarray,
    view: View,
    settings: PeopleSettings,
    other: OtherView | None = None,
) -> People:
    """People are the boxes on which enough of the mask's cells agree, and the other regions."""
    mask = probability > 0.5
    share = cv2.resize(mask * np.uint8(255), votes.shape[1::-1], interpolation=cv2.INTER_AREA)
    rows, columns = np.nonzero(share > 64)
    middles = (np.column_stack([columns, rows]) + 0.5) / extent(share.shape)[:2]
    cast, weights = votes[rows, columns], share[rows, columns] / (255 * share.size)
    if other and len(cast):
        cast = other.pooled_with(cast, middles)
    step = 1 + len(cast) // _MOST_VOTES
    boxes, scores = _agreed_boxes(cast[::step], weights[::step] * step, settings)
    if not len(cast):
        return People({view: np.zeros(mask.shape, np.int32)}, scores)
    cells = np.zeros(share.shape, np.int32)
    if len(boxes):
        fits = box_iou(cast[:, None, :4], boxes)
        slack = 0.1 * np.tile(sides(boxes), 2) + 1 / extent(share.shape)
        fits[((np.tile(middles, 2)[:, None] - boxes) * [-1, -1, 1, 1] > slack).any(axis=2)] = 0
        cells[rows, columns] = (fits.argmax(axis=1) + 1) * (fits.max(axis=1) > _BELONGS)
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    window = np.s_[y : y + height, x : x + width]
    at_cells = np.ix_(
        *(
            np.arange(span.start, span.stop) * count // side
            for span, count, side in zip(window, share.shape, mask.shape, strict=True)
        )
    )
    spread, ids = spread_ids(cells[at_cells], mask[window]), np.zeros(mask.shape, np.int32)
    indices = np.full(share.shape, len(cast))
    indices[rows, columns] = range(len(cast))
    padded, at_pixels = np.vstack([cast, np.zeros(5)]), indices[at_cells]
    for region in sightings(region_ids(mask[window] & (spread == 0))).values():
        own = padded[at_pixels[region.window][region.in_box]]
        if (vote := own[own[:, 4].argmax()])[4] < settings.min_score:
            continue
        # A head and a foot with nothing found between them still vote for the same box.
        if (fits := box_iou(boxes, vote)).max(initial=0) <= settings.overlap:
            boxes, scores = np.vstack([boxes, vote[:4]]), np.append(scores, vote[4])
            fits = np.append(fits, 1)
        spread[region.window][region.in_box] = fits.argmax() + 1
    ids[window] = kept = without_specks(spread, least_area(mask.shape))
    if not np.array_equal(kept, spread):  # a crumb of one person may lie within another
        ids[window] = spread_ids(kept, spread > 0)
    return People({view: ids}, scores)


def _agreed_boxes(
    votes: np.ndarray, areas: np.ndarray, settings: PeopleSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Non-maximum suppression in which each box is the mean of the votes that agree with it."""
    boxes, scores = np.zeros((0, 4)), np.zeros(0)
    least = max(settings.min_score, _OF_THE_SUREST * votes[:, 4].max(initial=0))
    while len(votes) and votes[best := votes[:, 4].argmax(), 4] >= least:
        agrees = box_iou(votes, votes[best]) > _AGREES
        agrees[best] = True
        box = np.average(votes[agrees, :4], axis=0, weights=votes[agrees, 4] + 1e-6)
        score, area = votes[best, 4], shared_area(box, box)
        taken = agrees | (box_iou(votes, box) > settings.overlap)
        # A near person's arm or leg may pass for a small person, but a less sure one.
        is_part = (shared_area(boxes, box) > _WITHIN * area) & (scores > score + _SURER)
        is_supported = areas[taken].sum() >= settings.support * area
        if is_supported and not is_part.any():
            boxes, scores = np.vstack([boxes, box]), np.append(scores, score)
        votes, areas = votes[~taken], areas[~taken]
    return boxes, scores
