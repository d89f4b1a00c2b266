"""Reading a public set's true boxes, from VOC, bbGt, YOLO or COCO files, in the image's pixels."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

import numpy as np

from cosegnet.core.arrays import Shape
from cosegnet.core.errors import InputError
from cosegnet.core.views import View
from cosegnet.data.io.masks import named_values
from cosegnet.data.io.skipped import SkippedFiles
from cosegnet.data.io.video import file_of
from cosegnet.data.pairs import ScoredPair
from cosegnet.inference.teachers.user.coco import people_by_image
from cosegnet.inference.teachers.user.files import errors_naming, read_text
from cosegnet.inference.teachers.user.label import PERSON_WORDS
from cosegnet.inference.teachers.user.yolo_rows import RowLayout
from cosegnet.results.people_metrics import TrueBox

type _Named = tuple[str, TrueBox]  # with its class

_YOLO_ROWS = RowLayout(has_key_points=False, has_track_ids=False, starts_with_id=False)
_BBGT_IGNORE = slice(10, 11)  # after the class, the box, the occlusion and the visible part's box


class TrueBoxes:
    """A damaged COCO file is an InputError at once. A frame's own file is only skipped."""

    def __init__(self, scored: Sequence[ScoredPair], skipped: SkippedFiles) -> None:
        paths = {path for item in scored for path in item.boxes if path and path.suffix == ".json"}
        self._coco, self._skipped = {path: _coco(path) for path in paths}, skipped

    def read(self, item: ScoredPair, view: View, shape: Shape) -> list[TrueBox] | None:
        """None if that view of the pair, which has this `shape`, cannot be scored by boxes."""
        if (path := item.boxes[view]) is None:
            return None
        if path in self._coco:
            image = file_of(item.pair.paths[view])
            if (found := self._coco[path].get(image.stem)) is None:
                self._skipped.add(f"{path} does not list {image.name}")
            return found
        try:
            with errors_naming(path, "data.root"):
                named = list(_voc(path) if path.suffix == ".xml" else _rows(path, item, shape))
        except (InputError, OSError) as error:
            self._skipped.add(error)
            return None
        return [
            TrueBox(box, is_ignored or name in item.ignored)
            for name, (box, is_ignored) in named
            if name in PERSON_WORDS or name in item.ignored
        ]


def filled(boxes: Iterable[TrueBox], shape: Shape) -> np.ndarray:
    """A mask of the boxes that count, for pictures."""
    mask = np.zeros(shape, bool)
    for x, y, width, height in (one.box for one in boxes if not one.is_ignored):
        left, top, right, bottom = (max(round(edge), 0) for edge in (x, y, x + width, y + height))
        mask[top:bottom, left:right] = True
    return mask


def _coco(path: Path) -> dict[str, list[TrueBox]]:
    def people(names: dict[int | str, str]) -> set[int | str]:
        return {key for key, name in names.items() if name.lower() in PERSON_WORDS}

    with errors_naming(path, "data.root"):
        return {
            PureWindowsPath(image["file_name"]).stem: [
                _checked(one["bbox"], bool(one.get("iscrowd"))) for one in own
            ]
            for image, own in people_by_image(json.loads(path.read_bytes()), people)
        }


def _voc(path: Path) -> Iterator[_Named]:
    for thing in ElementTree.parse(path).getroot().iter("object"):
        sides = {side.tag: side.text or "" for side in thing.findall("bndbox/*")}
        if "w" in sides:  # as KAIST has it
            box = [float(sides[key]) for key in "xywh"]
        else:
            box = _from_corners(*(float(sides[key]) for key in ("xmin", "ymin", "xmax", "ymax")))
        is_difficult = thing.findtext("difficult", "").strip() == "1"
        yield thing.findtext("name", "").strip().lower(), _checked(box, is_difficult)


def _rows(path: Path, item: ScoredPair, shape: Shape) -> Iterator[_Named]:
    """YOLO's rows start with a class's number, and bbGt's with its name."""
    for row in map(str.split, read_text(path).splitlines()):
        if not row or row[0].startswith("%"):
            continue
        if not row[0].isdecimal():
            yield row[0].lower(), _checked(row[1:5], row[_BBGT_IGNORE] == ["1"])
        elif int(row[0]) in named_values(item.person):
            corners = _YOLO_ROWS.shape(np.array(row[1:5], float)) * np.tile(shape[::-1], 2)
            yield "person", _checked(_from_corners(*corners))


def _from_corners(left: float, top: float, right: float, bottom: float) -> list[float]:
    return [left, top, right - left, bottom - top]


def _checked(box: Iterable[float | str], is_ignored: bool = False) -> TrueBox:
    x, y, width, height = map(float, box)
    if not math.isfinite(x + y + width + height) or min(width, height) < 0:
        raise ValueError(f"no box is {width:g} by {height:g} pixels at {x:g}, {y:g}")
    return TrueBox((x, y, width, height), is_ignored)
