"""Where `cosegnet review` keeps corrections. `docs/corrections.md` gives the format."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cosegnet.core.arrays import Shape
from cosegnet.core.errors import InputError
from cosegnet.core.files import (
    UNFINISHED,
    check_version,
    flush_folder,
    read_json,
    write_json,
    write_text,
)
from cosegnet.core.people import People, Person
from cosegnet.core.views import VIEWS, View, Views, each_view
from cosegnet.data.io.people_json import person_from, person_record, shapes_from, sizes_record
from cosegnet.data.pairs import Pair
from cosegnet.inference.teachers.user.label import Label

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
FOLDER_NAME = "corrections"


@dataclass(frozen=True)
class Correction:
    """Everybody in one pair, at full size. Within a view, nobody overlaps."""

    shapes: Mapping[View, Shape]
    people: tuple[Person, ...]
    is_accepted: bool = False
    # The outlines that the user made, by id and view. Nothing automatic may replace them.
    drawn: frozenset[tuple[int, View]] = frozenset()

    def record(self) -> dict[str, Any]:
        people = [
            person_record(one) | {"drawn": [view for view in VIEWS if (one.id, view) in self.drawn]}
            for one in self.people
        ]
        return {"accepted": self.is_accepted, "sizes": sizes_record(self.shapes), "people": people}

    def as_people(self) -> People:
        return People.of(self.people, self.shapes)


@dataclass(frozen=True)
class CorrectionStore:
    folder: Path

    @classmethod
    def at(cls, path: Path) -> CorrectionStore | None:
        """The store that `path` is, or that it holds."""
        stores = (cls(path), cls(path / FOLDER_NAME)) if path.is_dir() else ()
        return next((store for store in stores if store._marker.is_file()), None)

    def write(self, pair: Pair, correction: Correction) -> None:
        """On return it is on the disk. Until then, the frame's earlier correction is."""
        version = {"format_version": FORMAT_VERSION}
        if not self._marker.exists():
            write_json(self._marker, {"format": "cosegnet corrections"} | version)
        record = version | {"thermal_name": pair.names.thermal} | correction.record()
        write_text(path := self.path(pair.name), json.dumps(record) + "\n")
        for folder in path.parents[: len(path.relative_to(self.folder).parts) + 1]:
            flush_folder(folder)

    def remove(self, name: str) -> None:
        self.path(name).unlink()
        flush_folder(self.path(name).parent)

    def read(self, name: str) -> Correction:
        return self._read(name)[0]

    def names(self) -> Iterator[str]:
        frames = self.folder / "frames"
        for path in sorted(frames.rglob("*.json")):
            if not path.name.startswith((UNFINISHED, "._")):  # macOS adds the second kind
                yield path.relative_to(frames).as_posix().removesuffix(".json")

    def path(self, name: str) -> Path:
        return self.folder / "frames" / f"{name}.json"

    def labels(self, pairs: Sequence[Pair], only: View | None) -> dict[Pair, Views[Label | None]]:
        """For each of the `pairs` that was corrected. `only` is the camera, if there is one."""
        by_name = {pair.name: pair for pair in pairs}
        by_thermal = {p.names.thermal: p for p in sorted(pairs, key=lambda p: not p.is_stale)}
        found, names = {}, list(self.names())
        accepted = set[Pair]()  # a slow thermal camera's frame may have several corrections
        for name in names:
            correction, thermal_name = self._read(name)
            views = [view for view in correction.shapes if only in (None, view)]
            pair = by_thermal.get(thermal_name) if views == ["thermal"] else by_name.get(name)
            if pair and views and pair not in accepted:
                found[pair] = each_view(partial(self._label, name, views))
                if correction.is_accepted:
                    accepted.add(pair)
        if not found:
            what = f"none fits a frame; one is {self.path(names[0])}" if names else "it has none"
            raise InputError(f"seed.path: of the corrections in {self.folder}, {what}")
        logger.info("%d of the %d frames in %s are used", len(found), len(names), self.folder)
        return {pair: found[pair] for pair in pairs if pair in found}

    def _label(self, name: str, views: list[View], view: View) -> Label | None:
        def people() -> People:
            return self.read(name).as_people()

        def ids() -> np.ndarray:
            return people().ids[view]

        return Label(str(self.path(name)), ids, read_people=people) if view in views else None

    def _read(self, name: str) -> tuple[Correction, str]:
        record = read_json(path := self.path(name))
        try:
            check_version(path, record["format_version"], FORMAT_VERSION)
            shapes = shapes_from(record["sizes"])
            people = tuple(person_from(one, shapes) for one in record["people"])
            drawn = frozenset(
                (one["id"], view) for one in record["people"] for view in one["drawn"]
            )
            correction = Correction(shapes, people, bool(record["accepted"]), drawn)
            return correction, str(record["thermal_name"])
        except LookupError, TypeError, ValueError:
            raise InputError(f"{path} is damaged") from None

    @property
    def _marker(self) -> Path:
        return self.folder / "corrections.json"
