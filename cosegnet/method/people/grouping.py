"""Telling the people in one view's mask apart.

Votes are (h, w, 5), on a coarse grid over the image: the box of the person that each cell belongs
to, as shares of the image, and the IoU that this box is expected to have with the true one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from cosegnet.core.arrays import Shape
from cosegnet.core.people import IdMaps, People, Sighting, id_map
from cosegnet.core.settings import PeopleSettings
from cosegnet.core.views import View
from cosegnet.method.people.boxes import box_iou, extent, linear_part
from cosegnet.method.people.id_maps import (
    by_id,
    large_parts,
    least_area,
    region_ids,
    regions_in,
    shared_out,
    without_specks,
)
from cosegnet.method.people.voting import agreed_boxes, chosen_boxes

# Only votes this sure split a region. Scores are low all round after a short training.
OF_THE_SUREST = 0.5
MOST_VOTES = 2000
_ROW = 256  # OpenCV samples no more than 32,767 points in one row


@dataclass(frozen=True)
class OtherView:
    votes: np.ndarray
    shape: Shape
    flow: np.ndarray  # that leads to it
    valid_in: Callable[[Any], np.ndarray]  # takes an index: two 2-D arrays of rows and columns

    def pooled_with(self, own: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Average (N, 5) votes with this view's at the same `places`. The surer counts more."""
        # Each row is one coordinate of all the votes, since NumPy is slow along a short axis.
        size, their_size = (extent(shape)[:2, None] for shape in (self.flow.shape, self.shape))
        pixels = np.ascontiguousarray(places.T) * size
        x, y = pixels.astype(int)
        landings = (pixels + self.flow[y, x].T) / their_size
        columns, rows = (landings.clip(0, 0.9999) * extent(self.votes.shape)[:2, None]).astype(int)
        theirs = self.votes[rows, columns].T.copy()
        reaches = (theirs[:4].reshape(2, 2, -1) - landings) * their_size
        corners = pixels + np.linalg.inv(linear_part(self.flow)).T @ reaches
        theirs[:2], theirs[2:4] = np.minimum(*corners) / size, np.maximum(*corners) / size
        order = np.arange(len(x) + -len(x) % _ROW).reshape(-1, _ROW) % len(x)
        weight = self.valid_in((y[order], x[order])).ravel()[: len(x)] * theirs[4] ** 4
        return own + (weight / (weight + own[:, 4] ** 4 + 1e-12) * (theirs - own.T)).T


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
    rows, columns = np.divmod(np.flatnonzero(share > 64), share.shape[1])
    if not len(rows):
        return People(IdMaps({view: {}}, {view: mask.shape}), np.zeros(0))
    middles = (np.column_stack([columns, rows]) + 0.5) / extent(share.shape)[:2]
    cast, weights = votes[rows, columns], share[rows, columns] / (255 * share.size)
    cast = np.ascontiguousarray(other.pooled_with(cast, middles) if other else cast, float)
    step = 1 + len(cast) // MOST_VOTES
    least = max(settings.min_score, OF_THE_SUREST * cast[::step, 4].max())
    limits = float(least), float(settings.overlap), float(settings.support)
    boxes = agreed_boxes(cast[::step].copy(), weights[::step] * step, *limits)
    cells, indices = np.zeros(share.shape, np.int32), np.full(share.shape, -1, np.int32)
    cells[rows, columns] = chosen_boxes(cast, middles, boxes, 1 / extent(share.shape))
    indices[rows, columns] = np.arange(len(cast))
    regions = regions_in(mask)
    pieces = [shared_out(region, _at_pixels(cells, region)) for region in regions]
    for region, piece in zip(regions, pieces, strict=True):
        if piece:
            continue
        own = _at_pixels(indices, region)[region.in_box]
        own = own[own >= 0]
        vote = cast[own[cast[own, 4].argmax()]] if len(own) else np.zeros(5)
        if vote[4] < settings.min_score:
            continue
        # A head and a foot with nothing found between them still vote for the same box.
        if (fits := box_iou(boxes, vote)).max(initial=0) <= settings.overlap:
            boxes, fits = np.vstack([boxes, vote]), np.append(fits, 1)
        piece[int(fits.argmax()) + 1] = region
    seen = _without_crumbs(regions, pieces, mask.shape)
    return People(IdMaps({view: seen}, {view: mask.shape}), boxes[:, 4].copy())


def _at_pixels(cells: np.ndarray, region: Sighting) -> np.ndarray:
    """The value of each pixel's cell, in the region's box."""
    rows, columns = (
        np.arange(span.start, span.stop) * count // side
        for span, count, side in zip(region.window, cells.shape, region.shape, strict=True)
    )
    wide = cells[rows[0] : rows[-1] + 1].take(columns, axis=1)  # while the rows are still few
    return wide.take(rows - rows[0], axis=0)


def _without_crumbs(
    regions: list[Sighting], pieces: list[dict[int, Sighting]], shape: Shape
) -> dict[int, Sighting]:
    """The people, from each region's pieces. A crumb of one that touches another goes to them."""
    people = by_id(pieces)
    kept = large_parts(people, least_area(shape))
    crumbled = {id for id, one in people.items() if kept.get(id) is not one}
    if not any(len(piece) > 1 and crumbled & piece.keys() for piece in pieces):
        return kept
    seeds = id_map(kept, shape)
    return by_id(
        shared_out(region, seeds[region.window]) if crumbled & piece.keys() else piece
        for region, piece in zip(regions, pieces, strict=True)
    )
