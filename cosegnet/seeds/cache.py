"""Keeping seeds on disk under a digest of everything that they depend on."""

import uuid
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from cosegnet.caching import digest
from cosegnet.data.images import read_probability, write_probability
from cosegnet.errors import UnreadableFileError
from cosegnet.views import PersonModel, View

# Raise this when a seed's code changes what it returns.
_VERSION = 3


class CachedSeed:
    """Answers from disk where it can, and builds the real seed only on the first miss."""

    def __init__(self, build: Callable[[], PersonModel], fingerprint: str, folder: Path) -> None:
        self._seed = cache(build)
        self._fingerprint = f"{_VERSION} {fingerprint}"
        self._folder = folder

    def person_probability(self, image: np.ndarray, view: View) -> np.ndarray:
        path = self._folder / f"{digest([self._fingerprint, view, image])}.png"
        try:
            return read_probability(path)
        except UnreadableFileError:
            unfinished = path.with_name(f"{uuid.uuid4().hex}.png")
            write_probability(unfinished, self._seed().person_probability(image, view))
            # Reading it back makes the first answer equal to every later one.
            return read_probability(unfinished.replace(path))
