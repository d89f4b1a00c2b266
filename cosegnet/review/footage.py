"""The frames of a training run or a `predict` folder, with the people that the job found."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cosegnet.core.errors import InputError
from cosegnet.core.files import check_version
from cosegnet.core.settings import CropSettings
from cosegnet.core.views import View, each_view
from cosegnet.data.io.people_json import person_from, shapes_from
from cosegnet.data.io.reader import PairReader
from cosegnet.data.io.video import Source, VideoFrame, file_of
from cosegnet.data.pairs import Pair
from cosegnet.data.thermal.profile import CameraProfile
from cosegnet.inference.teachers.user.reviewed import Correction
from cosegnet.method.matching.rig import Rig
from cosegnet.results.frame_index import FORMAT_VERSION, index_path
from cosegnet.results.rounds import kept_round
from cosegnet.review.unindexed import rebuilt_index
from cosegnet.training.runs.folder import RunFolder


@dataclass(frozen=True, slots=True)
class Entry:
    pair: Pair
    is_tracked: bool
    is_labelled: bool  # the job was given the user's labels for it
    doubt: float
    thumbnail: np.ndarray
    highest_id: int
    span: tuple[int, int]  # the length and the start of its line in the index
    seconds: float | None = None  # into its video


@dataclass(frozen=True)
class Footage:
    folder: Path
    entries: list[Entry]
    reader: PairReader
    settings: Mapping[str, Any]  # by dotted key; empty where they are not known
    locate: Callable[[str], Path]  # where a path among them now is
    checkpoint: Path | None
    _read: Callable[[int, int], bytes]

    @classmethod
    def open(cls, folder: Path) -> Footage:
        run, number = RunFolder(folder), None
        if stored := run.stored_settings():
            if not (records := run.results()[0]):
                raise InputError(f"the run in {folder} has not finished a round yet")
            number = kept_round(records).round
        path = index_path(folder, number)
        # It stays open, so that a job that writes the folder again does not shift the lines.
        file = path.open("rb") if path.exists() else rebuilt_index(folder, stored)
        try:
            header = json.loads(file.readline())
            check_version(path, header["format_version"], FORMAT_VERSION)
            locate = _locator(header, folder)
            entries = list(_entries(file, locate))
            profiles = {name: _profile(one) for name, one in header["profiles"].items()}
            reader = PairReader(
                header["size"], _profile(header["profile"]), True, profiles=profiles
            )
        except LookupError, TypeError, ValueError:
            raise InputError(f"{path} is damaged; run the job that wrote it again") from None
        _check_reachable(entries, folder)
        settings = header["settings"]
        model = (
            run.checkpoint if stored else (given := settings.get("checkpoint")) and locate(given)
        )
        return cls(
            folder,
            entries,
            reader,
            settings,
            locate,
            model if model and model.exists() else None,
            lambda length, offset: os.pread(file.fileno(), length, offset),
        )

    @property
    def views(self) -> tuple[View, ...]:
        return self.reader.profile.views

    def found(self, index: int) -> Correction:
        """As the job left the frame."""
        record = json.loads(self._read(*self.entries[index].span))
        shapes = shapes_from(record["sizes"])
        people = tuple(person_from(one, shapes) for one in record["people"])
        return Correction(shapes, people, record["labelled"] and all(p.checked for p in people))


def _entries(file: Any, locate: Callable[[str], Path]) -> Iterator[Entry]:
    def source(places: dict[View, list[Any]], view: View) -> Source:
        path, index = places.get(view) or next(iter(places.values()))
        return locate(path) if index is None else VideoFrame(locate(path), index)

    start = file.tell()
    for line in file:
        record = json.loads(line)
        name, thermal_name = record["names"]
        if Path(name).is_absolute() or ".." in Path(name).parts:  # corrections are saved under it
            raise ValueError(name)
        sources = each_view(lambda view: source(record["sources"], view))  # noqa: B023
        yield Entry(
            Pair(name, sources, record["stale"], None if thermal_name == name else thermal_name),
            record["tracked"],
            record["labelled"],
            record["doubt"],
            np.frombuffer(bytes.fromhex(record["thumbnail"]), np.uint8),
            max((person["id"] for person in record["people"]), default=0),
            (len(line), start),
            record["seconds"],
        )
        start += len(line)


def _locator(header: Mapping[str, Any], folder: Path) -> Callable[[str], Path]:
    """A file is where it was, or else it has moved along with the `folder`."""

    def locate(given: str) -> Path:
        if (path := Path(header["working_folder"], given)).exists():
            return path
        moved = Path(os.path.normpath(folder.resolve() / os.path.relpath(path, header["folder"])))
        return moved if moved.exists() else path

    return locate


def _profile(values: dict[str, Any]) -> CameraProfile:
    profile = CameraProfile(**values)
    rig = values["rig"] and Rig(
        tuple(values["rig"]["x"]), tuple(values["rig"]["y"]), values["rig"]["score"]
    )
    crop = {
        view: tuple(one) if isinstance(one, list) else one for view, one in values["crop"].items()
    }
    return replace(profile, crop=CropSettings(**crop), rig=rig, views=tuple(profile.views))


def _check_reachable(entries: list[Entry], folder: Path) -> None:
    if not entries:
        raise InputError(f"{folder} holds no frames to review")
    if not any(all(file_of(one).exists() for one in entry.pair.paths) for entry in entries):
        first = file_of(entries[0].pair.paths.color)
        raise InputError(f"the frames of {folder} are no longer where they were, such as {first}")
