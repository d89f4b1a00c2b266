"""Signs of a round's quality that need no masks; `docs/files.md` defines them."""

from dataclasses import dataclass, field

import numpy as np

from cosegnet.evaluation.metrics import Overlap
from cosegnet.segmentation import Segmentation


@dataclass
class Signals:
    agreement: Overlap = field(default_factory=Overlap)
    valid_shares: list[float] = field(default_factory=list)

    def add(self, segmentation: Segmentation) -> None:
        self.agreement.add(*segmentation.own_masks)
        self.valid_shares.append(segmentation.valid.color.mean())

    def summary(self) -> dict[str, float]:
        return {
            "agreement": self.agreement.pooled() if any(self.agreement.unions) else 0.0,
            "valid_flow": 100 * float(np.mean(self.valid_shares)),
        }
