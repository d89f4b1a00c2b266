"""Storing a round's segmentations of the training pairs, as masks and as the next labels."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from cosegnet.core.views import VIEWS, Views, each_view
from cosegnet.data.io.decoding import write_mask
from cosegnet.data.pairs import Pair
from cosegnet.inference.segmentation import Segmentation
from cosegnet.inference.teachers.user.labels import UserLabels
from cosegnet.results.gallery import Gallery
from cosegnet.results.metrics import Overlap, mismatch
from cosegnet.results.review import Review
from cosegnet.training.collapse import Recall
from cosegnet.training.labels import anchored_label, seed_label, votes
from cosegnet.training.runs.folder import RunFolder


@dataclass
class Signals:
    """Signs of a round's quality that need no masks, in percent; `docs/files.md` defines them."""

    recall: Recall = field(default_factory=Recall)
    review: Review = field(default_factory=Review)
    _views: Overlap = field(default_factory=Overlap)
    _valid_shares: list[float] = field(default_factory=list)

    def add(self, pair: Pair, segmentation: Segmentation) -> None:
        self.review.add(pair, segmentation)
        self._views.add(*segmentation.unfused_masks)
        self._valid_shares.append(segmentation.valid.color.mean())

    def extend(self, other: Signals) -> None:
        self.recall.extend(other.recall)
        self.review.extend(other.review)
        self._views.extend(other._views)
        self._valid_shares += other._valid_shares

    @property
    def agreement(self) -> float:
        return self._views.pooled() if any(self._views.unions) else 0.0

    @property
    def valid_flow(self) -> float:
        return 100 * float(np.mean(self._valid_shares or 0))


@dataclass(frozen=True)
class Relabeller:
    folder: RunFolder
    number: int
    user_labels: UserLabels
    anchor: bool

    def store_all(
        self, found: Iterable[tuple[Pair, Segmentation]], gallery: Gallery | None
    ) -> Signals:
        signals = Signals()
        for pair, segmentation in found:
            self.store(pair, imposed := self.user_labels.imposed(pair, segmentation))
            signals.add(pair, segmentation)
            if self.number:
                taught = self.folder.round(self.number - 1).labels.read(pair.name)
                signals.recall.add(taught, segmentation.fused)
            if gallery:
                gallery.add(pair, imposed, mismatch(*segmentation.unfused_masks))
        return signals

    def store(self, pair: Pair, segmentation: Segmentation) -> None:
        to, name = self.folder.round(self.number), pair.name
        to.labels.write(name, self.user_labels.limited(pair, self._labels(name, segmentation)))
        to.unfused.write(name, segmentation.unfused)
        for view in VIEWS:
            write_mask(to.masks / view / f"{name}.png", segmentation.full_mask(view))

    def _labels(self, name: str, segmentation: Segmentation) -> Views[np.ndarray]:
        fused = segmentation.fused
        if not self.anchor:
            return fused
        if self.number == 0:
            return each_view(lambda view: seed_label(fused[view], votes(segmentation, view)))
        seed = self.folder.round(0).labels.read(name)
        return each_view(
            lambda view: anchored_label(seed[view], fused[view], votes(segmentation, view))
        )
