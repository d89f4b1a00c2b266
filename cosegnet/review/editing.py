"""What each change does to the people of a frame. Nothing here is saved."""

from dataclasses import replace

import cv2
import numpy as np

from cosegnet.core.arrays import Shape
from cosegnet.core.people import Person, Sighting
from cosegnet.core.views import VIEWS, View, opposite
from cosegnet.inference.teachers.user.reviewed import Correction
from cosegnet.method.ops.imaging import resize
from cosegnet.method.people.boxes import corners, shared_area
from cosegnet.method.people.id_maps import resize_ids, spread_ids, warp_ids

_LEAST_LEFT = 0.15  # of a model's person, when a new outline has taken the rest
_SUBPIXEL_BITS = 4


def person_in(frame: Correction, id: int) -> Person | None:
    return next((person for person in frame.people if person.id == id), None)


def placed(
    frame: Correction, id: int, view: View, seen: Sighting | None, is_forced: bool = False
) -> Correction:
    """With `seen` as the person's outline in `view`, taken out of whoever was there.

    Unless it `is_forced`, it leaves alone what the user drew or accepted.
    """
    people = []
    for other in frame.people:
        if (
            other.id != id
            and seen
            and (theirs := other[view])
            and (shared := _shared(theirs, seen)).any()
        ):
            if not is_forced and (frame.is_accepted or (other.id, view) in frame.drawn):
                seen = seen.part(~_shared(seen, theirs))
            else:
                left = theirs.part(~shared)
                is_crumb = left and not is_forced and left.area < _LEAST_LEFT * theirs.area
                other = _with(other, view, None if is_crumb else left)
        people.append(other)
    if not person_in(frame, id):
        people.append(Person(id, 1.0))
    return _tidy(frame, [_with(one, view, seen) if one.id == id else one for one in people])


def vouched_for(frame: Correction, id: int, view: View | None = None) -> Correction:
    """The user has worked on this person, and has drawn their outline in `view`."""
    people = [
        replace(one, score=1.0, checked=True) if one.id == id else one for one in frame.people
    ]
    return _tidy(replace(frame, drawn=frame.drawn | {(id, view)} if view else frame.drawn), people)


def accepted(frame: Correction) -> Correction:
    people = tuple(replace(person, score=1.0, checked=True) for person in frame.people)
    return replace(frame, people=people, is_accepted=True)


def stroke_mask(stroke: list[tuple[float, float]], radius: float, shape: Shape) -> Sighting | None:
    mask = np.zeros(shape, np.uint8)
    points = np.rint((np.array([*stroke, stroke[-1]]) - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(mask, [points], False, 1, max(round(2 * radius), 1), shift=_SUBPIXEL_BITS)
    return Sighting.of(mask.view(bool))


def brushed(frame: Correction, id: int, view: View, paint: Sighting) -> Correction:
    own = (person := person_in(frame, id)) and person[view]
    return vouched_for(placed(frame, id, view, own.joined(paint) if own else paint, True), id, view)


def erased(frame: Correction, id: int | None, view: View, paint: Sighting) -> Correction:
    for person in frame.people:
        if id in (None, person.id) and (own := person[view]) and (hit := _shared(own, paint)).any():
            frame = vouched_for(placed(frame, person.id, view, own.part(~hit)), person.id, view)
    return frame


def removed(frame: Correction, id: int, view: View | None) -> Correction:
    """Taken from one `view`, they count as drawn there, so that they are not put back."""
    if view:
        return vouched_for(placed(frame, id, view, None), id, view)
    return _tidy(frame, [person for person in frame.people if person.id != id])


def merged(frame: Correction, id: int, into: int) -> Correction:
    """If the frame has nobody by the name `into`, the person only takes that name."""
    if id == into or not (gone := person_in(frame, id)):
        return frame
    kept = person_in(frame, into) or replace(gone, id=into)
    for view in VIEWS:
        if part := gone[view]:
            kept = _with(kept, view, own.joined(part) if (own := kept[view]) else part)
    drawn = frozenset((into if one == id else one, view) for one, view in frame.drawn)
    others = [person for person in frame.people if person.id not in (id, into)]
    return _tidy(replace(frame, drawn=drawn), [*others, kept])


def split(
    frame: Correction,
    id: int,
    new_id: int,
    view: View,
    line: tuple[float, float, float, float],
    flow: np.ndarray | None,
    working: Shape,
) -> Correction:
    """The smaller side gets `new_id`. `flow` leads here from the other view, at `working` size."""
    if not (person := person_in(frame, id)) or not (whole := person[view]):
        return frame
    x, y, x_end, y_end = line
    rows, columns = np.ogrid[: whole.shape[0], : whole.shape[1]]
    # The whole plane is parted, since the flow is never quite right.
    is_new = (x_end - x) * (rows + 0.5 - y) > (y_end - y) * (columns + 0.5 - x)
    if 2 * np.count_nonzero(is_new[whole.window] & whole.in_box) > whole.area:
        is_new = ~is_new
    if not (part := whole.part(is_new[whole.window])):
        return frame
    frame, other = placed(frame, new_id, view, part, is_forced=True), opposite(view)
    if flow is not None and (theirs := person[other]):
        sides = warp_ids(1 + (resize(is_new * np.uint8(255), working) > 127), flow)
        seeds = resize_ids(sides, theirs.shape)[theirs.window]
        part = theirs.part(spread_ids(seeds, theirs.in_box) == 2)
        frame = placed(frame, new_id, other, part, is_forced=True)
    return vouched_for(vouched_for(frame, id, view), new_id, view)


def _shared(seen: Sighting, other: Sighting) -> np.ndarray:
    """Within the box of `seen`: the pixels that both have."""
    if not shared_area(corners(seen.box), corners(other.box)):
        return np.zeros_like(seen.in_box)
    return seen.in_box & other.mask[seen.window]


def _with(person: Person, view: View, seen: Sighting | None) -> Person:
    return replace(person, color=seen) if view == "color" else replace(person, thermal=seen)


def _tidy(frame: Correction, people: list[Person]) -> Correction:
    kept = sorted((one for one in people if one.color or one.thermal), key=lambda one: one.id)
    drawn = frozenset((id, view) for id, view in frame.drawn if any(p.id == id for p in kept))
    return replace(frame, people=tuple(kept), drawn=drawn)
