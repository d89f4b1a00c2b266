"""People as plain values for JSON. `docs/corrections.md` gives the format."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cosegnet.core.arrays import Shape
from cosegnet.core.people import Person, Sighting
from cosegnet.core.views import VIEWS, View
from cosegnet.data.io.decoding import MAX_PIXELS


def person_record(person: Person) -> dict[str, Any]:
    """
    >>> seen = Sighting.of(np.array([[0, 1, 1], [0, 0, 1]]) > 0)
    >>> person_record(Person(4, 0.5, thermal=seen))["thermal"]
    {'box': [1, 0, 2, 2], 'runs': [0, 2, 1, 1]}
    """
    record = {"id": int(person.id), "score": round(person.score, 3), "checked": person.checked}
    return record | {view: _sighting_record(seen) for view in VIEWS if (seen := person[view])}


def person_from(record: Mapping[str, Any], shapes: Mapping[View, Shape]) -> Person:
    """Raises KeyError, TypeError or ValueError for a record that is damaged."""
    seen = {view: _sighting(record[view], shapes[view]) for view in VIEWS if view in record}
    return Person(
        int(record["id"]), float(record["score"]), **seen, checked=bool(record["checked"])
    )


def sizes_record(shapes: Mapping[View, Shape]) -> dict[View, list[int]]:
    return {view: [shape[1], shape[0]] for view, shape in shapes.items()}


def shapes_from(sizes: Mapping[View, list[int]]) -> dict[View, Shape]:
    shapes = {view: (int(sizes[view][1]), int(sizes[view][0])) for view in VIEWS if view in sizes}
    if not shapes or not all(h > 0 and 0 < h * w <= MAX_PIXELS for h, w in shapes.values()):
        raise ValueError("no such sizes")
    return dict(shapes)


def _sighting_record(seen: Sighting) -> dict[str, Any]:
    changes = np.flatnonzero(np.diff(seen.in_box.ravel(), prepend=False))
    runs = np.diff(changes, prepend=0, append=seen.in_box.size)
    return {"box": list(map(int, seen.box)), "runs": runs.tolist()}


def _sighting(record: Mapping[str, Any], shape: Shape) -> Sighting | None:
    (x, y, width, height), runs = record["box"], record["runs"]
    is_inside = 0 <= x < x + width <= shape[1] and 0 <= y < y + height <= shape[0]
    if not is_inside or sum(runs) != width * height:
        raise ValueError("a mask does not fit its box")
    seen = Sighting.of(np.repeat(np.arange(len(runs)) % 2 > 0, runs).reshape(height, width))
    return seen and seen.moved(x, y, shape)
