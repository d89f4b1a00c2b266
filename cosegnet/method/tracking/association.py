"""How well the people of a new frame fit the tracks so far."""

from collections.abc import Sequence
from math import dist

import numpy as np

from cosegnet.core.people import People, Sighting
from cosegnet.method.people.boxes import box_iou, centres, corners_of, share_within, sides
from cosegnet.method.tracking.appearance import likeness
from cosegnet.method.tracking.track import Trace, Track

# How far a person may be from where they are expected, in lengths of theirs.
_REACH, _REACH_A_FRAME, _REACH_WHEN_NEW, _MOST_REACH = 0.22, 0.015, 0.25, 0.8
_STEP = 0.35  # the most that a corner of their box moves between two frames of a sequence
_SHARPNESS, _OF_A_PART = 2, 0.45
SURE = 0.5  # a score
RECENT = 10  # frames; after a longer absence, a track is only taken up again by its looks
_ALIKE = {"color": 0.86, "thermal": 0.93}


def affinities(
    traces: Sequence[Trace], found: Sequence[Sighting], looks: Sequence[np.ndarray], time: float
) -> tuple[np.ndarray, np.ndarray]:
    """How well the places fit, and how well the looks. Each is (traces, found), from 0 to 1."""
    expected = np.array([trace.expected(time) for trace in traces])[:, None]
    boxes = corners_of(found)
    gaps, counts = np.array([(time - trace.time, trace.count) for trace in traces]).T[..., None]
    lengths = sides(expected).max(-1), sides(boxes).max(-1)
    short, long, iou = np.minimum(*lengths), np.maximum(*lengths), box_iou(expected, boxes)
    reach = np.minimum(_REACH + _REACH_A_FRAME * gaps + _REACH_WHEN_NEW / counts, _MOST_REACH)
    apart = np.linalg.norm(centres(expected) - centres(boxes), axis=2) / long
    place = (iou + np.exp(-((apart / reach) ** 2)) * short / long) / 2
    # The network may find no more than a head or a coat.
    place = np.maximum(place, _OF_A_PART * share_within(boxes, expected) ** 2)
    alike = likeness(np.array([trace.looks for trace in traces]), np.array(looks))
    # Somebody who was seen a moment ago has the first claim, and may have stepped into the shade.
    stale = 1 - np.exp(-(gaps - 1).clip(min=0) / RECENT)
    has_left = (gaps > RECENT) & [[trace.is_at_edge] for trace in traces]
    # Whoever steps in at the side is hardly somebody who was lost away from it.
    steps_in = (boxes[:, 0] <= 0) | (boxes[:, 2] >= found[0].shape[1])
    place = place * np.where(steps_in & (gaps > 2), iou, 1)
    return ~has_left * place * (1 - 0.4 * stale), alike ** (_SHARPNESS + 4 * stale)


def continuity(before: People, now: People) -> tuple[int, int]:
    """How many sightings stand about where one stood before, and how many there are."""
    count = total = 0
    for view in before.ids.keys() & now.ids:
        old, new = corners_of(before.sightings(view).values()), now.sightings(view)
        if not len(old):  # an unsure find in an empty scene says nothing
            total += sum(bool(now.scores[id - 1] >= SURE) for id in new)
            continue
        boxes, mask = corners_of(new.values()), before.mask(view)
        steps = abs(old.T[:, None] - boxes.T[..., None]).max(axis=0).min(axis=1)
        for one, step in zip(new.values(), steps.tolist(), strict=True):
            count += step < _STEP * max(one.box[2:]) or (
                one.shape == mask.shape and bool(mask[one.window][one.in_box].mean() > 0.5)
            )
        total += len(new)
    return count, total


def return_likeness(lost: Track, new: Track) -> float:
    """Above 0 if `new` is somebody who was hidden or away, and who has come back near there."""
    margins = []
    for view, trace in lost.traces.items():
        if view not in new.traces:
            continue
        own = new.traces[view]
        places = trace.expected_centre(trace.time), trace.expected_centre(new.born)
        short, long = sorted((trace.length, own.length))
        apart = min(dist(place, new.entry[view]) for place in places) / long
        if apart > _MOST_REACH or short < 0.5 * long:
            return 0.0
        # Warmth cannot tell one who returns from the next who passes.
        if view == "color" or not trace.is_at_edge:
            margins.append(float(likeness(trace.looks, own.looks)) - _ALIKE[view])
    return max(margins[:1], default=0.0)
