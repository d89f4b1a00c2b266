"""Scoring each method alike: the rows of the comparison's `metrics.json`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

import numpy as np
from tqdm import tqdm

from cosegnet.baseline.comparison.methods import Masks, Method
from cosegnet.baseline.overlap import ByWidth, as_regions, frame_overlap, mean_overlap
from cosegnet.core.errors import InputError, UnreadableFileError
from cosegnet.core.views import VIEWS, View, Views
from cosegnet.data.io.masks import read_instances
from cosegnet.data.io.reader import PairReader
from cosegnet.data.pairs import Pair, ScoredPair, spread
from cosegnet.results.metrics import Overlap

_SHOWN = 3


class Published(TypedDict):
    iou: tuple[float, ...] | None
    overlap: float | None


class Scores(TypedDict, total=False):
    iou: dict[str, float]  # for each view, and their mean
    overlap: dict[View, float | None]
    overlap_by_width: dict[View, ByWidth]
    not_run: str


class Row(Scores):
    """One of the `methods`."""

    method: str
    given: str
    published: Published


class RoundRow(TypedDict):
    """One of the `rounds`."""

    round: int
    iou: dict[str, float]


@dataclass
class Scorer:
    truths: dict[Pair, ScoredPair]
    # The pairs on the sheet of masks, with what each method found in them.
    shown: dict[Pair, dict[str, Views[np.ndarray | None]]]
    _scores: dict[object, Scores] = field(default_factory=dict)

    @classmethod
    def of(cls, scored: Sequence[ScoredPair], reader: PairReader) -> Scorer:
        """A pair that one method could not be scored on is left out for all."""
        truths, occupied = {}, []
        for item in scored:
            try:
                views = zip(item.masks, reader.load(item.pair), strict=True)
                masks = [read_instances(p, f.full_shape, item.person) for p, f in views if p]
            except UnreadableFileError as error:
                reader.skipped.add(error)
                continue
            truths[item.pair] = item
            occupied += [item.pair] * any(mask.any() for mask in masks)
        # The middle of each equal part, since the ends of a recording seldom show much.
        middles = spread(occupied or list(truths), 2 * _SHOWN + 1)
        return cls(truths, {pair: {} for pair in middles[1::2] or middles})

    def truth(self, pair: Pair, view: View, shape: tuple[int, ...]) -> np.ndarray | None:
        item = self.truths[pair]
        return read_instances(path, shape, item.person) if (path := item.masks[view]) else None

    def row(self, method: Method) -> Row:
        published = Published(iou=method.published_iou, overlap=method.published_overlap)
        scores = self.scores(method.masks, method.name) if method.masks else Scores()
        return {"method": method.name, "given": method.given, "published": published, **scores}

    def scores(self, masks: Callable[[], Masks], name: str) -> Scores:
        """The same `masks` are made only once."""
        if masks not in self._scores:
            try:
                self._scores[masks] = self._measure(masks(), name)
            except InputError as error:  # what one method lacks does not hold up the others
                self._scores[masks] = Scores(not_run=str(error))
        return self._scores[masks]

    def _measure(self, masks: Masks, name: str) -> Scores:
        ious: dict[View, Overlap] = {}
        overlaps: dict[View, list[np.ndarray]] = {}
        count = 0
        for pair, found in tqdm(masks, name, len(self.truths), delay=2):
            count += 1
            if pair in self.shown:
                self.shown[pair][name] = found
            for view, mask in zip(VIEWS, found, strict=True):
                if mask is not None and (truth := self.truth(pair, view, mask.shape)) is not None:
                    ious.setdefault(view, Overlap()).add(mask, truth > 0)
                    overlap = frame_overlap(as_regions(mask, truth), truth)
                    overlaps.setdefault(view, []).append(overlap)
        if count < len(self.truths):
            raise InputError(f"it has a result for only {count} of the {len(self.truths)} pairs")
        iou: dict[str, float] = {view: overlap.pooled() for view, overlap in ious.items()}
        if len(iou) == len(VIEWS):
            iou["mean"] = sum(iou.values()) / len(iou)
        by_width = {view: mean_overlap(np.array(each)) for view, each in overlaps.items()}
        narrowest = {view: values[0] for view, values in by_width.items()}
        return Scores(iou=iou, overlap=narrowest, overlap_by_width=by_width)
