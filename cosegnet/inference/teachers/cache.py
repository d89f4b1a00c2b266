"""Keeping a teacher's answers: in memory, or on disk under a digest of all that they depend on."""

from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from threading import Lock
from typing import Any
from zipfile import BadZipFile

import numpy as np

from cosegnet.core.caching import digest
from cosegnet.core.files import replacing
from cosegnet.core.views import PersonModel, View

# Raise this when a cached function's code changes what it returns.
_VERSION = 4
_LEVELS = 2**16 - 1
# While transformers loads a model, it changes parts of torch for all threads.
_building = Lock()


def in_memory[*Inputs, Answer](
    function: Callable[[*Inputs], Answer], size: int | None = None
) -> Callable[[*Inputs], Answer]:
    """`lru_cache`, except that a thread waits for an answer on which another is working."""
    cached, locks = lru_cache(size)(function), dict[tuple[*Inputs], Lock]()

    def answer(*inputs: *Inputs) -> Answer:
        with locks.setdefault(inputs, Lock()):
            return cached(*inputs)

    return answer


def on_disk[**Inputs](
    build: Callable[[], Callable[Inputs, np.ndarray]], fingerprint: str, folder: Path
) -> Callable[Inputs, np.ndarray]:
    """The function that `build` gives, which is built only on the first miss."""
    built = cache(build)

    def function() -> Callable[Inputs, np.ndarray]:
        with _building:
            return built()

    def answer(*inputs: Inputs.args, **options: Inputs.kwargs) -> np.ndarray:
        parts: list[Any] = [f"{_VERSION} {fingerprint}", *inputs, *options.values()]
        path = folder / f"{digest(parts)}.npz"
        try:
            with np.load(path) as kept:
                return kept["answer"]
        except OSError, EOFError, ValueError, BadZipFile:
            found = function()(*inputs, **options)
        with replacing(path) as unfinished, unfinished.open("wb") as file:
            np.savez_compressed(file, answer=found)
        return found

    return answer


class CachedModel:
    """The same for a model that gives each pixel's probability."""

    def __init__(self, build: Callable[[], PersonModel], fingerprint: str, folder: Path) -> None:
        def rounded() -> Callable[[np.ndarray, View], np.ndarray]:
            ask = build().person_probability
            return lambda image, view: np.rint(ask(image, view) * _LEVELS).astype(np.uint16)

        self._answer = on_disk(rounded, fingerprint, folder)

    def person_probability(self, image: np.ndarray, view: View) -> np.ndarray:
        return self._answer(image, view) / np.float32(_LEVELS)
