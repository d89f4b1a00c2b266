"""Which camera and which pair each label under `seed.path` is for."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

from cosegnet.core.errors import InputError
from cosegnet.core.settings import PersonValues
from cosegnet.core.views import VIEWS, View, Views
from cosegnet.data.io.decoding import IMAGE_SUFFIXES
from cosegnet.data.io.listing import camera_named, ignored_kinds, visible_entries
from cosegnet.data.io.video import VideoFrame, file_of
from cosegnet.data.pairs import Pair
from cosegnet.inference.teachers.user.coco import is_coco
from cosegnet.inference.teachers.user.formats import plain_masks, read_labels
from cosegnet.inference.teachers.user.label import Label, Labels
from cosegnet.inference.teachers.user.renaming import (
    ROBOFLOW_ENDING,
    flat_name,
    loosely,
    original_names,
    with_folders,
    without_tool_folders,
)
from cosegnet.inference.teachers.user.reviewed import CorrectionStore

logger = logging.getLogger(__name__)

_OTHER_SPLITS = frozenset({"val", "valid", "test"})
_LOOSE = IMAGE_SUFFIXES | {".txt"}


def find_labels(
    path: Path,
    view: str | None,
    pairs: Sequence[Pair],
    person: PersonValues = None,
    only: View | None = None,
) -> dict[Pair, Views[Label | None]]:
    """`only` is the camera of footage that has just one."""
    if not path.exists():
        raise InputError(f"seed.path: {path} does not exist")
    if store := CorrectionStore.at(path):
        return store.labels(pairs, only or cast(View | None, view))
    found: Views[dict[Pair, Label]] = Views({}, {})
    recordings = {name.partition("/")[0] for pair in pairs for name in pair.names if "/" in name}
    for place, named_view in _places(path, view, recordings):
        labels = read_labels(place, person)
        camera = named_view or only or _view_by_names(labels, pairs, place)
        matched = _match(labels, pairs, camera)
        _report(labels, matched, place, camera)
        found[camera].update(_without_strays(matched, labels, person))
    if not any(found):
        others = f", only {kinds}" if (kinds := ignored_kinds(path)) else ""
        raise InputError(f"seed.path: {path} holds no masks, YOLO, COCO or CVAT labels{others}")
    labelled = (pair for pair in pairs if pair in found.color or pair in found.thermal)
    return {pair: Views(found.color.get(pair), found.thermal.get(pair)) for pair in labelled}


def _places(path: Path, view: str | None, recordings: set[str]) -> list[tuple[Path, View | None]]:
    """A folder or file for each camera under `path`, or else `path` itself."""
    entries = visible_entries(path) if path.is_dir() else []
    usable = [n for n, is_folder in entries if is_folder or n.lower().endswith((".json", ".zip"))]
    usable = [name for name in usable if name not in recordings]  # such as walk_rgb/
    named = [(path / name, camera) for name in usable if (camera := camera_named(name))]
    has_loose_labels = any(Path(name).suffix.lower() in _LOOSE for name, _ in entries)
    if (
        named
        and all(place.suffix == ".json" and not is_coco(place) for place, _ in named)
        and (
            has_loose_labels
            or any(name.endswith(".json") and is_coco(path / name) for name in usable)
        )
    ):
        named = []  # such as ir_settings.json, among the labels themselves
    for camera in VIEWS:
        if len(several := [place.name for place, own in named if own == camera]) > 1:
            raise InputError(f"seed.path: {path} holds {' and '.join(several)}; keep only one")
    if named:
        return [(place, camera) for place, camera in named if view in (None, camera)]
    parts = path.absolute().parts
    # `predict` exports to CAMERA/annotations/FILE and CAMERA/labels/SPLIT.
    is_in_export = parts[-2:-1] in [("annotations",), ("labels",)] and parts[-3] in VIEWS
    words = map(camera_named, parts[: -4 if is_in_export else -3 : -1])
    return [(path, cast(View | None, view) or next(filter(None, words), None))]


def _view_by_names(labels: Labels, pairs: Sequence[Pair], place: Path) -> View:
    own = [view for view in VIEWS if _match_as(view, labels, pairs, view)]
    if len(own) > 1:
        message = "could be for either camera; add seed.view=color or seed.view=thermal"
        raise InputError(f"seed.path: the labels in {place} {message}")
    return own[0] if own else "color"


def _match(labels: Labels, pairs: Sequence[Pair], view: View) -> dict[Pair, Label]:
    """Two videos' frame numbers may fit either way. Then the labels are named as `predict` names
    them: plain masks after the pair, and annotations after the frame itself.
    """
    are_plain = any(label.is_plain_mask for label in labels.values())
    namings: tuple[View, View] = ("color", view) if are_plain else (view, "color")
    usual, other = (_match_as(naming, labels, pairs, view) for naming in namings)
    return other if len(other) > 2 * len(usual) else usual


def _match_as(naming: View, labels: Labels, pairs: Sequence[Pair], view: View) -> dict[Pair, Label]:
    """Tools add folders in front of a name, or drop them. A shortened name must fit one frame."""
    by_name: dict[str, list[Pair]] = defaultdict(list)
    by_ending: dict[str, list[Pair]] = defaultdict(list)
    originals = original_names(labels)
    by_loose_stem: dict[str, list[Pair]] = defaultdict(list)
    stems = {name.rpartition("/")[2] for name in labels}
    for pair in pairs:
        own, flat = pair.names[naming], flat_name(pair.names[naming])
        for stem in set(map(loosely, (own.rpartition("/")[2], flat))) if originals else ():
            by_loose_stem[stem].append(pair)
        by_name[flat if flat in stems else own].append(pair)
        for ending in _endings(own):
            by_ending[ending].append(pair)
        if isinstance(frame := pair.paths[naming], VideoFrame):  # as CVAT names them
            by_ending[f"frame_{frame.index:06}"].append(pair)
    is_one_split = "train" in file_of(pairs[0].paths.color).parts
    if len(stems) == len(labels) and stems == by_name.keys():
        is_one_split = False  # these very frames were dealt into splits
    matched: dict[Pair, Label] = {}
    for name, label in labels.items():
        is_other_split = name not in by_name and _OTHER_SPLITS.intersection(name.split("/"))
        # Roboflow and `predict` deal the frames that they are given into splits of their own.
        is_dealt = label.is_own_export or ROBOFLOW_ENDING.search(name)
        if is_one_split and is_other_split and not is_dealt:
            continue
        unflattened = with_folders(without_tool_folders(name))
        readings = [
            *map(by_name.get, _endings(name)),
            *map(by_ending.get, (name, without_tool_folders(name))),
            *map(by_loose_stem.get, originals.get(name, ())),
            *map(by_name.get, _endings(unflattened)),
            by_ending.get(unflattened),
        ]
        fitting = next(filter(None, readings), [])
        if len({pair.paths[view] for pair in fitting}) > 1:
            raise InputError(
                f"seed.path: {label.origin} fits several frames, such as {fitting[0].name} and "
                f"{fitting[-1].name}; put it in a sub-folder named as theirs is"
            )
        if fitting:
            pair = min(fitting, key=lambda one: one.is_stale)
            if (other := matched.setdefault(pair, label)) is not label:
                raise InputError(f"seed.path: {other.origin} and {label.origin} fit the same frame")
    return matched


def _without_strays(
    matched: dict[Pair, Label], labels: Labels, person: PersonValues
) -> dict[Pair, Label]:
    """A legend or a screenshot among masks has no say in what their values mean."""
    if not any(label.is_plain_mask for label in matched.values()):
        return matched
    used = [Path(label.origin) for label in matched.values()]
    unused = {Path(label.origin) for label in labels.values()}.difference(used)
    masks = plain_masks(used, person, sorted(unused))
    return {
        pair: replace(label, read_ids=mask.read_ids)
        for (pair, label), mask in zip(matched.items(), masks, strict=True)
    }


def _endings(name: str) -> Iterator[str]:
    parts = name.split("/")
    return ("/".join(parts[start:]) for start in range(len(parts)))


def _report(labels: Labels, matched: dict[Pair, Label], place: Path, view: View) -> None:
    used = {id(label) for label in matched.values()}
    unused = [label.origin for label in labels.values() if id(label) not in used]
    if unused and not matched:
        raise InputError(f"seed.path: no label has the name of a {view} frame; one is {unused[0]}")
    if unused:
        logger.warning("left out %d labels with no frame, such as %s", len(unused), unused[0])
    if matched:
        logger.info("%d %s frames are labelled in %s", len(matched), view, place)
