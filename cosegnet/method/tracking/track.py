"""What is remembered of one person. Time counts in frames."""

from dataclasses import dataclass, field

import numpy as np

from cosegnet.core.people import Sighting
from cosegnet.core.views import View

_LONGEST_COAST = 25
_SPEED_GAIN, _SIZE_GAIN, _LOOKS_GAIN = 0.25, 0.3, 0.08
_PART, _LONGEST_PARTIAL = 0.55, 15
_EDGE = 0.02  # of the image

# Plain numbers, since NumPy takes far longer over so few.
type Point = tuple[float, float]
type Edges = tuple[float, float, float, float]  # left, top, right and bottom


@dataclass
class Trace:
    """A person in one view."""

    seen: Sighting  # as they were last seen by themselves
    time: float  # of the last sighting
    centre: Point
    size: Point
    looks: np.ndarray
    velocity: Point = 0.0, 0.0
    count: int = 1
    partial: int = 0  # the sightings in a row that were much smaller than `seen`

    @classmethod
    def of(cls, seen: Sighting, looks: np.ndarray, time: float) -> Trace:
        x, y, width, height = seen.box
        return cls(seen, time, (x + width / 2, y + height / 2), (width, height), looks)

    @property
    def length(self) -> float:
        return max(self.size)

    def expected_centre(self, time: float) -> Point:
        """One who has left the image is expected back at its edge."""
        gap, (height, width) = min(time - self.time, _LONGEST_COAST), self.seen.shape
        x, y = self.centre[0] + self.velocity[0] * gap, self.centre[1] + self.velocity[1] * gap
        return min(max(x, 0.0), width), min(max(y, 0.0), height)

    def expected(self, time: float) -> Edges:
        """Their box at `time`."""
        (x, y), (width, height) = self.expected_centre(time), self.size
        return x - width / 2, y - height / 2, x + width / 2, y + height / 2

    def update(self, seen: Sighting, looks: np.ndarray, time: float, is_crowded: bool) -> None:
        """Beside somebody else, only a part of a person may show, so less is learned."""
        self.partial = self.partial + 1 if self.is_partly(seen) else 0
        is_crowded = is_crowded or self.partial > 0
        x, y, width, height = seen.box
        (left, top, right, bottom), gap = self.expected(time), max(time - self.time, 1)
        across = _step(x - left, x + width - right, is_crowded)
        down = _step(y - top, y + height - bottom, is_crowded)
        self.centre = (left + right) / 2 + across, (top + bottom) / 2 + down
        gain = min(max(_SPEED_GAIN, 1 / self.count) * gap, 1)
        self.velocity = self.velocity[0] + gain * across / gap, self.velocity[1] + gain * down / gap
        if not is_crowded:
            gain, (wide, high) = max(_SIZE_GAIN, 2 / (self.count + 2)), self.size
            self.size = wide + gain * (width - wide), high + gain * (height - high)
            gain = max(_LOOKS_GAIN, 2 / (self.count + 2))
            self.seen, self.looks = seen, self.looks + gain * (looks - self.looks)
        self.time, self.count = time, self.count + 1

    def is_partly(self, seen: Sighting) -> bool:
        """Whether `seen` is only a part of them. If that lasts, it is how they now look."""
        return seen.area < _PART * self.seen.area and self.partial < _LONGEST_PARTIAL

    @property
    def is_at_edge(self) -> bool:
        (left, top, right, bottom), (height, width) = self.expected(self.time), self.seen.shape
        return left / width < _EDGE or right / width > 1 - _EDGE or (top < 0 and bottom > height)


@dataclass(eq=False)
class Track:
    born: float
    entry: dict[View, Point] = field(default_factory=dict)  # the first centre in each view
    traces: dict[View, Trace] = field(default_factory=dict)
    count: int = 0  # frames with a sighting
    last_found: float = 0.0  # when the network last told them from the others
    evidence: float = 0.0  # the sum of their scores
    best_score: float = 0.0
    id: int | None = None  # given when they are first shown
    same_as: Track | None = None  # an older track that turned out to be this person

    @property
    def person(self) -> Track:
        return self.same_as.person if self.same_as else self

    @property
    def last_seen(self) -> float:
        return max(trace.time for trace in self.traces.values())

    def absorb(self, younger: Track) -> None:
        for view, trace in younger.traces.items():
            if view not in self.traces or trace.time > self.traces[view].time:
                self.traces[view] = trace
        self.entry = younger.entry | self.entry
        self.count, self.evidence = self.count + younger.count, self.evidence + younger.evidence
        self.last_found = max(self.last_found, younger.last_found)
        self.best_score = max(self.best_score, younger.best_score)
        self.id, younger.same_as = self.id or younger.id, self


def _step(first: float, second: float, is_crowded: bool) -> float:
    """From how far two opposite sides of a box have moved."""
    # Something in front cuts off one side of a box, while a step moves both.
    return sorted((first, second, 0.0))[1] if is_crowded else (first + second) / 2
