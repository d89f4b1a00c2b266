"""Signs of a round's quality that need no masks; `docs/files.md` defines them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from cosegnet.evaluation.metrics import Overlap
from cosegnet.matching.warping import warp
from cosegnet.segmentation import Segmentation
from cosegnet.training.labels import is_sure
from cosegnet.views import Views

T = TypeVar("T")

_RUNS_HELD_OUT, _ONE_IN = 6, 7
_FEWEST_TO_SHARE = 28


def held_out(pairs: Sequence[T]) -> list[T]:
    """A seventh of the pairs, in unbroken runs, because neighbouring frames look alike.

    >>> held_out(range(84))
    [6, 7, 20, 21, 34, 35, 48, 49, 62, 63, 76, 77]
    """
    if len(pairs) < _FEWEST_TO_SHARE:
        return []
    runs = _RUNS_HELD_OUT * _ONE_IN
    return [p for i, p in enumerate(pairs) if i * runs // len(pairs) % _ONE_IN == _ONE_IN // 2]


@dataclass
class Signals:
    agreement: Overlap = field(default_factory=Overlap)
    seed_match: Overlap = field(default_factory=Overlap)
    valid_shares: list[float] = field(default_factory=list)

    def add(self, segmentation: Segmentation) -> None:
        own, valid = segmentation.unfused, segmentation.valid.color
        carried = warp(own.thermal, segmentation.flows.color)
        self.agreement.add((own.color > 0.5) & valid, (carried > 0.5) & valid)
        self.valid_shares.append(valid.mean())

    def add_held_out(self, segmentation: Segmentation, seed_labels: Views[np.ndarray]) -> None:
        for fused, label in zip(segmentation.fused, seed_labels, strict=True):
            self.seed_match.add((fused > 0.5) & is_sure(label), label > 0.75)

    def summary(self) -> dict[str, float | None]:
        return {
            "agreement": self.agreement.pooled() if any(self.agreement.unions) else 0.0,
            "seed_match": self.seed_match.pooled() if any(self.seed_match.unions) else None,
            "valid_flow": 100 * float(np.mean(self.valid_shares)),
        }
