"""One copy of a public set: its splits, their pairs and their labels' files, by its layout."""

import logging
import math
from collections.abc import Iterator, Sequence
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

    def training_set(self, pairer: Pairer) -> Dataset:
        """Rounds are scored only by masks. Boxes are left to `evaluate`, which needs no teacher."""
        if "train" not in self._parts:
            raise self._error(f"has no pairs to train on; {self._splits_held}")
        train, held_out = self._parts["train"], ("val", "test") if self.layout.masks else ()
        _report_unpaired(train, pairer)
        if train.only:
            logger.warning("%s pairs none of its training frames; using thermal alone", self._name)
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
        held_out = {source for part in others.values() for p in part.pairs for source in p.paths}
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
                paths = Views[Source](color, thermal)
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
    def _name(self) -> str:
        return f"{self.layout.name} in {self.tree.root}"

    @property
    def _splits_held(self) -> str:
        return f"its splits are {', '.join(self._parts)}" if self._parts else "it has none at all"

    def _error(self, problem: str) -> InputError:
        return InputError(f"data.root: {self._name} {problem}")


def _listed(files: Files, listing: Path) -> Files:
    """A line is a frame's name, or the name or path of either camera's file."""
    lines = listing.read_text("utf-8-sig", "replace").replace("\\", "/").splitlines()
    named = {form for line in map(str.strip, lines) for form in (_bare(line), _stem(line))}
    names = {
        name
        for own in files
        for name, path in own.items()
        if name in named or ("/" not in name and path.stem in named)
    }
    return files.map(lambda own: {name: path for name, path in own.items() if name in names})


def _bare(path: str) -> str:
    start, dot, suffix = path.rpartition(".")
    return start if dot + suffix.lower() in IMAGE_SUFFIXES else path


def _stem(path: str) -> str:
    return _bare(path).rpartition("/")[2]


def _folders_of(pairs: Sequence[Pair]) -> set[Path]:
    return {file_of(source).parent for pair in pairs for source in pair.paths}


def _report_unpaired(part: _Part, pairer: Pairer) -> None:
    for view in VIEWS:
        pairer.leave_out(view, part.unpaired[view])
