"""What the network is trained on: person probabilities at the working size, kept on disk.

A label of exactly `UNSURE` takes no part in the loss.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cosegnet.core.errors import InputError
from cosegnet.core.views import VIEWS, View, Views, each_view
from cosegnet.data.io.decoding import read_probability, write_probability
from cosegnet.data.pairs import Pair
from cosegnet.inference.segmentation import Segmentation
from cosegnet.method.matching.warping import warp

UNSURE = 0.5


def is_sure(label: np.ndarray) -> np.ndarray:
    """Allows for the rounding of a label that was stored."""
    return np.abs(label - UNSURE) > 1e-4


def is_person(label: np.ndarray) -> np.ndarray:
    return is_sure(label) & (label > UNSURE)


@dataclass(frozen=True)
class LabelStore:
    folder: Path

    def __contains__(self, name: str) -> bool:
        return self._path(name, "color").exists()

    def write(self, name: str, probabilities: Views[np.ndarray]) -> None:
        for view in VIEWS:
            write_probability(self._path(name, view), probabilities[view])

    def read(self, name: str) -> Views[np.ndarray]:
        return each_view(lambda view: read_probability(self._path(name, view)))

    def among(self, pairs: Sequence[Pair]) -> list[Pair]:
        """Those that are stored here, which are the ones that could be read."""
        if not (stored := [pair for pair in pairs if pair.name in self]):
            raise InputError(f"the run cannot go on without the files that were in {self.folder}")
        return stored

    def _path(self, name: str, view: View) -> Path:
        return self.folder / view / f"{name}.png"


def votes(segmentation: Segmentation, view: View) -> np.ndarray:
    """(H, W) on `view`'s grid: how many of the two views, each by itself, see a person."""
    other = warp(segmentation.unfused.opposite(view), segmentation.flows[view]) > 0.5
    return (segmentation.unfused[view] > 0.5).astype(np.uint8) + (other & segmentation.valid[view])


def seed_label(fused: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """The fused seed. What one view saw and fusion then dropped is not taught as background."""
    return np.where(fused > 0.5, 1, np.where(votes > 0, UNSURE, 0)).astype(np.float32)


def anchored_label(seed: np.ndarray, fused: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """A later round's label. It stays the seed's unless both heads say otherwise.

    Training on the network's own output alone would feed each round's mistakes into the next.
    """
    seed_person, seed_background = seed > 0.75, seed < 0.25
    found, denied = (fused > 0.5) & (votes == 2), (fused <= 0.5) & (votes == 0)
    label = np.full(seed.shape, UNSURE, np.float32)
    label[(seed_person & ~denied) | (~seed_background & found)] = 1
    label[(seed_background & ~found) | (~seed_person & denied)] = 0
    return label
