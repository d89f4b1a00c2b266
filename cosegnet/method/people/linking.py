"""Giving a person one id in both views."""

from collections.abc import Mapping

import numpy as np
from numba import njit
from scipy.optimize import linear_sum_assignment

from cosegnet.core.people import IdMaps, People, Sighting, sightings
from cosegnet.core.views import VIEWS, View, Views, each_view
from cosegnet.method.people.boxes import carried, centres, corners_of, sides

_STEP = 2
_LEAST_OVERLAP = 0.1
# A near person's parallax may be beyond the flow, but is less than this share of their size.
_MOST_PARALLAX, _MOST_SIZE_RATIO = 0.5, 1.6


def same_people(ids: Views[np.ndarray], flow: np.ndarray) -> list[tuple[int, int]]:
    """The colour and the thermal id of each person in both maps. `flow` leads from thermal."""
    return _same_people(ids.map(sightings), ids, flow)


def _same_people(
    seen: Views[Mapping[int, Sighting]], ids: Views[np.ndarray], flow: np.ndarray
) -> list[tuple[int, int]]:
    if not all(seen):
        return []
    names = seen.map(lambda found: np.array(list(found)))
    color, thermal = seen.map(lambda found: corners_of(found.values()))
    thermal = carried(thermal, flow)
    sizes = Views(sides(color).max(axis=1)[:, None], sides(thermal).max(axis=1))
    apart = np.linalg.norm(centres(color)[:, None] - centres(thermal), axis=2) / np.minimum(*sizes)
    is_alike = np.maximum(*sizes) < _MOST_SIZE_RATIO * np.minimum(*sizes)
    overlap = _overlaps(ids, flow, names)
    affinity = overlap * (overlap > _LEAST_OVERLAP)
    affinity += is_alike * (_MOST_PARALLAX - apart).clip(min=0) / 2
    return [
        (int(names.color[row]), int(names.thermal[column]))
        for row, column in zip(*linear_sum_assignment(affinity, maximize=True), strict=True)
        if affinity[row, column] > 0
    ]


def linked(own: Mapping[View, People], flow: np.ndarray | None) -> People:
    """Join each view's own people, surest first. Without a `flow`, nobody is in both views."""
    seen = {view: people.sightings(view) for view, people in own.items()}
    both = []
    if flow is not None and all(seen.values()):
        both = _same_people(Views(**seen), each_view(lambda view: own[view].ids[view]), flow)
    members: list[dict[View, int]] = [dict(zip(VIEWS, pair, strict=True)) for pair in both]
    for view in seen:
        taken = {member.get(view) for member in members}
        members += [{view: id} for id in seen[view] if id not in taken]
    scores = np.array([max(own[v].scores[id - 1] for v, id in one.items()) for one in members])
    order = np.argsort(-scores, stable=True)
    renamed: dict[View, dict[int, Sighting]] = {view: {} for view in seen}
    for new, index in enumerate(order, 1):
        for view, id in members[index].items():
            renamed[view][new] = seen[view][id]
    return People(IdMaps(renamed, {view: own[view].shapes[view] for view in seen}), scores[order])


def _overlaps(ids: Views[np.ndarray], flow: np.ndarray, names: Views[np.ndarray]) -> np.ndarray:
    """The IoU of each colour id with each thermal id, over the thermal people that land in view."""
    counts = np.zeros((names.color[-1] + 1, names.thermal[-1] + 1))
    color, thermal = (np.ascontiguousarray(one, np.int32) for one in ids)
    _count_landings(color, thermal, np.ascontiguousarray(flow, np.float32), counts)
    either = counts.sum(axis=0) + counts.sum(axis=1, keepdims=True) - counts
    return (counts / np.maximum(either, 1))[np.ix_(*names)]


@njit(cache=True, nogil=True, boundscheck=True)
def _count_landings(
    color: np.ndarray, thermal: np.ndarray, flow: np.ndarray, counts: np.ndarray
) -> None:
    for y in range(0, thermal.shape[0], _STEP):
        for x in range(0, thermal.shape[1], _STEP):
            if thermal[y, x]:
                column, row = np.rint(x + flow[y, x, 0]), np.rint(y + flow[y, x, 1])
                if 0 <= row < color.shape[0] and 0 <= column < color.shape[1]:
                    counts[color[int(row), int(column)], thermal[y, x]] += 1
