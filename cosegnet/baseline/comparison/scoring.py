"""Scoring each method alike: the rows of the comparison's `metrics.json`."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TypedDict

import numpy as np
from tqdm import tqdm

from cosegnet.baseline.comparison.methods import Found, Masks, Method
from cosegnet.baseline.overlap import ByWidth, as_regions, frame_overlap, mean_overlap
from cosegnet.core.arrays import Shape
from cosegnet.core.errors import InputError, UnreadableFileError
from cosegnet.core.people import sightings
from cosegnet.core.views import VIEWS, View, Views
from cosegnet.data.io.masks import read_instances
from cosegnet.data.io.reader import PairReader
from cosegnet.data.pairs import Pair, ScoredPair, spread
from cosegnet.method.people.id_maps import region_ids
from cosegnet.results.metrics import Overlap
from cosegnet.results.people_metrics import PeopleMatches
from cosegnet.results.true_boxes import TrueBoxes, filled

_SHOWN = 3

type ByView = dict[str, float]  # with the mean, where both views have a value
type _Views = Iterator[tuple[Found, View, np.ndarray]]


class Published(TypedDict):
    iou: tuple[float, ...] | None
    overlap: float | None


class Scores(TypedDict, total=False):
    iou: ByView
    overlap: dict[View, float | None]
    overlap_by_width: dict[View, ByWidth]
    box_ap50: ByView  # these two stand in for those above where the truth is boxes
    box_ap: ByView
    not_run: str


class Row(Scores):
    """One of the `methods`."""

    method: str
    given: str
    published: Published


class RoundRow(Scores):
    """One of the `rounds`."""

    round: int


def headline(scores: Scores) -> ByView:
    return scores.get("iou") or scores.get("box_ap50") or {}


class Scorer:
    def __init__(self, scored: Sequence[ScoredPair], reader: PairReader) -> None:
        """A pair that one method could not be scored on is left out for all."""
        self.truths = {item.pair: item for item in scored}
        self.has_boxes = not any(any(item.masks) for item in scored)
        self._boxes, occupied = TrueBoxes(scored, reader.skipped), []
        self._scores: dict[object, Scores] = {}
        for pair in list(self.truths):
            try:
                frames = reader.load(pair)
                truths = [self.truth(pair, view, frames[view].full_shape) for view in VIEWS]
            except UnreadableFileError as error:
                reader.skipped.add(error)
                truths = []
            if not (known := [truth for truth in truths if truth is not None]):
                del self.truths[pair]
            occupied += [pair] * any(truth.any() for truth in known)
        # The middle of each equal part, since the ends of a recording seldom show much.
        middles = spread(occupied or list(self.truths), 2 * _SHOWN + 1)
        # The pairs on the sheet of masks, with what each method found in them.
        self.shown: dict[Pair, dict[str, Views[np.ndarray | None]]] = {
            pair: {} for pair in middles[1::2] or middles
        }

    def truth(self, pair: Pair, view: View, shape: Shape) -> np.ndarray | None:
        """The true ids, or else the true boxes filled in."""
        if path := (item := self.truths[pair]).masks[view]:
            return read_instances(path, shape, item.person)
        boxes = self._boxes.read(item, view, shape)
        return None if boxes is None else filled(boxes, shape)

    def row(self, method: Method) -> Row:
        published = Published(iou=method.published_iou, overlap=method.published_overlap)
        scores = self.scores(method.masks, method.name) if method.masks else Scores()
        return {"method": method.name, "given": method.given, "published": published, **scores}

    def scores(self, masks: Callable[[], Masks], name: str) -> Scores:
        """The same `masks` are made only once."""
        if masks not in self._scores:
            try:
                measure = self._by_boxes if self.has_boxes else self._by_masks
                self._scores[masks] = measure(self._each_view(masks(), name))
            except InputError as error:  # what one method lacks does not hold up the others
                self._scores[masks] = Scores(not_run=str(error))
        return self._scores[masks]

    def _each_view(self, masks: Masks, name: str) -> _Views:
        count = 0
        for found in tqdm(masks, name, len(self.truths), delay=2):
            count += 1
            if found.pair in self.shown:
                self.shown[found.pair][name] = found.masks
            yield from ((found, v, mask) for v in VIEWS if (mask := found.masks[v]) is not None)
        if count < len(self.truths):
            raise InputError(f"it has a result for only {count} of the {len(self.truths)} pairs")

    def _by_masks(self, views: _Views) -> Scores:
        ious, overlaps = defaultdict[View, Overlap](Overlap), defaultdict(list)
        for found, view, mask in views:
            if (truth := self.truth(found.pair, view, mask.shape)) is not None:
                ious[view].add(mask, truth > 0)
                overlaps[view].append(frame_overlap(as_regions(mask, truth), truth))
        by_width = {view: mean_overlap(np.array(each)) for view, each in overlaps.items()}
        return Scores(
            iou=_with_mean({view: overlap.pooled() for view, overlap in ious.items()}),
            overlap={view: values[0] for view, values in by_width.items()},
            overlap_by_width=by_width,
        )

    def _by_boxes(self, views: _Views) -> Scores:
        """Without people of the method's own, each region is one, and the larger rank first."""
        matches = defaultdict[View, PeopleMatches](PeopleMatches)
        for (pair, _, people), view, mask in views:
            if (true := self._boxes.read(self.truths[pair], view, mask.shape)) is not None:
                seen = people.sightings(view) if people else sightings(region_ids(mask))
                ranks = (people.scores[id - 1] if people else one.area for id, one in seen.items())
                matches[view].add_boxes(true, (one.box for one in seen.values()), ranks)
        scores = {view: own for view, one in matches.items() if (own := one.scores())}
        ap50, ap = (_with_mean({v: scores[v][key] for v in scores}) for key in ("ap50", "ap"))
        return Scores(box_ap50=ap50, box_ap=ap)


def _with_mean(values: ByView) -> ByView:
    return values | {"mean": sum(values.values()) / 2} if len(values) == len(VIEWS) else values
