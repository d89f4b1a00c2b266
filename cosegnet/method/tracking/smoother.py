"""From the tracker's sightings to each frame's people, with the help of the frames around it."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from cosegnet.core.people import IdMaps, People, Sighting
from cosegnet.core.views import View
from cosegnet.method.people.boxes import centres, corners
from cosegnet.method.people.id_maps import large_parts, least_area
from cosegnet.method.tracking.association import SURE, continuity
from cosegnet.method.tracking.filling import Template, filled
from cosegnet.method.tracking.steadying import steadied
from cosegnet.method.tracking.track import Track
from cosegnet.method.tracking.tracker import Seen, Tracker

LOOKAHEAD = 20  # frames
_BLINK, _LIVE_COAST = 3, 2  # frames
_LEAST_SIGHTINGS, _LEAST_SIGHTINGS_FAST = 3, 8
_LEAST_SCORE = 0.4  # lower scores take more sightings
_LEAST_IN_SIGHT = 0.4  # of a filled outline, which others must leave free
_LEAST_CONTINUED = 0.5
# Frames a second, above which nobody is in sight for one frame only. A video of 10 must not waver.
_FAST = 10.5


@dataclass(frozen=True)
class Observation:
    """One frame of a sequence, at the working size."""

    images: Mapping[View, np.ndarray]
    guesses: Mapping[View, np.ndarray]  # the network's probability, before any threshold
    people: People
    seconds: float | None = None


@dataclass(frozen=True)
class _Entry:
    track: Track
    view: View
    template: Template
    score: float
    is_whole: bool

    @classmethod
    def of(cls, seen: Seen, image: np.ndarray) -> _Entry:
        is_whole = not seen.track.person.traces[seen.view].partial
        return cls(seen.track, seen.view, Template.of(seen.sighting, image), seen.score, is_whole)


@dataclass
class _Step[T]:
    time: float
    entries: list[_Entry]
    waiting: tuple[Observation, T] | None = None  # until it is given out

    def by_person(self, view: View) -> dict[Track, _Entry]:
        return {e.track.person: e for e in self.entries if e.view == view and e.is_whole}


@dataclass
class Smoother[T]:
    """Gives out each frame about `lookahead` frames late, together with the caller's `T` for it.

    Finds that no track supports are dropped, and short gaps in a track are filled.
    """

    lookahead: int = LOOKAHEAD
    new_ids: Iterator[int] = field(default_factory=lambda: count(1))
    _tracker: Tracker = field(default_factory=Tracker)
    _past: deque[_Step[T]] = field(default_factory=lambda: deque(maxlen=LOOKAHEAD))
    _ahead: deque[_Step[T]] = field(default_factory=deque)
    _continuity: np.ndarray = field(default_factory=lambda: np.zeros(2, int))
    _held: tuple[T, People] | None = None
    _given: People | None = None
    _time: float = 0.0
    _seconds: float | None = None
    _period: float | None = None

    def push(self, frame: Observation, item: T) -> Iterator[tuple[T, People]]:
        self._advance(frame.seconds)
        entries = [
            _Entry.of(seen, frame.images[seen.view])
            for seen in self._tracker.update(frame.images, frame.people, self._time)
        ]
        if self._ahead and (last := self._ahead[-1].waiting):
            self._continuity += continuity(last[0].people, frame.people)
        self._ahead.append(_Step(self._time, entries, (frame, item)))
        return iter(self._steadied(*self._next()) if len(self._ahead) > self.lookahead else [])

    def flush(self) -> Iterator[tuple[T, People]]:
        while self._ahead:
            yield from self._steadied(*self._next())
        if self._held:
            yield self._held
        self._held = self._given = None

    def _steadied(self, item: T, people: People) -> list[tuple[T, People]]:
        """In a video, each frame waits for one more."""
        if not self.lookahead:
            return [(item, people)]
        held, self._held = self._held, (item, people)
        if not held:
            return []
        self._given = (
            steadied(self._given, held[1], people) if self._given and self._is_fast else held[1]
        )
        return [(held[0], self._given)]

    @property
    def _is_fast(self) -> bool:
        return bool(self.lookahead and self._period and self._period < 1 / _FAST)

    def _advance(self, seconds: float | None) -> None:
        """A frame that comes late, as after dropped ones, counts as several."""
        frames = 1.0
        if seconds is not None and self._seconds is not None and seconds > self._seconds:
            gap = seconds - self._seconds
            period = self._period or gap
            frames = max(gap / period, 1)
            self._period = period + 0.2 * (min(gap, 2 * period) - period)
        self._time, self._seconds = self._time + frames, seconds

    def _next(self) -> tuple[T, People]:
        step = self._ahead.popleft()
        assert step.waiting
        (frame, item), step.waiting = step.waiting, None
        continued, total = self._continuity
        if continued < _LEAST_CONTINUED * total - 1:  # stills, though of one scene
            self._past.append(step)
            return item, frame.people
        shown, gone = {}, set[Track]()
        # By night a colour template is mere ground, which always matches. So thermal decides.
        for view in sorted(frame.people.ids, reverse=True):
            shown[view], gone = self._in_view(step, frame, view, gone)
        self._past.append(step)
        scores: dict[Track, float] = {}
        for track, _, score in (one for found in shown.values() for one in found):
            scores[track] = max(scores.get(track, 0), score)
        order = sorted(scores, key=lambda track: -scores[track])
        numbers = {track: number for number, track in enumerate(order, 1)}
        seen = {view: {numbers[t]: one for t, one, _ in found} for view, found in shown.items()}
        ids = IdMaps({view: seen[view] for view in frame.people.ids}, frame.people.shapes)
        for track in order:
            if track.id is None:
                track.id = next(self.new_ids)
        tracks = np.array([track.id for track in order], np.int64)
        return item, People(ids, np.array([scores[track] for track in order]), tracks)

    def _in_view(
        self, step: _Step[T], frame: Observation, view: View, gone: set[Track]
    ) -> tuple[list[tuple[Track, Sighting, float]], set[Track]]:
        """The people to show, and those who were here of late and are not now."""
        before, after = (_nearest(steps, view) for steps in (reversed(self._past), self._ahead))
        taken = np.zeros(frame.people.shapes[view], bool)
        found: dict[Track, tuple[Sighting, float]] = {}
        for entry in step.entries:
            if entry.view == view and self._is_real(entry.track.person):
                part, score = found.get(entry.track.person, (entry.template.seen, entry.score))
                found[entry.track.person] = part.joined(entry.template.seen), score
                taken[entry.template.seen.window] |= entry.template.seen.in_box
        whole = step.by_person(view)
        for track, last in before.items():
            if track in whole or not self._is_real(track) or track.count < _LEAST_SIGHTINGS:
                continue
            if track in gone and track not in found:
                continue
            seen = self._fill(track, step.time, last, after.get(track), frame)
            if not (seen and (free := seen.part(~taken[seen.window]))):
                continue
            if track in found or free.area >= _LEAST_IN_SIGHT * seen.area:
                part, score = found.get(track, (free, last[1].score))
                found[track] = part.joined(free), score
                taken[free.window] |= free.in_box
        kept = large_parts({t: seen for t, (seen, _) in found.items()}, least_area(taken.shape))
        return [(t, seen, found[t][1]) for t, seen in kept.items()], before.keys() - found.keys()

    def _is_real(self, track: Track) -> bool:
        least = _LEAST_SIGHTINGS_FAST if self._is_fast else _LEAST_SIGHTINGS
        if self.lookahead:  # a clip may be shorter than that
            least = min(least, max(int(self._time) // 2, 1))
        is_supported = track.count >= least and track.evidence >= _LEAST_SCORE * least
        return is_supported or (track.best_score >= SURE and not self._is_fast)

    def _fill(
        self,
        track: Track,
        time: float,
        last: tuple[float, _Entry],
        coming: tuple[float, _Entry] | None,
        frame: Observation,
    ) -> Sighting | None:
        (start, first), view = last, last[1].view
        image, guess = frame.images[view], frame.guesses[view]
        if first.template.seen.shape != image.shape[:2]:
            return None
        if coming and coming[1].template.seen.shape == image.shape[:2]:
            share = (time - start) / (coming[0] - start)
            a, b = (centres(corners(one.template.seen.box)) for one in (first, coming[1]))
            nearer = first if share <= 0.5 else coming[1]
            small, large = sorted(one.template.seen.area for one in (first, coming[1]))
            is_blink = coming[0] - start <= _BLINK and 3 * small > large
            return filled(nearer.template, a + share * (b - a), image, guess, is_blink)
        trace = track.traces.get(view)  # that view may have shown only a limb of theirs
        if self.lookahead or time - start > _LIVE_COAST or not trace or trace.is_at_edge:
            return None
        return filled(first.template, np.array(trace.expected_centre(time)), image, guess, False)


def _nearest[T](steps: Iterable[_Step[T]], view: View) -> dict[Track, tuple[float, _Entry]]:
    """Each person's first sighting in `steps`."""
    nearest: dict[Track, tuple[float, _Entry]] = {}
    for step in steps:
        for track, entry in step.by_person(view).items():
            nearest.setdefault(track, (step.time, entry))
    return nearest
