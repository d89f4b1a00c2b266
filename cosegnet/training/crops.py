"""Random, augmented crops of the training pairs and their current labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from torch.utils.data import Dataset

from cosegnet.data.pairs import Pair, PairReader
from cosegnet.imaging import as_rgb
from cosegnet.settings import TrainSettings
from cosegnet.training.labels import LabelStore
from cosegnet.views import Views, each_view

# Decoding costs more than cropping, so this many pairs stay in memory: about 0.5 GB at 640x480.
_PAIRS_IN_MEMORY = 256


@dataclass(frozen=True)
class _Labelled:
    image: np.ndarray
    label: np.ndarray  # uint8: 255 times the person probability
    people: np.ndarray  # (N, 2): (y, x) of a sparse grid of person pixels


class Crops(Dataset[tuple[np.ndarray, np.ndarray]]):
    """Item i is (2, crop, crop, 3) uint8 images and (2, crop, crop) labels, colour first.

    It depends only on i and `entropy`, so a run repeats with any number of workers.
    """

    def __init__(
        self,
        pairs: Sequence[Pair],
        reader: PairReader,
        labels: LabelStore,
        settings: TrainSettings,
        entropy: Sequence[int],
    ) -> None:
        self.pairs, self.reader, self.labels = pairs, reader, labels
        self.settings, self.entropy = settings, entropy
        self._memory: dict[Pair, Views[_Labelled]] = {}

    def __len__(self) -> int:
        return self.settings.steps * self.settings.accumulate * self.settings.batch_size

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        epoch, position = divmod(index, len(self.pairs))
        order = np.random.default_rng([*self.entropy, 0, epoch]).permutation(len(self.pairs))
        random = np.random.default_rng([*self.entropy, 1, index])
        crops = [self._crop(view, random) for view in self._load(self.pairs[order[position]])]
        return np.stack([image for image, _ in crops]), np.stack([label for _, label in crops])

    def _load(self, pair: Pair) -> Views[_Labelled]:
        if pair in self._memory:
            return self._memory[pair]
        frames, labels = self.reader.load(pair), self.labels.read(pair.name)
        loaded = each_view(
            lambda view: _Labelled(
                frames[view].image,
                np.rint(labels[view] * 255).astype(np.uint8),
                np.argwhere(labels[view][::4, ::4] > 0.5) * 4,
            )
        )
        if len(self._memory) < _PAIRS_IN_MEMORY:
            self._memory[pair] = loaded
        return loaded

    def _crop(self, view: _Labelled, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        size = self.settings.crop
        step = self.settings.zoom ** random.uniform(-1, 1)
        shape = np.array(view.label.shape)
        if len(view.people) and random.random() < self.settings.person_share:
            centre = random.choice(view.people) + random.uniform(-0.4, 0.4, 2) * size * step
        else:
            centre = random.random(2) * shape
        margin = np.minimum(size * step, shape) / 2
        y, x = np.clip(centre, margin, shape - margin) - 0.5
        across = step * random.choice([-1, 1])
        middle = (size - 1) / 2
        to_source = np.array([[across, 0, x - across * middle], [0, step, y - step * middle]])

        def cut(pixels: np.ndarray) -> np.ndarray:
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            return cv2.warpAffine(
                pixels, to_source, (size, size), flags=flags, borderMode=cv2.BORDER_REFLECT
            )

        image = _relit(cut(view.image), self.settings.jitter, random)
        return as_rgb(image), cut(view.label) / np.float32(255)


def _relit(image: np.ndarray, strength: float, random: np.random.Generator) -> np.ndarray:
    """Random gamma, contrast and brightness."""
    gamma, contrast, brightness = random.uniform(-strength, strength, 3)
    levels = np.linspace(0, 1, 256) ** np.exp(gamma) * np.exp(contrast) + brightness / 4
    return cv2.LUT(image, np.rint(levels.clip(0, 1) * 255).astype(np.uint8))
