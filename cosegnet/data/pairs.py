"""Finding which colour file goes with which thermal file, and reading pairs lazily."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np

from cosegnet.data.images import IMAGE_SUFFIXES, Frame, load_frame
from cosegnet.errors import InputError, UnreadableFileError
from cosegnet.views import VIEWS, Views, each_view

logger = logging.getLogger(__name__)
T = TypeVar("T")


@dataclass(frozen=True)
class Pair:
    """The two files of one moment. `name` is the relative path without its extension."""

    name: str
    paths: Views[Path]

    @property
    def recording(self) -> str:
        """Pairs in the same sub-folder are taken to come from one recording."""
        return self.name.rpartition("/")[0] or "."


@dataclass(frozen=True)
class ScoredPair:
    """A pair with a true mask for one camera or both. Only evaluation opens the masks."""

    pair: Pair
    masks: Views[Path | None]


@dataclass(frozen=True)
class Dataset:
    train: list[Pair]
    scored: list[ScoredPair]
    scored_among: list[Pair]  # the footage that the scored pairs are part of
    is_vap: bool = False


def index_images(folder: Path) -> dict[str, Path]:
    """Every image below `folder` by name, in name order. Hidden files are left out."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    images: dict[str, Path] = {}
    for name, path in _visible_images(folder, "", frozenset()):
        if name in images:
            raise InputError(f"{images[name]} and {path} have the same name; keep one of them")
        images[name] = path
    return images


def _visible_images(
    folder: Path, prefix: str, parents: frozenset[Path]
) -> Iterator[tuple[str, Path]]:
    """Unlike `rglob`, this follows linked folders, except a link back to a parent.

    Hours of footage are millions of files, so it works on plain text and asks for no file's status.
    """
    if (real := folder.resolve()) in parents:
        return
    with os.scandir(folder) as entries:
        visible = sorted((e.name, e.is_dir()) for e in entries if not e.name.startswith("."))
    for name, is_folder in visible:
        stem, dot, suffix = name.rpartition(".")
        if is_folder:
            yield from _visible_images(folder / name, f"{prefix}{name}/", parents | {real})
        elif dot + suffix.lower() in IMAGE_SUFFIXES:
            yield prefix + stem, folder / name


def pair_folders(folders: Views[Path]) -> list[Pair]:
    """Pair the images of two folders by name, and report those left over."""
    images = folders.map(index_images)
    own_names = list(images.color)
    if images.color.keys().isdisjoint(images.thermal):
        images = images.map(_without_camera_prefix)
    pairs = [
        Pair(own_name, Views(path, images.thermal[name]))
        for own_name, (name, path) in zip(own_names, images.color.items(), strict=True)
        if name in images.thermal
    ]
    if not pairs:
        raise InputError(
            f"no pairs: none of the {len(images.color)} images in {folders.color} has the same "
            f"name as one of the {len(images.thermal)} in {folders.thermal}"
        )
    for view in VIEWS:
        alone = [str(p) for name, p in images[view].items() if name not in images.opposite(view)]
        if alone:
            listed = ", ".join(alone[:5]) + (", ..." if len(alone) > 5 else "")
            logger.warning("left out %d %s images with no partner: %s", len(alone), view, listed)
    return pairs


def _without_camera_prefix(images: dict[str, Path]) -> dict[str, Path]:
    """If every file name has the same text before its first digit, such as rgb_, drop that."""
    prefixes = {re.split(r"\d", path.stem)[0] for path in images.values()}
    if len(prefixes) != 1 or any(path.stem in prefixes for path in images.values()):
        return images
    (prefix,) = prefixes
    return {
        name.removesuffix(path.stem) + path.stem.removeprefix(prefix): path
        for name, path in images.items()
    }


def attach_masks(pairs: Iterable[Pair], folders: Views[Path]) -> list[ScoredPair]:
    """The pairs that have a mask of the same name in either folder."""
    masks = folders.map(lambda folder: index_images(folder) if folder.is_dir() else {})
    return [
        ScoredPair(pair, Views(masks.color.get(pair.name), masks.thermal.get(pair.name)))
        for pair in pairs
        if pair.name in masks.color or pair.name in masks.thermal
    ]


def by_recording(pairs: Iterable[Pair]) -> dict[str, list[Pair]]:
    recordings = defaultdict(list)
    for pair in pairs:
        recordings[pair.recording].append(pair)
    return recordings


def spread(items: Sequence[T], count: int) -> list[T]:
    """At most `count` items, evenly spaced.

    >>> spread(range(10), 3)
    [0, 4, 9]
    """
    indices = np.linspace(0, len(items) - 1, min(count, len(items)))
    return [items[int(index)] for index in indices]


@dataclass
class PairReader:
    """Loads pairs at the working size, and keeps the list of files that it had to skip."""

    size: int
    _skipped: dict[str, None] = field(default_factory=dict)  # an ordered set

    @property
    def skipped(self) -> list[str]:
        return list(self._skipped)

    def load(self, pair: Pair) -> Views[Frame]:
        return each_view(lambda view: load_frame(pair.paths[view], view, self.size))

    def readable(self, pairs: Iterable[Pair]) -> Iterator[tuple[Pair, Views[Frame]]]:
        for pair in pairs:
            try:
                yield pair, self.load(pair)
            except UnreadableFileError as error:
                self.skip(error)

    def sample(self, pairs: Sequence[Pair], count: int) -> list[Views[np.ndarray]]:
        """The images of up to `count` readable pairs, spread evenly."""
        loaded = self.readable(spread(pairs, count))
        return [frames.map(lambda frame: frame.image) for _, frames in loaded]

    def require_readable(self, pairs: Sequence[Pair]) -> None:
        """Fail with one line, not one for each file, when nothing can be read."""
        errors = []
        for pair in pairs:
            try:
                self.load(pair)
                return
            except UnreadableFileError as error:
                errors.append(error)
        raise InputError(f"no readable pair among {len(pairs)}: {errors[0]}")

    def skip(self, error: UnreadableFileError) -> None:
        if str(error) not in self._skipped:
            self._skipped[str(error)] = None
            logger.warning("%s; skipped", error)
