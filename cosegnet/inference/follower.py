"""Segmenting and tracking pairs as they come, for `CoSegmenter.track` and `cosegnet stream`."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from cosegnet.core.errors import InputError
from cosegnet.core.views import VIEWS, View, Views, each_view_at_once
from cosegnet.data.io.images import Frame, ImageSource, load_frame
from cosegnet.data.thermal.polarity import RunningPolarity
from cosegnet.data.thermal.profile import CameraProfile
from cosegnet.inference.memory import Memory
from cosegnet.inference.running_rig import RunningRig
from cosegnet.inference.segmentation import LoneSegmentation, Result, Segmentation
from cosegnet.inference.tracking import LiveTracker
from cosegnet.method.matching.orientation import Upright
from cosegnet.method.matching.rig import Rig
from cosegnet.method.matching.rig_choice import Link, is_alive
from cosegnet.method.people.warming import load_people_kernels

if TYPE_CHECKING:
    from cosegnet.inference.segmenter import CoSegmenter

type Sources = Views[ImageSource | None]


class Follower:
    """Keeps what one pair can learn from the earlier ones: the tracks, polarity and rig."""

    def __init__(self, segmenter: CoSegmenter, background: Executor | None = None) -> None:
        self._segmenter, self._tracker = segmenter, LiveTracker()
        self._memory = Memory()
        self._polarity = RunningPolarity(segmenter.profile)
        self._rig = RunningRig(segmenter.rigs, background)
        self._orientation = segmenter.profile.orientation

    @property
    def profile(self) -> CameraProfile:
        """How `load` reads frames at present."""
        return self._polarity.profile

    def results(self, pairs: Iterable[Iterable[ImageSource | None]]) -> Iterator[Result]:
        for pair in pairs:
            sources = _as_views(pair)
            frames = each_view_at_once(lambda view: self.load(sources[view], view))  # noqa: B023
            found = self.follow(sources, frames)
            yield found.result() if found else Result()

    def load(self, source: ImageSource | None, view: View) -> Frame | None:
        if source is None:
            return None
        self._segmenter.check_knows([view])
        frame = load_frame(source, view, self._segmenter.settings.size, self.profile)
        # Frames are kept, and the caller may fill the same array with the next one.
        return replace(frame, image=frame.image.copy())

    def follow(
        self, sources: Sources, frames: Views[Frame | None], seconds: float | None = None
    ) -> Segmentation | LoneSegmentation | None:
        """Takes what `load` made of the sources. Gives None if neither camera has a frame."""
        (color, thermal), link = frames, None
        if not (thermal and sources.thermal is not None):
            return self._tracker.follow(self._alone(color, "color"), seconds) if color else None
        if color:
            link = self._rig.link(sources, Views(color, thermal))
            self._orientation = link.rig.orientation
        found = self._segment(color, thermal, link)
        if self._polarity.is_due() and is_alive(thermal.image):
            model = Upright(self._segmenter.pipeline.model, self._orientation)
            if isinstance(found, Segmentation):
                guess = found.unfused.thermal
            else:  # its probability has been refined, and is surer than the other way's would be
                guess = model.person_probability(thermal.image, "thermal")
            size = self._segmenter.settings.size
            if turned := self._polarity.check(sources.thermal, size, thermal, guess, model):
                found = self._segment(color, turned, link)
        if isinstance(found, Segmentation):
            return self._tracker.follow(found, seconds)
        return self._tracker.follow(found, seconds)

    def warm_up(self) -> None:
        """Load the compiled kernels, which would otherwise hold up the first live pairs."""
        load_people_kernels(self._segmenter.pipeline.people)
        size = self._segmenter.settings.size
        noise = np.random.default_rng(0).integers(0, 256, (3 * size // 4, size, 3), np.uint8)
        frames = Views(noise, noise[..., 0].copy()).map(lambda image: Frame(image, image.shape[:2]))
        if len(views := self._segmenter.views) == 1:
            self._alone(frames[views[0]], views[0])
        else:
            self._segmenter.pipeline.segment([frames], Link(Rig()))[0].full_flow("color")

    def _segment(
        self, color: Frame | None, thermal: Frame, link: Link | None
    ) -> Segmentation | LoneSegmentation:
        if color and link:
            return self._segmenter.pipeline.segment([Views(color, thermal)], link, self._memory)[0]
        return self._alone(thermal, "thermal")

    def _alone(self, frame: Frame, view: View) -> LoneSegmentation:
        return self._segmenter.pipeline.segment_alone(
            [frame], view, self._orientation, self._memory
        )[0]


def _as_views(pair: Iterable[ImageSource | None]) -> Sources:
    images = [] if isinstance(pair, str) or not isinstance(pair, Iterable) else list(pair)
    if len(images) != len(VIEWS):
        raise InputError("track takes pairs of (color, thermal); give None for a missing camera")
    return Views(*images)
