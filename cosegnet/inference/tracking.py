"""Giving the people of segmented frames the ids of their tracks."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count, groupby, product
from math import prod

import numpy as np
from scipy.optimize import linear_sum_assignment

from cosegnet.core.arrays import Shape
from cosegnet.core.lazy import LazyViews
from cosegnet.core.people import IdMaps, People, Sighting
from cosegnet.core.views import VIEWS, View, each_view
from cosegnet.data.io.reader import PairReader
from cosegnet.data.pairs import Pair, recording_of
from cosegnet.data.sequences import seconds_of, sequences
from cosegnet.inference.segmentation import LoneSegmentation, Segmentation, only_within
from cosegnet.method.people.id_maps import LEAST_AREA, large_parts, least_area
from cosegnet.method.tracking.smoother import Observation, Smoother

_FILLED = 0.9  # the probability of pixels that only the track vouches for


class LiveTracker:
    """Gives each frame back at once, and so knows only the earlier ones."""

    def __init__(self) -> None:
        self._smoother = Smoother[None](lookahead=0)

    def follow[S: (Segmentation, LoneSegmentation)](self, found: S, seconds: float | None) -> S:
        """A pair may follow a frame from one camera, and the other way round."""
        ((_, people),) = self._smoother.push(_observed(found, seconds), None)
        return _with_people(found, people)


def tracked[S: (Segmentation, LoneSegmentation)](
    found: Iterable[tuple[str, S]],
    pairs: Mapping[str, Pair],
    reader: PairReader,
    correct: Callable[[str, S], S] = lambda _, found: found,
    runs: Sequence[Sequence[Pair]] | None = None,
) -> Iterator[tuple[str, S]]:
    """The named frames, with those that form sequences on tracks. Stills pass unchanged.

    Ids count from 1 in each recording. `correct` has the last word on each frame. `runs` are the
    sequences, if they are known already.
    """
    runs = sequences(pairs.values(), reader) if runs is None else runs
    firsts = {pair.name: run[0].name for run in runs for pair in run}
    new_ids = defaultdict[str, Iterator[int]](lambda: count(1))
    for first, frames in groupby(found, lambda item: firsts.get(item[0])):
        if first is None:
            yield from ((name, correct(name, one)) for name, one in frames)
            continue
        smoother = Smoother[tuple[str, S]](new_ids=new_ids[recording_of(first)])
        ready = (smoother.push(_observed(i[1], seconds_of(pairs[i[0]])), i) for i in frames)
        last: list[People] = []
        for (name, one), people in chain(chain.from_iterable(ready), smoother.flush()):
            final = correct(name, one if people.tracks is None else _with_people(one, people))
            if final.given and people.tracks is not None:
                tracks = _tracks_of(final.people, [people, *last], smoother.new_ids)
                working, given = (replace(p, tracks=tracks) for p in (final.people, final.given))
                final = replace(final, people=working, given=given)
            last = [final.people] if final.people.tracks is not None else []
            yield name, final


def tracked_pairs(
    found: Iterable[tuple[Pair, Segmentation]],
    pairs: Sequence[Pair],
    reader: PairReader,
    correct: Callable[[Pair, Segmentation], Segmentation] = lambda _, found: found,
    runs: Sequence[Sequence[Pair]] | None = None,
) -> Iterator[tuple[Pair, Segmentation]]:
    """The same for frames that go by their pairs."""
    by_name = {pair.name: pair for pair in pairs}
    named = ((pair.name, one) for pair, one in found)
    followed = tracked(named, by_name, reader, lambda name, one: correct(by_name[name], one), runs)
    return ((by_name[name], one) for name, one in followed)


def _tracks_of(drawn: People, followed: Sequence[People], new_ids: Iterator[int]) -> np.ndarray:
    """Each of the user's people is on the track that they cover most, or else on a new one.

    `followed` has the frame before too, so that somebody whom only the user sees keeps their id.
    """
    tracks = sorted({0, *(id for one in followed if one.tracks is not None for id in one.tracks)})
    shared = np.zeros((len(drawn.scores) + 1, len(tracks)))
    for one, (view, ids) in product(followed, drawn.ids.items()):
        if one.ids[view].shape == ids.shape:
            np.add.at(shared, (ids, np.searchsorted(tracks, one.shown_ids(view))), 1)
    pairs = zip(*linear_sum_assignment(shared := shared[1:, 1:], maximize=True), strict=True)
    known = {i: tracks[j + 1] for i, j in pairs if shared[i, j]}
    return np.array([known.get(index) or next(new_ids) for index in range(len(shared))], np.int64)


def _observed(found: Segmentation | LoneSegmentation, seconds: float | None) -> Observation:
    if isinstance(found, LoneSegmentation):
        frames, guesses = {found.view: found.frame}, {found.view: found.probability}
    else:
        frames = {view: found.frames[view] for view in VIEWS}
        guesses = {view: found.unfused[view] for view in VIEWS}
    seen = {view: _large_enough(found.people, view, frames[view].full_shape) for view in frames}
    people = replace(found.people, ids=IdMaps(seen, found.people.shapes))
    images = {view: frame.image for view, frame in frames.items()}
    return Observation(images, guesses, people, seconds)


def _large_enough(people: People, view: View, full_shape: Shape) -> Mapping[int, Sighting]:
    """Specks that no result shows would use up ids, and make a video pass for stills."""
    seen, shape = people.sightings(view), people.shapes[view]
    least = LEAST_AREA * prod(shape) / prod(full_shape)
    return large_parts(seen, least) if least > least_area(shape) else seen


def _with_people[S: (Segmentation, LoneSegmentation)](found: S, people: People) -> S:
    def within(mask: np.ndarray, probability: np.ndarray) -> np.ndarray:
        is_new = mask > (probability > 0.5)
        if is_new.any():
            probability = probability.copy()
            probability[is_new] = _FILLED
        return only_within(mask, probability)

    if not len(people.scores) and not len(found.people.scores):  # its stages may never be run
        return replace(found, people=people)
    if isinstance(found, LoneSegmentation):
        probability = within(people.mask(found.view), found.probability)
        return replace(found, probability=probability, people=people)
    before = found.fused
    fused = LazyViews(lambda: each_view(lambda view: within(people.mask(view), before[view])))
    return replace(found, fused=fused, people=people)
