"""Described regions, as the classifiers take them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Samples:
    descriptors: dict[str, np.ndarray]  # each (N, 2, 4, D): the region, then its mirror image
    tags: np.ndarray
    sequences: np.ndarray

    def __len__(self) -> int:
        return len(self.tags)

    def __getitem__(self, which: np.ndarray) -> Samples:
        descriptors = {name: values[which] for name, values in self.descriptors.items()}
        return Samples(descriptors, self.tags[which], self.sequences[which])

    @classmethod
    def joined(cls, parts: Sequence[Samples]) -> Samples:
        names = parts[0].descriptors
        return cls(
            {name: np.concatenate([part.descriptors[name] for part in parts]) for name in names},
            np.concatenate([part.tags for part in parts]),
            np.concatenate([part.sequences for part in parts]),
        )
