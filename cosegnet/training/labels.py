"""One round's labels on disk, as person probabilities at the working size."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cosegnet.data.images import read_probability, write_probability
from cosegnet.views import VIEWS, Views, each_view


@dataclass(frozen=True)
class LabelStore:
    folder: Path

    def write(self, name: str, probabilities: Views[np.ndarray]) -> None:
        for view in VIEWS:
            write_probability(self.folder / view / f"{name}.png", probabilities[view])

    def read(self, name: str) -> Views[np.ndarray]:
        return each_view(lambda view: read_probability(self.folder / view / f"{name}.png"))
