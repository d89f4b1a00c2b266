"""Random, augmented crops of the training pairs and their current labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from torch.utils.data import Dataset

from cosegnet.data.pairs import Pair, PairReader
from cosegnet.imaging import as_grey, as_rgb
from cosegnet.settings import TrainSettings
from cosegnet.training.augmentation import pasted, recolored, relit
from cosegnet.training.labels import UNSURE, LabelStore
from cosegnet.views import VIEWS, Views, each_view

# Decoding costs more than cropping, so this many pairs stay in memory: about 0.6 GB at 640x480.
_PAIRS_IN_MEMORY = 256
_POINT_STEP = 4


@dataclass(frozen=True)
class _Labelled:
    image: np.ndarray
    label: np.ndarray  # (H, W, 2) uint8, 255 times the person probability and its weight
    people: np.ndarray  # (N, 2): (y, x) of a sparse grid of person pixels
    decoys: list[np.ndarray]  # the same for each kind of background that passes for a person


class Crops(Dataset[tuple[np.ndarray, np.ndarray]]):
    """Item i is (2, crop, crop, 3) uint8 images and (2, crop, crop, 2) labels with their
    weights, colour first.

    It depends only on i and `entropy`, so a run repeats with any number of workers.
    """

    def __init__(
        self,
        pairs: Sequence[Pair],
        reader: PairReader,
        labels: LabelStore,
        guesses: LabelStore,
        settings: TrainSettings,
        entropy: Sequence[int],
    ) -> None:
        self.pairs, self.reader, self.labels, self.guesses = pairs, reader, labels, guesses
        self.settings, self.entropy = settings, entropy
        self._memory: dict[Pair, Views[_Labelled]] = {}

    def __len__(self) -> int:
        return self.settings.steps * self.settings.accumulate * self.settings.batch_size

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        epoch, position = divmod(index, len(self.pairs))
        order = np.random.default_rng([*self.entropy, 0, epoch]).permutation(len(self.pairs))
        random = np.random.default_rng([*self.entropy, 1, index])
        scene = self._load(self.pairs[order[position]])
        donor = self._load(self.pairs[int(random.integers(len(self.pairs)))])
        crops = [self._sample(scene[view], donor[view], random) for view in VIEWS]
        return np.stack([image for image, _ in crops]), np.stack([label for _, label in crops])

    def _load(self, pair: Pair) -> Views[_Labelled]:
        if pair in self._memory:
            return self._memory[pair]
        frames = self.reader.load(pair)
        labels, guesses = self.labels.read(pair.name), self.guesses.read(pair.name)
        loaded = each_view(lambda view: _labelled(frames[view].image, labels[view], guesses[view]))
        if len(self._memory) < _PAIRS_IN_MEMORY:
            self._memory[pair] = loaded
        return loaded

    def _sample(
        self, scene: _Labelled, donor: _Labelled, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        settings = self.settings
        points = self._points_of_interest(scene, random)
        image, label = self._cut(scene, points, settings.zoom ** random.uniform(-1, 1), random)
        if len(donor.people) and random.random() < settings.paste_share:
            # Shrinking them makes well-outlined small people, which seeds are worst at.
            step = settings.zoom ** random.uniform(-1, 2)
            image, label = pasted(image, label, *self._cut(donor, donor.people, step, random))
        image = relit(image, settings.jitter, random)
        if image.ndim == 3 and random.random() < settings.recolor_share:
            image = recolored(image, random)
        return as_rgb(image), label

    def _cut(
        self, view: _Labelled, points: np.ndarray, step: float, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A crop near one of `points` or else anywhere, with `step` source pixels to a pixel."""
        size, shape = self.settings.crop, np.array(view.image.shape[:2])
        if len(points):
            centre = random.choice(points) + random.uniform(-0.4, 0.4, 2) * size * step
        else:
            centre = random.random(2) * shape
        margin = np.minimum(size * step, shape) / 2
        y, x = np.clip(centre, margin, shape - margin) - 0.5
        across = step * random.choice([-1, 1])
        middle = (size - 1) / 2
        to_source = np.array([[across, 0, x - across * middle], [0, step, y - step * middle]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        image, label = (
            cv2.warpAffine(pixels, to_source, (size, size), None, flags, cv2.BORDER_REFLECT)
            for pixels in (view.image, view.label)
        )
        return image, label / np.float32(255)

    def _points_of_interest(self, view: _Labelled, random: np.random.Generator) -> np.ndarray:
        draw = random.random()
        if draw < self.settings.person_share and len(view.people):
            return view.people
        if draw < self.settings.person_share + self.settings.decoy_share and view.decoys:
            return view.decoys[random.integers(len(view.decoys))]
        return np.empty((0, 2))


def _labelled(image: np.ndarray, label: np.ndarray, guess: np.ndarray) -> _Labelled:
    """Decoys are the last round's false alarms, and the brightest things that are not people."""
    sparse = np.s_[::_POINT_STEP, ::_POINT_STEP]
    grey, person = as_grey(image)[sparse], label[sparse] > 0.75
    away = cv2.dilate((label[sparse] > 0.25).astype(np.uint8), np.ones((7, 7))) == 0
    brightest = grey >= np.percentile(grey[away], 99.5) if away.any() else away
    decoys = [np.argwhere(away & kind) * _POINT_STEP for kind in (guess[sparse] > 0.3, brightest)]
    weighted = np.dstack([label, np.abs(label - UNSURE) > 1e-4])
    return _Labelled(
        image,
        np.rint(weighted * 255).astype(np.uint8),
        np.argwhere(person) * _POINT_STEP,
        [points for points in decoys if len(points)],
    )
