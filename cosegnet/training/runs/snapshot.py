"""Training as it stood after some step, from which it goes on exactly as it would have."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cosegnet.core.tensor_files import TensorFormat
from cosegnet.training.fit.averaging import AveragedModel, ModelState
from cosegnet.training.runs.folder import RunFolder

_FORMAT = TensorFormat("snapshot", version=1)
_SECONDS_APART = 30.0
# A large network is saved less often.
_MOST_TIME_SAVING = 0.02


@dataclass
class Progress:
    """Of one round's training."""

    losses: list[float] = field(default_factory=list)  # of each pass so far
    seconds: float = 0.0
    seconds_waited: float = 0.0  # for crops
    optimizer: dict[str, Any] | None = None


class Snapshots:
    """Saves a round's training now and then."""

    def __init__(self, path: Path, averaged: AveragedModel) -> None:
        self._path, self._averaged = path, averaged
        self._due = time.monotonic() + _SECONDS_APART

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self, progress: Progress) -> None:
        start = time.monotonic()
        contents = {"learner": vars(self._averaged.state()), "progress": vars(progress)}
        _FORMAT.write(self._path, contents)
        end = time.monotonic()
        self._due = end + max(_SECONDS_APART, (end - start) / _MOST_TIME_SAVING)


def latest_state(folder: RunFolder, number: int) -> tuple[ModelState | None, Progress]:
    """Where round `number` takes up its training. No state means the starting network."""
    if (path := folder.round(number).snapshot).exists():
        contents = _FORMAT.read(path)
        return ModelState(**contents["learner"]), Progress(**contents["progress"])
    if number == 1:
        return None, Progress()
    return ModelState(**_FORMAT.read(folder.round(number - 1).snapshot)["learner"]), Progress()
