"""`review.csv`: the pairs in the order in which a person should check them."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cosegnet.data.pairs import Pair
from cosegnet.segmentation import Segmentation
from cosegnet.tables import write_table

HEADER = ("name", "disagreement", "color_only", "thermal_only", "both", "color", "thermal")
# As a share of the image. Without it, a speck that only one view sees would head the list.
_SMALL_AREA = 0.002


@dataclass
class Review:
    _rows: list[tuple[float, Pair, list[float]]] = field(default_factory=list)

    def add(self, pair: Pair, segmentation: Segmentation) -> None:
        color, thermal = segmentation.own_masks
        masks = color & ~thermal, thermal & ~color, color & thermal
        shares = [np.count_nonzero(mask) / mask.size for mask in masks]
        self._rows.append((sum(shares[:2]) / (sum(shares) + _SMALL_AREA), pair, shares))

    def write(self, path: Path) -> None:
        rows = (
            (pair.name, *(round(100 * s, 3) for s in (score, *shares)), *map(str, pair.paths))
            for score, pair, shares in sorted(self._rows, key=lambda row: -row[0])
        )
        write_table(path, HEADER, rows)
