"""Using the user's labels: as the seed on their frames, and as a limit on every later round."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from cosegnet.core.errors import InputError, UnreadableFileError
from cosegnet.core.people import People
from cosegnet.core.settings import SeedSettings
from cosegnet.core.views import View, Views, each_view
from cosegnet.data.io.reader import PairReader
from cosegnet.data.io.video import Source
from cosegnet.data.pairs import Pair, recording_of
from cosegnet.inference.segmentation import LoneSegmentation, Segmentation
from cosegnet.inference.teachers.teacher import Seed, Teacher, TeacherForPair
from cosegnet.inference.teachers.user.corrections import checked_in, corrected, drawn_ids
from cosegnet.inference.teachers.user.finding import find_labels
from cosegnet.inference.teachers.user.label import Label
from cosegnet.method.matching.rig_choice import Link
from cosegnet.method.people.id_maps import resize_ids

# From an image and (N, 4) boxes, as shares of it, to how surely each pixel is of a boxed person.
Outliner = Callable[[np.ndarray, np.ndarray], np.ndarray]

# Fusion lets a sure view overrule the other, so a rough label must not be too sure.
_ROUGH, _SURE = (0.03, 0.99), (0.001, 0.999)


@dataclass(frozen=True)
class UserLabels:
    by_pair: dict[Pair, Views[Label | None]] = field(default_factory=dict)
    fixed: bool = True

    def __contains__(self, pair: object) -> bool:
        return pair in self.by_pair

    def over(self, teacher_for: TeacherForPair, outline: Outliner) -> TeacherForPair:
        """A teacher that answers from the labels, and calls `teacher_for` only without one."""

        def model_for(pair: Pair) -> Teacher:
            if pair not in self:
                return teacher_for(pair)
            return _LabelTeacher(self.by_pair[pair], lambda: teacher_for(pair), outline, self.fixed)

        return model_for

    @classmethod
    def find(cls, settings: SeedSettings, pairs: Sequence[Pair], reader: PairReader) -> UserLabels:
        """Every label is opened here, so that a bad one shows before the work starts."""
        if settings.path is None:
            return cls()
        views = reader.profile.views
        view = settings.view if len(views) > 1 else views[0]
        by_pair = find_labels(Path(settings.path), view, pairs, settings.person)
        for pair, frames in reader.readable(by_pair):
            for label, frame in zip(by_pair[pair], frames, strict=True):
                if label:
                    label.mask(frame.full_shape)
        return cls(by_pair, settings.fixed)

    def repeated_in(self, pairs: Sequence[Pair]) -> UserLabels:
        """A slow thermal camera's frame is in several pairs, and its label holds in each."""
        thermal = {p.paths.thermal: own.thermal for p, own in self.by_pair.items() if own.thermal}
        by_pair = dict(self.by_pair)
        for pair in (pair for pair in pairs if pair.paths.thermal in thermal):
            own = by_pair.get(pair, Views(None, None))
            by_pair[pair] = Views(own.color, own.thermal or thermal[pair.paths.thermal])
        return UserLabels(by_pair, self.fixed)

    def imposed(self, pair: Pair, segmentation: Segmentation) -> Segmentation:
        """With the user's fixed labels having the last word in both views."""
        if pair not in self or not self.fixed:
            return segmentation
        return corrected(segmentation, self.by_pair[pair])


@dataclass(frozen=True)
class LoneLabels:
    """The user's labels for one camera alone, by their frames' names."""

    by_name: dict[str, Label] = field(default_factory=dict)

    @classmethod
    def find(
        cls, settings: SeedSettings, view: View, sources: Mapping[str, Source], reader: PairReader
    ) -> LoneLabels:
        if settings.path is None:
            return cls()
        pairs = [Pair(name, Views(source, source)) for name, source in sources.items()]
        found = find_labels(Path(settings.path), settings.view, pairs, settings.person, view)
        by_name = {pair.name: label for pair, labels in found.items() if (label := labels[view])}
        if not by_name:
            raise InputError(f"seed.path: the labels in {settings.path} are not for {view}")
        for name, label in by_name.items():
            try:
                frame = reader.load_one(sources[name], view, recording_of(name))
            except UnreadableFileError:
                continue  # it is named when its turn comes
            label.mask(frame.full_shape)
        return cls(by_name)

    def imposed(self, name: str, found: LoneSegmentation) -> LoneSegmentation:
        """The user's people where the frame has a label, and else those that were found."""
        if (label := self.by_name.get(name)) is None:
            return found
        ids = drawn_ids(label, found.frame, found.full_people.mask(found.view))
        count = ids.max()
        given, working = (
            People({found.view: one}, np.ones(count), checked=checked_in(label, found.view, count))
            for one in (ids, resize_ids(ids, found.probability.shape))
        )
        return replace(found, people=working, given=given)


@dataclass(frozen=True)
class _LabelTeacher:
    labels: Views[Label | None]
    fallback: Callable[[], Teacher]
    outline: Outliner
    fixed: bool

    def seeds(
        self, images: Views[np.ndarray], link: Link, finds: People | None = None
    ) -> Views[Seed]:
        theirs = None if all(self.labels) else self.fallback().seeds(images, link, finds)

        def seed(view: View) -> Seed:
            if (label := self.labels[view]) is None:
                assert theirs
                return Seed(theirs[view].probability)  # its ids would lack those it missed
            shape = images[view].shape[:2]
            drawn, boxed = label.ids(shape), label.box_ids(shape)
            ids = np.where((drawn > 0) | (boxed == 0), drawn, boxed + drawn.max())
            people = People({view: ids}, np.ones(ids.max())) if self.fixed or not theirs else None
            return Seed(self.person_probability(images[view], view), people)

        return each_view(seed)

    def person_probability(self, image: np.ndarray, view: View) -> np.ndarray:
        if (label := self.labels[view]) is None:
            return self.fallback().person_probability(image, view)
        shape = image.shape[:2]
        cover = label.mask(shape).astype(np.float32)
        if label.boxes:
            boxed = self.outline(image, np.array(label.boxes)) * label.in_boxes(shape)
            cover = np.maximum(cover, boxed)
        low, high = _SURE if self.fixed else _ROUGH
        return low + (high - low) * cover
