"""Gathering, for each pair of a sequence, what the teacher makes of the pairs around it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cosegnet.core.errors import UnreadableFileError
from cosegnet.core.views import View, Views
from cosegnet.data.io.images import Frame
from cosegnet.data.io.reader import PairReader
from cosegnet.data.pairs import Pair, spread
from cosegnet.data.sequences import sequences
from cosegnet.inference.teachers.cache import in_memory
from cosegnet.inference.teachers.detection.teacher import DetectionTeacher
from cosegnet.inference.teachers.detection.timeline import REACH, Around, Notes
from cosegnet.method.matching.orientation import upright
from cosegnet.method.matching.rig_choice import Link

# A background is made of this many frames from a stretch of this many, over which light holds.
_SAMPLES, _STRETCH = 15, 300


class Neighbours:
    """Only the `pairs` that the teacher is asked about count, so time costs no more looks."""

    def __init__(
        self,
        teacher_for: Callable[[Pair], DetectionTeacher],
        pairs: Sequence[Pair],
        reader: PairReader,
        link: Callable[[Pair, Views[Frame]], Link],
    ) -> None:
        self._teacher_for, self._pairs, self._reader, self._link = teacher_for, pairs, reader, link
        self._notes = in_memory(self._take_notes)
        self._places = in_memory(self._find_places)
        self._backgrounds = in_memory(self._read_backgrounds, 2)

    def teacher(self, pair: Pair) -> DetectionTeacher:
        """The pair's teacher, who looks at its neighbours when first asked for seeds."""
        return replace(self._teacher_for(pair), around=lambda: self._around(pair))

    def _find_places(self) -> dict[Pair, tuple[list[Pair], int]]:
        runs = sequences(self._pairs, self._reader)
        return {pair: (run, index) for run in runs for index, pair in enumerate(run)}

    def _around(self, pair: Pair) -> Around:
        if pair not in self._places():
            return Around()
        run, index = self._places()[pair]
        # The farthest first, since the threads of earlier pairs are at work on the nearer ones.
        after = [self._notes(one) for one in run[index + 1 : index + 1 + REACH][::-1]]
        before = [self._notes(one) for one in run[max(index - REACH, 0) : index]]
        return replace(self._alone(pair), before=before[::-1], after=after[::-1])

    def _alone(self, pair: Pair) -> Around:
        run, index = self._places()[pair]
        start = max(min(index // _STRETCH * _STRETCH, len(run) - _STRETCH), 0)
        return Around(
            backgrounds=self._backgrounds(*spread(run[start : start + _STRETCH], _SAMPLES))
        )

    def _take_notes(self, pair: Pair) -> Notes:
        try:
            frames = self._reader.load(pair)
        except UnreadableFileError:  # it is named when its turn comes
            return {}
        images, link = frames.map(lambda frame: frame.image), self._link(pair, frames)
        return self._teacher_for(pair).notes(images, link, self._alone(pair))

    def _read_backgrounds(self, *pairs: Pair) -> dict[View, list[np.ndarray]]:
        turn = self._reader.profile_of(pairs[0].recording).orientation
        samples = self._reader.sample(pairs, _SAMPLES)
        return {
            "color": [one.color for one in samples],
            "thermal": [upright(one.thermal, turn) for one in samples],
        }
