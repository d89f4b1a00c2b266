"""`review.csv`: the pairs in the order in which a person should check them."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cosegnet.core.tables import write_table
from cosegnet.data.pairs import Pair
from cosegnet.inference.segmentation import Segmentation
from cosegnet.results.metrics import mismatch

HEADER = ("name", "disagreement", "color_only", "thermal_only", "both", "color", "thermal")


@dataclass
class Review:
    _rows: list[tuple[float, Pair, list[float]]] = field(default_factory=list)

    def add(self, pair: Pair, segmentation: Segmentation) -> None:
        color, thermal = segmentation.unfused_masks
        masks = color & ~thermal, thermal & ~color, color & thermal
        shares = [100 * np.count_nonzero(mask) / mask.size for mask in masks]
        self._rows.append((mismatch(color, thermal), pair, shares))

    def extend(self, other: Review) -> None:
        self._rows += other._rows

    def write(self, path: Path) -> None:
        rows = (
            (pair.name, *(round(value, 3) for value in (score, *shares)), *map(str, pair.paths))
            for score, pair, shares in sorted(self._rows, key=lambda row: -row[0])
        )
        write_table(path, HEADER, rows)
