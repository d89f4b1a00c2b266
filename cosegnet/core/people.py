"""The records for people, which labels, results, exports and corrections share."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from cosegnet.core.arrays import Shape, Window
from cosegnet.core.views import View


@dataclass(frozen=True)
class Sighting:
    """One person in one camera's image."""

    box: tuple[int, int, int, int]  # x, y, width, height
    in_box: np.ndarray = field(repr=False)  # bool (height, width): the mask, cut to the box
    shape: Shape  # of the image

    @classmethod
    def of(cls, mask: np.ndarray) -> Sighting | None:
        """Of all that a whole image's bool mask has, if it has anything."""
        x, y, width, height = box = cv2.boundingRect(mask.view(np.uint8))
        return cls(box, mask[y : y + height, x : x + width], mask.shape) if width else None

    @property
    def window(self) -> Window:
        x, y, width, height = self.box
        return slice(y, y + height), slice(x, x + width)

    @property
    def mask(self) -> np.ndarray:
        """Bool, of the image's size. It is made on request, since a crowd would fill the memory."""
        mask = np.zeros(self.shape, bool)
        mask[self.window] = self.in_box
        return mask

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.in_box))

    def part(self, is_kept: np.ndarray) -> Sighting | None:
        """What is left within a bool array of the box's size."""
        left = Sighting.of(self.in_box & is_kept)
        return left and left.moved(*self.box[:2], self.shape)

    def split(self, ids: np.ndarray) -> dict[int, Sighting]:
        """By id, the parts that an id map of the box's size names. It is 0 outside the mask."""
        return {id: one.moved(*self.box[:2], self.shape) for id, one in sightings(ids).items()}

    def moved(self, right: int, down: int, shape: Shape) -> Sighting:
        """From a window's pixels to those of the image of `shape` that it was cut from."""
        x, y, width, height = self.box
        return Sighting((x + right, y + down, width, height), self.in_box, shape)

    def joined(self, *others: Sighting) -> Sighting:
        if all(other is self for other in others):
            return self
        parts = self, *others
        top, left = (min(one.window[axis].start for one in parts) for axis in (0, 1))
        bottom, right = (max(one.window[axis].stop for one in parts) for axis in (0, 1))
        mask = np.zeros((bottom - top, right - left), bool)
        for one in parts:
            mask[one.moved(-left, -top, mask.shape).window] |= one.in_box
        return Sighting((left, top, right - left, bottom - top), mask, self.shape)


class IdMaps(Mapping[View, np.ndarray]):
    """Id maps that are drawn from sightings when they are first read, which few callers need.

    The sightings of a view do not overlap, and their boxes are tight.
    """

    def __init__(
        self, seen: Mapping[View, Mapping[int, Sighting]], shapes: Mapping[View, Shape]
    ) -> None:
        self.seen = {view: dict(sorted(found.items())) for view, found in seen.items()}
        self.shapes = shapes
        self._drawn: dict[View, np.ndarray] = {}

    def __getitem__(self, view: View) -> np.ndarray:
        if view not in self._drawn:
            self._drawn[view] = id_map(self.seen[view], self.shapes[view])
        return self._drawn[view]

    def __contains__(self, view: object) -> bool:
        return view in self.seen

    def __iter__(self) -> Iterator[View]:
        return iter(self.seen)

    def __len__(self) -> int:
        return len(self.seen)


@dataclass(frozen=True)
class Person:
    """`color` or `thermal` is None where that camera does not see them."""

    id: int
    score: float  # from 0 to 1
    color: Sighting | None = None
    thermal: Sighting | None = None
    checked: bool = False  # by the user; the others are model-labelled

    def __getitem__(self, view: View) -> Sighting | None:
        return self.color if view == "color" else self.thermal


@dataclass(frozen=True)
class People:
    """Everybody in one pair, or in one camera's frame, as id maps.

    >>> (person,) = People({"thermal": np.array([[0, 2, 2]])}, np.array([0.1, 0.75])).listed()
    >>> person.id, person.score, person.thermal.box, person.color
    (2, 0.75, (1, 0, 2, 1), None)
    """

    ids: Mapping[View, np.ndarray]  # (H, W) int32, with 0 for nobody
    scores: np.ndarray  # of id 1 and so on
    # In a sequence, the id that each has all through it, and that users see. Those grow for ever.
    tracks: np.ndarray | None = None
    checked: np.ndarray | None = None  # bool, of id 1 and so on, where the user has had a say

    @classmethod
    def of(cls, people: Sequence[Person], shapes: Mapping[View, Shape]) -> People:
        """The reverse of `listed`. Their own ids become the `tracks`."""
        seen = {
            view: {id: one for id, person in enumerate(people, 1) if (one := person[view])}
            for view in shapes
        }
        columns = ([getattr(one, name) for one in people] for name in ("score", "id", "checked"))
        return cls(
            IdMaps(seen, shapes), *map(np.array, columns, (float, np.int64, bool), strict=True)
        )

    def shown_id(self, id: int) -> int:
        return id if self.tracks is None else int(self.tracks[id - 1])

    def shown_ids(self, view: View) -> np.ndarray:
        return self.ids[view] if self.tracks is None else np.r_[0, self.tracks][self.ids[view]]

    @property
    def shapes(self) -> Mapping[View, Shape]:
        if isinstance(self.ids, IdMaps):
            return self.ids.shapes
        return {view: ids.shape for view, ids in self.ids.items()}

    def sightings(self, view: View) -> Mapping[int, Sighting]:
        """In the order of the map's ids."""
        return self.ids.seen[view] if isinstance(self.ids, IdMaps) else sightings(self.ids[view])

    def mask(self, view: View) -> np.ndarray:
        if not isinstance(self.ids, IdMaps):
            return self.ids[view] > 0
        mask = np.zeros(self.shapes[view], bool)
        for one in self.sightings(view).values():
            mask[one.window] |= one.in_box
        return mask

    def seen_by(self, view: View) -> People:
        return replace(self, ids=IdMaps({view: self.sightings(view)}, {view: self.shapes[view]}))

    def listed(self) -> list[Person]:
        """In the order of the maps' ids."""
        # The caller gets masks of their own, since a tracker may still hold these.
        seen = {
            view: {id: replace(s, in_box=s.in_box.copy()) for id, s in self.sightings(view).items()}
            for view in self.ids
        }
        return [
            Person(
                self.shown_id(id),
                score,
                color=seen.get("color", {}).get(id),
                thermal=seen.get("thermal", {}).get(id),
                checked=self.checked is not None and bool(self.checked[id - 1]),
            )
            for id, score in enumerate(self.scores.tolist(), 1)
            if any(id in found for found in seen.values())
        ]


def sightings(ids: np.ndarray) -> dict[int, Sighting]:
    """By id, for each id in the map."""
    # A map has far fewer runs of one id along its rows than it has pixels.
    is_start = np.ones(ids.shape, bool)
    np.not_equal(ids[:, 1:], ids[:, :-1], out=is_start[:, 1:])
    starts = np.flatnonzero(is_start)
    ys, xs = np.divmod(starts, ids.shape[1])
    values = ids[ys, xs]
    if not len(runs := np.flatnonzero(values > 0)):
        return {}
    runs = runs[values[runs].argsort(stable=True)]
    ends = xs[runs] + np.append(starts, ids.size)[runs + 1] - starts[runs]
    values, ys, xs = values[runs], ys[runs], xs[runs]
    firsts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    lows = (np.minimum.reduceat(one, firsts).tolist() for one in (xs, ys))
    highs = (np.maximum.reduceat(one, firsts).tolist() for one in (ends, ys + 1))
    return {
        int(id): Sighting((x, y, right - x, bottom - y), ids[y:bottom, x:right] == id, ids.shape)
        for id, x, y, right, bottom in zip(values[firsts].tolist(), *lows, *highs, strict=True)
    }


def id_map(seen: Mapping[int, Sighting], shape: Shape) -> np.ndarray:
    """The reverse of `sightings`."""
    ids = np.zeros(shape, np.int32)
    for id, one in seen.items():
        np.copyto(ids[one.window], id, where=one.in_box)
    return ids
