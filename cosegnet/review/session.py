"""The state of a review. Each change is on the disk before anybody is told of it."""

import json
import threading
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from cosegnet.core.caching import digest
from cosegnet.core.errors import InputError
from cosegnet.core.views import opposite
from cosegnet.inference.teachers.user.reviewed import FOLDER_NAME, Correction, CorrectionStore
from cosegnet.review import editing
from cosegnet.review.edits import Accept, Edit, Follow, Merge, Mirror, Outline, Paint, Remove, Split
from cosegnet.review.footage import Footage
from cosegnet.review.outliner import Outliner
from cosegnet.review.scene import Scene

type State = Literal["new", "edited", "checked"]

_KEPT_SCENES, _UNDO_STEPS = 8, 50


class ConflictError(Exception):
    """The frame is no longer as the page that asked had it."""


@dataclass(frozen=True)
class Outcome:
    is_changed: bool
    person: int | None = None  # whom the edit was about


class Session:
    def __init__(self, footage: Footage) -> None:
        self.footage, self.store = footage, CorrectionStore(footage.folder / FOLDER_NAME)
        self.scene = lru_cache(_KEPT_SCENES)(self._load_scene)
        self.states: list[State] = ["new"] * len(footage.entries)
        # Two locks, so that reading a frame does not wait for SAM.
        self._editing, self._files = threading.Lock(), threading.Lock()
        # None stands for a frame with no correction.
        self._history = defaultdict[int, deque[Correction | None]](
            lambda: deque(maxlen=_UNDO_STEPS)
        )
        self._highest = Counter[str]()  # the highest id so far in each tracked recording
        stored = set(self.store.names())
        for index, entry in enumerate(footage.entries):
            self._count(index, entry.highest_id)
            if entry.pair.name in stored:
                self._note(index, self._fitting(index))

    def adopt_labels(self) -> None:
        """Labels that the job was given become corrections, so that retraining has them all."""
        for index, entry in enumerate(self.footage.entries):
            if entry.is_labelled and self.states[index] == "new":
                self._save(index, self.footage.found(index))

    def frame(self, index: int) -> Correction:
        return self._stored(index) or self.footage.found(index)

    def can_undo(self, index: int) -> bool:
        return bool(self._history.get(index))

    def apply(self, index: int, edit: Edit, outliner: Outliner) -> Outcome:
        """An edit acts on the frame as it now is, so that two tabs add to each other's work."""
        with self._editing:
            stored = self._stored(index)
            frame = stored or self.footage.found(index)
            if isinstance(edit, Accept) and edit.revision != revision(frame):
                raise ConflictError("This frame was changed in another tab. Look again.")
            if getattr(edit, "view", None) not in (None, *frame.shapes):
                raise InputError("this footage has no such camera")
            if edit.kind == "undo":
                if can_undo := self.can_undo(index):
                    self._save(index, self._history[index][-1])
                    self._history[index].pop()
                return Outcome(can_undo)
            changed, person = self._changed(index, frame, edit, outliner)
            if revision(changed) == revision(frame):
                return Outcome(False, person)
            self._save(index, editing.accepted(changed) if frame.is_accepted else changed)
            if not isinstance(edit, Mirror):
                self._history[index].append(stored)
            return Outcome(True, person)

    def _changed(
        self, index: int, frame: Correction, edit: Edit, outliner: Outliner
    ) -> tuple[Correction, int | None]:
        is_carried = isinstance(edit, Follow) or getattr(edit, "is_carried", False)
        if is_carried and frame.is_accepted:  # what the user has checked stays
            return frame, None
        match edit:
            case Outline(view=view):
                id = edit.id or self._new_id(index, frame)
                current = person[view] if (person := editing.person_in(frame, id)) else None
                box = edit.box and _ordered(edit.box)
                if not (edit.clicks or box):
                    return frame, edit.id
                seen = outliner.outline(self.scene(index), view, edit.clicks, box, current)
                if not seen:
                    return frame, edit.id
                return editing.vouched_for(editing.placed(frame, id, view, seen), id, view), id
            case Paint(view=view):
                if not (paint := editing.stroke_mask(edit.stroke, edit.radius, frame.shapes[view])):
                    return frame, edit.id
                if edit.kind == "erase":
                    return editing.erased(frame, edit.id, view, paint), edit.id
                id = edit.id or self._new_id(index, frame)
                return editing.brushed(frame, id, view, paint), id
            case Mirror():
                return self._mirrored(index, frame, edit, outliner), edit.id
            case Remove(view=str() as view) if is_carried:
                return editing.placed(frame, edit.id, view, None), None
            case Remove():
                return editing.removed(frame, edit.id, edit.view), None
            case Merge():
                frame = editing.merged(frame, edit.id, edit.into)
                return frame if is_carried else editing.vouched_for(frame, edit.into), edit.into
            case Split(view=view):
                scene, id = self.scene(index), self._new_id(index, frame)
                flow = scene.flows.opposite(view) if scene.flows else None
                working = scene.frames[view].image.shape[:2]
                return editing.split(frame, edit.id, id, view, edit.line, flow, working), id
            case Follow():
                return self._followed(index, frame, edit, outliner), edit.id
            case _:
                return editing.accepted(frame), None

    def _mirrored(
        self, index: int, frame: Correction, edit: Mirror, outliner: Outliner
    ) -> Correction:
        person, other = editing.person_in(frame, edit.id), opposite(edit.view)
        is_free = other in frame.shapes and (edit.id, other) not in frame.drawn
        if not (is_free and person and (seen := person[edit.view])):
            return frame
        fitted = outliner.mirror(self.scene(index), edit.view, seen, person[other])
        return editing.placed(frame, edit.id, other, fitted) if fitted else frame

    def _followed(
        self, index: int, frame: Correction, edit: Follow, outliner: Outliner
    ) -> Correction:
        entries = self.footage.entries
        if abs(edit.source - index) != 1 or not 0 <= edit.source < len(entries):
            raise InputError("a person is carried only to the next frame or the one before")
        person = editing.person_in(self.frame(edit.source), edit.id)
        if not person or entries[edit.source].pair.recording != entries[index].pair.recording:
            return frame
        for view in frame.shapes:
            if (before := person[view]) and (edit.id, view) not in frame.drawn:
                seen = outliner.follow(self.scene(edit.source), self.scene(index), view, before)
                frame = editing.placed(frame, edit.id, view, seen) if seen else frame
        return frame

    def _new_id(self, index: int, frame: Correction) -> int:
        entry = self.footage.entries[index]
        taken = (entry.highest_id, self._highest[entry.pair.recording] * entry.is_tracked)
        return 1 + max(*taken, *(person.id for person in frame.people))

    def _fitting(self, index: int) -> Correction:
        """The job may have been run again since, on other footage with the same names."""
        correction = self.store.read(name := self.footage.entries[index].pair.name)
        if correction.shapes != self.footage.found(index).shapes:
            raise InputError(
                f"{self.store.path(name)} was made for other cameras or another image size; "
                f"move {self.store.folder} elsewhere to review this footage"
            )
        return correction

    def _stored(self, index: int) -> Correction | None:
        name = self.footage.entries[index].pair.name
        with self._files:
            return None if self.states[index] == "new" else self.store.read(name)

    def _save(self, index: int, correction: Correction | None) -> None:
        pair = self.footage.entries[index].pair
        with self._files:
            if correction:
                self.store.write(pair, correction)
                self._note(index, correction)
            else:
                self.store.remove(pair.name)
                self.states[index] = "new"

    def _note(self, index: int, correction: Correction) -> None:
        self.states[index] = "checked" if correction.is_accepted else "edited"
        self._count(index, max((person.id for person in correction.people), default=0))

    def _count(self, index: int, id: int) -> None:
        recording = self.footage.entries[index].pair.recording
        self._highest[recording] = max(self._highest[recording], id)

    def _load_scene(self, index: int) -> Scene:
        return Scene.load(self.footage.entries[index].pair, self.footage.reader)


def revision(frame: Correction) -> str:
    return digest([json.dumps(frame.record())])[:16]


def _ordered(box: tuple[float, float, float, float]) -> tuple[float, float, float, float]:
    (left, right), (top, bottom) = sorted(box[::2]), sorted(box[1::2])
    return left, top, right, bottom
