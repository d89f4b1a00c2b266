"""Deciding, frame by frame, which track each sighting belongs to."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from cosegnet.core.people import People, Sighting
from cosegnet.core.views import View
from cosegnet.method.people.boxes import box_iou, corners, corners_of, share_within, shared_area
from cosegnet.method.tracking.appearance import likeness, looks_of
from cosegnet.method.tracking.association import RECENT, affinities, return_likeness
from cosegnet.method.tracking.parting import parted
from cosegnet.method.tracking.track import Trace, Track

_LEAST_AFFINITY, _PARTNER_WEIGHT = 0.1, 0.6
_MEMORY, _MEMORY_OF_A_GLIMPSE = 120, 5  # frames
_ESTABLISHED, _YOUNG = 4, 15  # sightings
# Shares of a person's box, or of their usual area.
_WITHIN, _LEAST_PART, _CROWDED = 0.7, 0.2, 0.15
_LONGEST_MERGED = 15  # frames
_LIMB = 0.4  # of a person's length
_LEAST_LIKENESS = 0.7
_FROZEN, _LONGEST_FREEZE = 12, 45  # grey levels, and frames
_LINKS_TO_MERGE = 3

type Found = dict[View, Mapping[int, Sighting]]
type Owners = dict[View, dict[int, Track]]  # by the frame's own ids


@dataclass(frozen=True)
class Seen:
    track: Track
    view: View
    sighting: Sighting
    score: float
    is_crowded: bool  # somebody else may hide a part of them


class Tracker:
    """Each view is matched by itself, and the frame's links between the views back that up.

    So a track survives a view that goes dark, freezes, or is wrongly linked for a moment.
    """

    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._images: Mapping[View, np.ndarray] = {}
        self._clocks: dict[View, float] = {}  # they stand still while a view is frozen
        self._links: dict[tuple[Track, Track], int] = {}
        self._looks: dict[int, tuple[Sighting, np.ndarray]] = {}  # by `id`, for one frame

    def update(self, images: Mapping[View, np.ndarray], people: People, time: float) -> list[Seen]:
        """`time` counts in frames. Each track has at most one sighting in each view."""
        for view, image in images.items():
            is_frozen = _is_same(image, self._images.get(view))
            if not is_frozen or time - self._clocks[view] > _LONGEST_FREEZE:
                self._clocks[view] = time
        self._images = {view: image.copy() for view, image in images.items()}
        self._forget(max(self._clocks[view] for view in images))
        found = {view: people.sightings(view) for view in people.ids}
        owners = self._owners(found)
        self._take_in_the_rest(owners, found)
        self._merge_across_views(owners)
        self._merge_limbs(owners, found)
        owners = {view: {id: t.person for id, t in own.items()} for view, own in owners.items()}
        for view, own in owners.items():
            for track in own.values():
                track.last_found = max(track.last_found, self._clocks[view])
        seen = [one for v in found for one in self._seen(v, owners[v], found[v], people.scores)]
        self._learn(seen)
        self._merge_returns()
        self._looks.clear()
        return seen

    def _looks_of(self, seen: Sighting, view: View) -> np.ndarray:
        if id(seen) not in self._looks:
            self._looks[id(seen)] = seen, looks_of(seen, self._images[view])
        return self._looks[id(seen)][1]

    def _forget(self, now: float) -> None:
        def is_kept(track: Track) -> bool:
            memory = _MEMORY if track.count >= _ESTABLISHED else _MEMORY_OF_A_GLIMPSE
            shapes = ((one.seen.shape, self._images.get(v)) for v, one in track.traces.items())
            fits = all(image is None or image.shape[:2] == shape for shape, image in shapes)
            return not track.same_as and now - track.last_seen <= memory and fits

        self._tracks = list(filter(is_kept, self._tracks))

    def _owners(self, found: Found) -> Owners:
        count = max((id for people in found.values() for id in people), default=0)
        fits = {view: np.zeros((len(self._tracks), count + 1)) for view in found}
        # Warmth tells people apart poorly, so colour has a say in both views.
        looks = np.ones((len(self._tracks), count + 1))
        for view, people in found.items():
            rows = [row for row, track in enumerate(self._tracks) if view in track.traces]
            if not rows or not people:
                continue
            traces, cells = (
                [self._tracks[row].traces[view] for row in rows],
                np.ix_(rows, [*people]),
            )
            own_looks = [self._looks_of(one, view) for one in people.values()]
            place, alike = affinities(traces, [*people.values()], own_looks, self._clocks[view])
            fits[view][cells] = place if view == "color" else place * alike
            if view == "color":
                looks[cells] = alike
        total = sum(fits.values())
        owners: Owners = {}
        for view, people in found.items():
            ids = list(people)
            fit = (looks * (fits[view] + _PARTNER_WEIGHT * (total - fits[view])))[:, ids]
            fit[fit < _LEAST_AFFINITY] = 0
            pairs = zip(*linear_sum_assignment(fit, maximize=True), strict=True)
            owners[view] = {ids[j]: self._tracks[i] for i, j in pairs if fit[i, j]}
        return owners

    def _take_in_the_rest(self, owners: Owners, found: Found) -> None:
        """A sighting with no track is a piece of somebody who has one, or else a new person."""
        for view, people in found.items():
            own, time = owners[view], self._clocks[view]
            if not (rest := [id for id in people if id not in own]):
                continue
            boxes = corners_of(people[id] for id in rest)
            for id, around in zip(rest, self._around(boxes, view), strict=True):
                partner = next((others[id] for others in owners.values() if id in others), None)
                if whole := _whole_of(people[id], around, own, people):
                    own[id] = whole
                elif partner and partner not in own.values():
                    own[id] = partner
                else:
                    own[id] = Track(time)
                    self._tracks.append(own[id])

    def _around(self, boxes: np.ndarray, view: View) -> list[dict[Track, np.ndarray]]:
        """For each box, the tracks whose expected box holds it, with that box."""
        tracks = [track for track in self._tracks if view in track.traces]
        time = self._clocks[view]
        expected = np.array([one.traces[view].expected(time) for one in tracks]).reshape(-1, 4)
        holds = share_within(boxes[:, None], expected) >= _WITHIN
        return [{tracks[i]: expected[i] for i in row.nonzero()[0]} for row in holds]

    def _merge_across_views(self, owners: Owners) -> None:
        """Two tracks are one if frames keep linking them, and each view knows only one."""
        color, thermal = owners.get("color", {}), owners.get("thermal", {})
        linked = {(color[id], thermal[id]) for id in color.keys() & thermal}
        in_color, in_thermal = set(color.values()), set(thermal.values())
        self._links = {
            (a, b): self._links.get((a, b), 0) + 1
            for a, b in linked
            if a not in in_thermal and b not in in_color
        }
        for pair, count in self._links.items():
            older, younger = sorted((one.person for one in pair), key=self._tracks.index)
            if count >= _LINKS_TO_MERGE and older is not younger:
                older.absorb(younger)

    def _merge_limbs(self, owners: Owners, found: Found) -> None:
        """A small track is a part of a larger one whose box it lies in, if that shows no more."""
        for view, own in owners.items():
            time = self._clocks[view]
            boxes = corners_of(found[view][id] for id in own)
            limbs: dict[Track, list[Track]] = {}
            for (id, limb), around in zip(own.items(), self._around(boxes, view), strict=True):
                trace = limb.traces.get(view)
                length = trace.length if trace else max(found[view][id].box[2:])
                for body in around:
                    if length < _LIMB * body.traces[view].length and limb.born > body.born:
                        limbs.setdefault(body, []).append(limb)
            for body in (one for one in self._tracks if one in limbs):
                trace = body.traces[view]
                if body.same_as or time - trace.time > RECENT:
                    continue
                if all(trace.is_partly(found[view][id]) for id in own if own[id] is body):
                    for limb in limbs[body]:
                        limb.same_as = limb.same_as or body

    def _seen(
        self,
        view: View,
        owners: dict[int, Track],
        found: Mapping[int, Sighting],
        scores: np.ndarray,
    ) -> list[Seen]:
        """Each track's pieces joined, and people who went missing taken out of their neighbours."""
        seen: dict[Track, Seen] = {}
        for id, track in owners.items():
            if first := seen.get(track):
                seen[track] = replace(first, sighting=first.sighting.joined(found[id]))
            else:
                seen[track] = Seen(track, view, found[id], float(scores[id - 1]), False)
        boxes = corners_of(one.sighting for one in seen.values())
        shares = shared_area(boxes[:, None], boxes).sum(axis=1) / shared_area(boxes, boxes) - 1
        for track in compress(list(seen), shares > _CROWDED):
            seen[track] = replace(seen[track], is_crowded=True)
        for host, guests in self._guests(view, seen).items():
            seen[host] = blob = replace(seen[host], is_crowded=True)
            traces = {track: track.traces[view] for track in (host, *guests)}
            image, time = self._images[view], self._clocks[view]
            parts = parted(blob.sighting, list(traces.values()), image, time)
            kept = {
                track: replace(blob, track=track, sighting=part)
                for (track, trace), part in zip(traces.items(), parts, strict=True)
                if part
                and part.area >= _LEAST_PART * trace.seen.area
                and likeness(trace.looks, self._looks_of(part, view)) >= _LEAST_LIKENESS
            }
            if len(kept) > 1:
                del seen[host]
                seen |= kept
        return list(seen.values())

    def _guests(self, view: View, seen: dict[Track, Seen]) -> dict[Track, list[Track]]:
        """The people who were there a moment ago, by the sighting that now covers their place."""
        hosts, time = [track for track in seen if view in track.traces], self._clocks[view]
        boxes = corners_of(seen[host].sighting for host in hosts)
        guests: dict[Track, list[Track]] = {}
        for track in self._tracks if hosts else ():
            trace = track.traces.get(view)
            if track in seen or track.same_as or not trace or trace.count < _ESTABLISHED:
                continue
            if time - trace.time > RECENT or time - track.last_found > _LONGEST_MERGED:
                continue
            shares = share_within(np.array(trace.expected(time)), boxes)
            if shares.max() > _WITHIN / 2:
                guests.setdefault(hosts[shares.argmax()], []).append(track)
        return guests

    def _learn(self, seen: list[Seen]) -> None:
        for one in seen:
            looks, time = self._looks_of(one.sighting, one.view), self._clocks[one.view]
            if trace := one.track.traces.get(one.view):
                trace.update(one.sighting, looks, time, one.is_crowded)
            else:
                one.track.traces[one.view] = trace = Trace.of(one.sighting, looks, time)
                one.track.entry[one.view] = trace.centre
        for track, score in {one.track: one.score for one in seen}.items():
            track.count, track.evidence = track.count + 1, track.evidence + score
            track.best_score = max(track.best_score, score)

    def _merge_returns(self) -> None:
        latest = max((one.born for one in self._tracks), default=0)
        away = [one for one in self._tracks if not one.same_as and one.last_seen < latest]
        for new in (one for one in self._tracks if _ESTABLISHED <= one.count <= _YOUNG):
            lost = [one for one in away if not one.same_as and one.last_seen < new.born]
            fits = [return_likeness(one, new) for one in lost]
            if not new.same_as and max(fits, default=0) > 0:
                lost[int(np.argmax(fits))].absorb(new)


def _whole_of(
    piece: Sighting,
    around: Mapping[Track, np.ndarray],
    owners: dict[int, Track],
    found: Mapping[int, Sighting],
) -> Track | None:
    """The track `around` it whose expected box is better filled with `piece` than without."""
    box = corners(piece.box)
    for id, track in owners.items() if around else ():
        if (expected := around.get(track)) is not None:
            own = corners(found[id].box)
            both = np.hstack([np.minimum(own, box)[:2], np.maximum(own, box)[2:]])
            if box_iou(both, expected) >= box_iou(own, expected):
                return track
    return None


def _is_same(image: np.ndarray, before: np.ndarray | None) -> bool:
    """A thermal camera repeats one frame while its shutter is closed."""
    if before is None or before.shape != image.shape:
        return False
    # A few rows are enough to tell most frames apart.
    return all(cv2.norm(image[::n], before[::n], cv2.NORM_INF) < _FROZEN for n in (16, 1))
