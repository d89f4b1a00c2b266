"""Storing a round's segmentations of the training pairs, as masks and as the next labels."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field

import numpy as np

from cosegnet.core.threads import in_order
from cosegnet.core.views import VIEWS, View, Views, each_view
from cosegnet.data.io.decoding import write_mask
from cosegnet.data.pairs import Pair
from cosegnet.inference.segmentation import Segmentation
from cosegnet.inference.teachers.user.labels import UserLabels
from cosegnet.results.frame_index import frame_line
from cosegnet.results.gallery import Gallery
from cosegnet.results.metrics import Overlap, mismatch
from cosegnet.results.review import Review
from cosegnet.training.collapse import Recall
from cosegnet.training.labels import (
    Ids,
    anchored_label,
    checked_label,
    is_person,
    is_sure,
    seed_label,
    votes,
)
from cosegnet.training.runs.folder import RunFolder

# The teacher's own labels, those to train on next, and who is who in these.
type _Labels = tuple[Views[np.ndarray], Views[np.ndarray], Ids]


@dataclass
class Signals:
    """Signs of a round's quality that need no masks, in percent; `docs/files.md` defines them."""

    recall: Recall = field(default_factory=Recall)
    review: Review = field(default_factory=Review)
    people: dict[str, int] = field(default_factory=dict)  # how many, by the pair's name
    index: dict[str, str] = field(default_factory=dict)  # its line in the frame index
    _views: Overlap = field(default_factory=Overlap)
    _teacher: Overlap = field(default_factory=Overlap)
    _valid_shares: list[float] = field(default_factory=list)

    def add(self, pair: Pair, segmentation: Segmentation) -> None:
        self.review.add(pair, segmentation)
        self._views.add(*segmentation.unfused_masks)
        self._valid_shares.append(segmentation.valid.color.mean())

    def compare(
        self, segmentation: Segmentation, teachers: Views[np.ndarray], views: Iterable[View]
    ) -> None:
        for view in views:
            found = segmentation.people.mask(view) & is_sure(teachers[view])
            self._teacher.add(found, is_person(teachers[view]))

    def extend(self, other: Signals) -> None:
        self.recall.extend(other.recall)
        self.review.extend(other.review)
        self.people |= other.people
        self.index |= other.index
        self._views.extend(other._views)
        self._teacher.extend(other._teacher)
        self._valid_shares += other._valid_shares

    @property
    def agreement(self) -> float:
        return self._views.pooled() if any(self._views.unions) else 0.0

    @property
    def teacher_match(self) -> float | None:
        return self._teacher.per_image() if any(self._teacher.unions) else None

    @property
    def valid_flow(self) -> float:
        return 100 * float(np.mean(self._valid_shares or 0))


@dataclass(frozen=True)
class Relabeller:
    folder: RunFolder
    number: int
    user_labels: UserLabels
    anchor: bool
    # The teacher's second opinion on a pair that the model has segmented, if it can give one.
    check: Callable[[Pair, Segmentation], Segmentation] | None = None
    compared: Container[Pair] = ()  # the pairs on which the model is measured against the teacher
    views: tuple[View, ...] = VIEWS

    def store_all(
        self, found: Iterable[tuple[Pair, Segmentation]], gallery: Gallery | None, threads: int
    ) -> Signals:
        signals, to = Signals(), self.folder.round(self.number)

        def labelled(
            one: tuple[Pair, Segmentation],
        ) -> tuple[Pair, Segmentation, Segmentation, _Labels]:
            imposed = self.user_labels.imposed(*one)
            return *one, imposed, self._labels(one[0], imposed)

        for pair, segmentation, imposed, (teachers, labels, ids) in in_order(
            labelled, found, threads
        ):
            to.labels.write(pair.name, labels)
            to.ids.write(pair.name, ids)
            to.unfused.write(pair.name, segmentation.unfused)
            for view in self.views:
                write_mask(to.masks / view / f"{pair.name}.png", imposed.full_mask(view))
            signals.add(pair, segmentation)
            signals.people[pair.name] = len(imposed.full_people.listed())
            signals.index[pair.name] = frame_line(pair, imposed, self.views, teachers)
            if self.number:
                taught = self.folder.round(self.number - 1).labels.read(pair.name)
                signals.recall.add(taught, segmentation.fused)
                if pair in self.compared:
                    signals.compare(segmentation, teachers, self.views)
            if gallery:
                gallery.add(pair, imposed, mismatch(*segmentation.unfused_masks))
        return signals

    def _labels(self, pair: Pair, found: Segmentation) -> _Labels:
        if found.given:
            return found.fused, found.fused, found.people.ids
        if self.number == 0:
            seeds = _seed_labels(found)
            return seeds, seeds if self.anchor else found.fused, found.people.ids
        if self.anchor and self.check:
            checked = self.check(pair, found)
            ids: Ids = checked.people.ids
            seeds, merge = _seed_labels(checked), checked_label
        else:
            seeds, merge = self.folder.round(0).labels.read(pair.name), anchored_label
            if not self.anchor:
                return seeds, found.fused, found.people.ids
            ids = self.folder.round(0).ids.read(pair.name, seeds)
        labels = each_view(lambda view: merge(seeds[view], found.fused[view], votes(found, view)))
        return seeds, labels, ids


def _seed_labels(seeded: Segmentation) -> Views[np.ndarray]:
    """A teacher that names no doubts is unsure of what one view saw and fusion then dropped."""

    def label(view: View) -> np.ndarray:
        unsure = seeded.unsure[view]
        return seed_label(seeded.fused[view], votes(seeded, view) > 0 if unsure is None else unsure)

    return each_view(label)
