"""Keeping seeds on disk under a digest of everything that they depend on."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from cosegnet.core.caching import digest
from cosegnet.core.errors import UnreadableFileError
from cosegnet.core.views import PersonModel, View
from cosegnet.data.io.decoding import read_probability, write_probability

# Raise this when a teacher's code changes what it returns.
_VERSION = 3


class CachedTeacher:
    """Answers from disk where it can, and builds the real teacher only on the first miss."""

    def __init__(self, build: Callable[[], PersonModel], fingerprint: str, folder: Path) -> None:
        self._teacher = cache(build)
        self._fingerprint = f"{_VERSION} {fingerprint}"
        self._folder = folder

    def person_probability(self, image: np.ndarray, view: View) -> np.ndarray:
        return self._cached([view, image], lambda model: model.person_probability(image, view))

    def outline_boxes(self, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """Only for a teacher that outlines boxes."""
        return self._cached([boxes, image], lambda model: model.outline_boxes(image, boxes))

    def _cached(
        self, inputs: list[str | np.ndarray], ask: Callable[[Any], np.ndarray]
    ) -> np.ndarray:
        path = self._folder / f"{digest([self._fingerprint, *inputs])}.png"
        try:
            return read_probability(path)
        except UnreadableFileError:
            write_probability(path, ask(self._teacher()))
            # Reading it back makes the first answer equal to every later one.
            return read_probability(path)
