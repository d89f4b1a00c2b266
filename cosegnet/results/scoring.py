"""Scoring segmentations against true masks or boxes. No other module decodes a mask."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cosegnet.core.errors import UnreadableFileError
from cosegnet.core.people import People
from cosegnet.core.views import VIEWS, View, Views, each_view
from cosegnet.data.io.images import Frame
from cosegnet.data.io.masks import MaskSet
from cosegnet.data.io.reader import PairReader
from cosegnet.data.pairs import Pair, ScoredPair
from cosegnet.inference.segmentation import Segmentation, full_size
from cosegnet.method.matching.warping import warp
from cosegnet.method.people.id_maps import value_ids
from cosegnet.results.gallery import Gallery
from cosegnet.results.metrics import Overlap, mismatch
from cosegnet.results.people_metrics import PeopleMatches, TrueBox
from cosegnet.results.samples import Truths
from cosegnet.results.track_metrics import TrackMatches
from cosegnet.results.true_boxes import TrueBoxes, filled

Scores = dict[str, Any]

_COLUMNS = {
    "iou": "IoU, pooled",
    "iou_per_image": "per image",
    "iou_unfused": "unfused",
    "iou_carried": "carried by flow",
}
PEOPLE_COLUMNS = {
    "precision": "precision",
    "recall": "recall",
    "ap": "mask AP",
    "ap50": "mask AP50",
}
_BOX_COLUMNS = {
    "box_precision": "precision",
    "box_recall": "recall",
    "box_ap": "box AP",
    "box_ap50": "box AP50",
}
_TRACK_COLUMNS = {"hota": "HOTA", "idf1": "IDF1", "id_switches": "id switches"}
_AVERAGED = (*_COLUMNS, *PEOPLE_COLUMNS, *_BOX_COLUMNS, "hota", "idf1")


def _no_matches() -> Views[PeopleMatches]:
    return each_view(lambda _: PeopleMatches())


@dataclass
class Scorer:
    """Counts pair by pair, so that the counts of several processes add up."""

    _overlaps: dict[tuple[str, str], Overlap] = field(default_factory=lambda: defaultdict(Overlap))
    _people: Views[PeopleMatches] = field(default_factory=_no_matches)
    _boxes: Views[PeopleMatches] = field(default_factory=_no_matches)
    tracks: Views[TrackMatches] = field(default_factory=lambda: each_view(lambda _: TrackMatches()))

    def add(self, segmentation: Segmentation, truths: Truths) -> float | None:
        """Returns the pair's mean mismatch with its true masks, if it has any."""
        mismatches = []
        for view in VIEWS:
            truth, other_truth = truths[view], truths.opposite(view)
            if truth is None:
                continue
            self._overlaps[view, "iou"].add(mask := segmentation.full_mask(view), truth)
            mismatches.append(mismatch(mask, truth))
            unfused = full_size(segmentation.unfused[view], truth.shape) > 0.5
            self._overlaps[view, "iou_unfused"].add(unfused, truth)
            if other_truth is not None:
                carried = warp(other_truth.astype(np.float32), segmentation.full_flow(view)) > 0.5
                self._overlaps[view, "iou_carried"].add(carried, truth)
        return float(np.mean(mismatches)) if mismatches else None

    def add_people(self, segmentation: Segmentation, view: View, true_ids: np.ndarray) -> None:
        self._people[view].add(true_ids, *_found_people(segmentation, view))

    def add_boxes(self, people: People, view: View, true: Sequence[TrueBox]) -> None:
        seen = people.sightings(view)
        scores = (people.scores[id - 1] for id in seen)
        self._boxes[view].add_boxes(true, (one.box for one in seen.values()), scores)

    def extend(self, other: Scorer) -> None:
        for view in VIEWS:
            self._people[view].extend(other._people[view])
            self._boxes[view].extend(other._boxes[view])
            self.tracks[view].extend(other.tracks[view])
        for key, overlap in other._overlaps.items():
            self._overlaps[key].extend(overlap)

    def scores(self) -> Scores:
        scores: Scores = {}
        for (view, key), overlap in sorted(self._overlaps.items()):
            scores.setdefault(view, {})[key] = overlap.pooled()
            if key == "iou":
                scores[view]["iou_per_image"] = overlap.per_image()
                scores[view]["images"] = len(overlap.unions)
        for view in VIEWS:
            if people := self._people[view].scores():
                scores[view] |= people | self.tracks[view].scores()
            for key, value in self._boxes[view].scores().items():
                scores.setdefault(view, {})[f"box_{key}"] = value
        if len(scores) == len(VIEWS):
            shared = [key for key in _AVERAGED if all(key in scores[v] for v in VIEWS)]
            scores["mean"] = {
                key: (scores["color"][key] + scores["thermal"][key]) / 2 for key in shared
            }
        return scores


def check_masks(scored: Sequence[ScoredPair]) -> None:
    """Raises InputError if `data.person` has to say which values of the masks are people."""
    true_masks(scored)


def true_masks(scored: Sequence[ScoredPair]) -> Views[MaskSet]:
    """Each camera's masks are one set. The pairs of a data set share their `person`."""

    def of(view: View) -> MaskSet:
        paths = dict.fromkeys(path for item in scored if (path := item.masks[view]))
        return MaskSet.of(paths, scored[0].person if scored else None, "data.person")

    return each_view(of)


def score(
    segmentations: Iterable[tuple[Pair, Segmentation]],
    scored: Sequence[ScoredPair],
    reader: PairReader,
    gallery: Gallery | None = None,
    sequence_names: Mapping[Pair, str] | None = None,
) -> Scorer:
    """Compare each segmentation with its truth; `docs/files.md` lays out the scores.

    Tracks are scored for the pairs in `sequence_names`, which come in time order.
    """
    by_pair, scorer = {item.pair: item for item in scored}, Scorer()
    read, masks = partial(_truth, reader), true_masks(scored)
    boxes, views = TrueBoxes(scored, reader.skipped), reader.profile.views
    for pair, segmentation in segmentations:
        item = by_pair[pair]
        paths = Views(*(item.masks[view] if view in views else None for view in VIEWS))
        ids = Views(*map(read, masks, paths, segmentation.frames, strict=True))
        truths = ids.map(lambda true_ids: None if true_ids is None else true_ids > 0)
        error = scorer.add(segmentation, truths)
        people = segmentation.full_people
        sequence = None if people.tracks is None else (sequence_names or {}).get(pair)
        for view, true_ids, path in zip(VIEWS, ids, paths, strict=True):
            if path is None or true_ids is None or not masks[view].tells_people_apart:
                continue
            scorer.add_people(segmentation, view, true_ids)
            if sequence and (tracks := masks[view].read_tracks(path, true_ids)) is not None:
                scorer.tracks[view].add(sequence, tracks, people.shown_ids(view))
        for view in views:
            shape = segmentation.frames[view].full_shape
            if (true_boxes := boxes.read(item, view, shape)) is not None:
                scorer.add_boxes(people, view, true_boxes)
                truths = replace(truths, **{view: filled(true_boxes, shape)})
        if gallery:
            gallery.add(pair, segmentation, error, truths)
    return scorer


def score_table(scores: Scores) -> str:
    tables = []
    for columns in (_COLUMNS, PEOPLE_COLUMNS, _BOX_COLUMNS, _TRACK_COLUMNS):
        if rows := {name: values for name, values in scores.items() if values.keys() & columns}:
            tables.append(_table(rows, columns))
    return "\n\n".join(tables)


def _table(scores: Scores, columns: dict[str, str]) -> str:
    rows = [["", *columns.values()]]
    for name, values in scores.items():
        rows.append([name, *(_cell(values[key]) if key in values else "-" for key in columns)])
    return "\n".join(f"{row[0]:<8}" + "".join(f"{cell:>17}" for cell in row[1:]) for row in rows)


def _cell(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.2f}"


def _found_people(segmentation: Segmentation, view: View) -> tuple[np.ndarray, np.ndarray]:
    """That view's id map, numbered without gaps, and the score of each id."""
    people = segmentation.full_people
    present = np.flatnonzero(np.bincount(people.ids[view].ravel())[1:])
    return value_ids(people.ids[view]), people.scores[present]


def _truth(
    reader: PairReader, masks: MaskSet, path: Path | None, frame: Frame
) -> np.ndarray | None:
    if path is None:
        return None
    try:
        return masks.read(path, frame.full_shape)
    except UnreadableFileError as error:
        reader.skipped.add(error)
        return None
