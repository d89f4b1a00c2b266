"""The records that say which frames belong together."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cosegnet.core.settings import PersonValues
from cosegnet.core.views import View, Views, each_view
from cosegnet.data.io.video import Source

SPLITS = ("train", "val", "test")


@dataclass(frozen=True, slots=True)
class Pair:
    """The two frames of one moment. `name` is the colour frame's; see `docs/files.md`."""

    name: str
    paths: Views[Source]
    # The thermal frame is frozen by the shutter, or belongs more to another colour frame.
    is_stale: bool = False
    thermal_name: str | None = None  # where it differs

    @property
    def recording(self) -> str:
        return recording_of(self.name)

    @property
    def names(self) -> Views[str]:
        """What each frame would be called if its camera were alone."""
        return Views(self.name, self.thermal_name or self.name)

    def look_up[T](self, by_name: Views[Mapping[str, T]]) -> Views[T | None]:
        """What each view has under the pair's name, or else under that frame's own."""
        return each_view(
            lambda view: by_name[view].get(self.name, by_name[view].get(self.names[view]))
        )


@dataclass(frozen=True)
class ScoredPair:
    """A pair with a true mask or boxes for one camera or both. Only evaluation opens them."""

    pair: Pair
    masks: Views[Path | None]
    person: PersonValues = "all"
    boxes: Views[Path | None] = Views(None, None)  # VOC, bbGt, YOLO or COCO files
    ignored: frozenset[str] = frozenset()  # classes of boxes in which nothing counts


@dataclass(frozen=True)
class Dataset:
    train: list[Pair]
    scored: list[ScoredPair]
    scored_among: list[Pair]  # the footage that the scored pairs are part of
    places: list[Path]  # the folders or files that all these are read from
    is_vap: bool = False
    scenes: Sequence[Pair] = ()  # all VAP's frames, of which `scored_among` has only some
    only: View | None = None  # the camera of frames that have no partners
    public_set: str = ""  # its name
    split: str = ""  # the public set's split that is scored
    split_sizes: Sequence[str] = ()  # a line for each of its splits

    @property
    def scored_footage(self) -> Sequence[Pair]:
        return self.scenes or self.scored_among


def recording_of(name: str) -> str:
    """Frames of one sub-folder or one video are taken to come from one recording."""
    return name.rpartition("/")[0] or "."


def by_recording[T: (Pair, str)](frames: Iterable[T]) -> dict[str, list[T]]:
    """Of pairs, or of frames' names."""
    recordings = defaultdict(list)
    for frame in frames:
        recordings[recording_of(frame if isinstance(frame, str) else frame.name)].append(frame)
    return recordings


def spread[T](items: Sequence[T], count: int) -> list[T]:
    """At most `count` items, evenly spaced.

    >>> spread(range(10), 3)
    [0, 4, 9]
    """
    indices = np.linspace(0, len(items) - 1, min(count, len(items)))
    return [items[int(index)] for index in indices]
