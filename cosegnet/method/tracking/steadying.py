"""Keeping the parts of a person, such as a head above a cool coat, from flickering in a video."""

from collections.abc import Mapping

import numpy as np

from cosegnet.core.people import IdMaps, People, Sighting
from cosegnet.core.views import View
from cosegnet.method.people.id_maps import by_id, regions_of


def steadied(before: People, now: People, after: People) -> People:
    """`now`, without the parts that neither neighbour has, and with those that both have."""
    if before.tracks is None or now.tracks is None:
        return now
    numbers = {now.shown_id(id): id for id in range(1, len(now.scores) + 1)}
    seen = {view: _steadied(before, now, after, view, numbers) for view in now.ids}
    return People(IdMaps(seen, now.shapes), now.scores, now.tracks)


def _steadied(
    before: People, now: People, after: People, view: View, numbers: Mapping[int, int]
) -> Mapping[int, Sighting]:
    if not now.shapes[view] == before.shapes[view] == after.shapes[view]:
        return now.sightings(view)
    earlier, taken, later = (people.mask(view) for people in (before, now, after))
    pieces = []
    for id, person in now.sightings(view).items():
        for index, part in enumerate(sorted(regions_of(person), key=lambda part: -part.area)):
            if not index or _touches(part, earlier) or _touches(part, later):
                pieces.append({id: part})
            else:
                taken[part.window] &= ~part.in_box
    for id, person in before.sightings(view).items():
        if number := numbers.get(before.shown_id(id)):
            parts = (part for part in regions_of(person) if not _touches(part, taken))
            pieces += [{number: part} for part in parts if _touches(part, later)]
    return by_id(pieces)


def _touches(part: Sighting, mask: np.ndarray) -> bool:
    return bool((mask[part.window] & part.in_box).any())
