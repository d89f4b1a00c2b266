"""One copy of a public set: its splits, their pairs and their labels' files, by its layout."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from cosegnet.core.errors import InputError
from cosegnet.core.files import read_json
from cosegnet.core.views import VIEWS, View, Views, each_view
from cosegnet.data.io.decoding import IMAGE_SUFFIXES
from cosegnet.data.io.video import Source, file_of
from cosegnet.data.pairing.lone import as_pairs
from cosegnet.data.pairing.pairer import Pairer
from cosegnet.data.pairs import SPLITS, Dataset, Pair, ScoredPair
from cosegnet.data.public.catalogue import Layout, Split
from cosegnet.data.public.tree import Tree
from cosegnet.data.thermal.heat import FourChannelFile

logger = logging.getLogger(__name__)

_BOX_SUFFIXES = (".xml", ".txt", ".json")

type Files = Views[dict[str, Path]]  # each camera's, by name


@dataclass(frozen=True)
class _Part:
    """What a copy holds of one split."""

    pairs: list[Pair]
    unpaired: Views[list[Path]]
    folder: str  # its pattern
    note: str = ""
    only: View | None = None


@dataclass(frozen=True)
class Release:
    layout: Layout
    tree: Tree

    @property
    def name(self) -> str:
        return f"{self.layout.name} in {self.tree.root}"

    @property
    def is_empty(self) -> bool:
        """No files pair up as this set's do, and no list says which should."""
        lists = (split.lists for split in self.layout.splits.values())
        return not (self._parts or any(self.tree.files(one, (".txt",)) for one in lists))

    @property
    def held_out(self) -> set[Source]:
        """The frames of every split but `train`."""
        return _frames_of(part for name, part in self._parts.items() if name != "train")

    def training_set(self, pairer: Pairer) -> Dataset:
        """Rounds are scored only by masks. Boxes are left to `evaluate`, which needs no teacher."""
        if "train" not in self._parts:
            raise self._error(f"has no pairs to train on; {self._splits_held}")
        train, held_out = self._parts["train"], ("val", "test") if self.layout.masks else ()
        _report_unpaired(train, pairer)
        if train.only:
            logger.warning("%s pairs none of its training frames; using thermal alone", self.name)
        scoring = self._first_labelled(held_out, pairer) or Dataset([], [], [], [])
        return replace(
            scoring,
            train=train.pairs,
            places=[*_folders_of(train.pairs), *scoring.places],
            only=train.only,
            public_set=self.layout.name,
            split_sizes=list(self._sizes()),
        )

    def scoring_set(self, split: str | None, pairer: Pairer) -> Dataset:
        if split and split not in self._parts:
            raise self._error(f"has no pairs for data.split={split}; {self._splits_held}")
        if found := self._first_labelled([split] if split else SPLITS[::-1], pairer):
            return found
        raise self._error(f"has no labels to score in {split or 'test, val or train'}")

    @cached_property
    def _parts(self) -> dict[str, _Part]:
        """Whatever its list says, training gets no frame that another split has."""
        splits = self.layout.splits
        others = {name: self._part(one) for name, one in splits.items() if name != "train"}
        others = {name: part for name, part in others.items() if part.pairs}
        held_out = _frames_of(others.values())
        train = self._part(splits["train"], takes_the_rest=True)
        pairs = [pair for pair in train.pairs if held_out.isdisjoint(pair.paths)]
        if shared := train.note and len(train.pairs) - len(pairs):
            train = replace(train, note=f"{train.note}, less {shared} that another split has")
        if not others and (count := math.ceil(self.layout.test_share * len(pairs))):
            # From the end, since neighbouring frames are near copies.
            note = f"the last {count} of {len(pairs)}, since the set names none"
            others["test"] = _Part(pairs[-count:], Views([], []), train.folder, note)
            pairs = pairs[:-count]
        return ({"train": replace(train, pairs=pairs)} if pairs else {}) | others

    def _part(self, split: Split, takes_the_rest: bool = False) -> _Part:
        files = self.layout.frames.map(lambda p: self.tree.files(p, IMAGE_SUFFIXES, split.folder))
        note = ""
        if listing := next(iter(self.tree.files(split.lists, (".txt",)).values()), None):
            note = f"by {listing.relative_to(self.tree.root)}"
            note += f", of {len(files.thermal)} frames" * bool(split.folder)
            files = _listed(files, listing)
        elif not (split.folder or takes_the_rest):
            files = Views({}, {})
        pairs = self._paired(files)
        if self.layout.pair_map and not pairs:
            unused = Views(list(files.color.values()), [])
            note = f"not paired with its {len(files.color)} colour frames"
            return _Part(as_pairs(files.thermal), unused, split.folder, note, "thermal")
        used = {source for pair in pairs for source in pair.paths}
        unpaired = files.map(lambda own: [path for path in own.values() if path not in used])
        return _Part(pairs, unpaired, split.folder, note)

    def _paired(self, files: Files) -> list[Pair]:
        """By the pair map, or else by equal names. A set's numbers are never guessed at."""
        names = {path.stem: name for name, path in files.thermal.items() if self._pair_map}
        pairs = []
        for name, color in files.color.items():
            partner = names.get(self._pair_map.get(color.stem, ""), name)
            if thermal := files.thermal.get(partner):
                is_fourth = self.layout.has_four_channels
                paths = Views[Source](color, FourChannelFile(thermal) if is_fourth else thermal)
                pairs.append(Pair(name, paths, thermal_name=None if partner == name else partner))
        return pairs

    @cached_property
    def _pair_map(self) -> dict[str, str]:
        for path in self.tree.files([self.layout.pair_map], (".json",)).values():
            try:
                return {_stem(color): _stem(thermal) for color, thermal in read_json(path).items()}
            except AttributeError:
                raise InputError(f"{path} must map colour files to thermal files") from None
        return {}

    def _first_labelled(self, splits: Sequence[str], pairer: Pairer) -> Dataset | None:
        for name in splits:
            if (part := self._parts.get(name)) and (scored := self._labelled(part, pairer)):
                _report_unpaired(part, pairer)
                masks = {path.parent for item in scored for path in item.masks if path}
                found = Dataset([], scored, part.pairs, [*_folders_of(part.pairs), *masks])
                return replace(found, only=part.only, public_set=self.layout.name, split=name)
        return None

    def _labelled(self, part: _Part, pairer: Pairer) -> list[ScoredPair]:
        layout = self.layout
        person = layout.person if pairer.person is None else pairer.person
        masks = self.tree.files(layout.masks, IMAGE_SUFFIXES, part.folder)
        boxes = layout.boxes.map(lambda p: self.tree.files(p, _BOX_SUFFIXES, part.folder))

        def labelled(pair: Pair) -> ScoredPair:
            # A COCO file's pattern has no groups, so that its name is empty.
            own = boxes.map(lambda files: files.get(pair.name, files.get("")))
            own = each_view(lambda view: own[view] if part.only in (None, view) else None)
            mask = masks.get(pair.name)
            return ScoredPair(pair, Views(mask, mask), person, own, layout.ignored)

        return [item for item in map(labelled, part.pairs) if any((*item.masks, *item.boxes))]

    def _sizes(self) -> Iterator[str]:
        for name, part in self._parts.items():
            size = f"{len(part.pairs)} " + (f"{part.only} frames" if part.only else "pairs")
            labelled = len(self._labelled(part, Pairer()))
            notes = [part.note, f"{labelled} with labels" * (labelled < len(part.pairs))]
            yield ", ".join([f"{name}: {size}", *filter(None, notes)])

    @property
    def _splits_held(self) -> str:
        return f"its splits are {', '.join(self._parts)}" if self._parts else "it has none at all"

    def _error(self, problem: str) -> InputError:
        return InputError(f"data.root: {self.name} {problem}")


def _listed(files: Files, listing: Path) -> Files:
    """A line is a frame's name, or the name or path of either camera's file."""
    lines = listing.read_text("utf-8-sig", "replace").replace("\\", "/").splitlines()
    named = {end for line in filter(None, map(str.strip, lines)) for end in _ends(_bare(line))}
    names = {
        name
        for own in files
        for name, path in own.items()
        if not named.isdisjoint(_spellings(name, path))
    }
    if named and any(files) and not names:
        example = next(name for own in files for name in own)
        logger.warning("%s names none of the frames, such as %s", listing, example)
    return files.map(lambda own: {name: path for name, path in own.items() if name in names})


def _ends(path: str) -> list[str]:
    """
    >>> _ends("a/b/c")
    ['a/b/c', 'b/c', 'c']
    """
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _spellings(name: str, path: Path) -> tuple[str, ...]:
    """KAIST's set06/V000/I00019 is also set06_V000_I00019 and set06/V000/lwir/I00019."""
    if not (recording := name.rpartition("/")[0]):
        return name, path.stem
    return name, name.replace("/", "_"), f"{recording}/{path.parts[-2]}/{path.stem}"


def _bare(path: str) -> str:
    start, dot, suffix = path.rpartition(".")
    return start if dot + suffix.lower() in IMAGE_SUFFIXES else path


def _stem(path: str) -> str:
    return _bare(path).rpartition("/")[2]


def _frames_of(parts: Iterable[_Part]) -> set[Source]:
    return {source for part in parts for pair in part.pairs for source in pair.paths}


def _folders_of(pairs: Sequence[Pair]) -> set[Path]:
    return {file_of(source).parent for pair in pairs for source in pair.paths}


def _report_unpaired(part: _Part, pairer: Pairer) -> None:
    for view in VIEWS:
        pairer.leave_out(view, part.unpaired[view])
