"""Choosing the rig for each recording and each pair: a known one while it fits, or a new one."""

import logging
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cosegnet.core.arrays import Shape
from cosegnet.core.errors import InputError
from cosegnet.core.settings import RunSettings
from cosegnet.core.views import Views
from cosegnet.data.io.images import Frame
from cosegnet.data.io.reader import PairReader
from cosegnet.data.pairs import Pair, by_recording
from cosegnet.data.thermal.flir import stored_rig
from cosegnet.data.thermal.profile import CameraProfile
from cosegnet.method.matching.orientation import orientation_name
from cosegnet.method.matching.rig import NEVER_REPLACED, Rig
from cosegnet.method.matching.rig_choice import Link, choose_rig, link_views
from cosegnet.method.matching.rig_estimation import RIG_PAIRS
from cosegnet.registration.as_rig import check_same_cameras, rig_of
from cosegnet.registration.storage import load_calibration

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RigChooser:
    is_used: bool  # without a rig, one view is resized onto the other
    rig: Rig | None = None  # from a checkpoint or a calibration
    calibrated_shapes: Views[Shape] | None = None
    # The last that were found for pairs that came by themselves. A search takes a second.
    _recent: deque[Rig] = field(default_factory=lambda: deque(maxlen=3), init=False, compare=False)

    @classmethod
    def for_run(cls, settings: RunSettings) -> RigChooser:
        chooser = cls(settings.matcher.rig == "estimate")
        path = settings.calibration
        return chooser.with_calibration(Path(path)) if path else chooser

    def with_calibration(self, path: Path) -> RigChooser:
        if not self.is_used:
            raise InputError(
                "a calibration is not used with matcher.rig=resize; set it to estimate"
            )
        calibration = load_calibration(path)
        shapes = calibration.cameras.map(lambda camera: camera.shape)
        return replace(self, rig=rig_of(calibration), calibrated_shapes=shapes)

    def settled(self, reader: PairReader, pairs: Sequence[Pair]) -> PairReader:
        """`reader`, with a rig in the profile of all the pairs and of each of their recordings."""

        def fitted(
            some: Sequence[Pair], profile: CameraProfile, known: Rig | None, name: str
        ) -> CameraProfile:
            rig = None
            if self.is_used and not (rig := self._given(some[0].paths)):
                rig = choose_rig(reader.sample(some, RIG_PAIRS), known)
            if rig and rig.orientation != (known or Rig()).orientation:
                logger.info("%s is %s", name, orientation_name(rig.orientation))
            return replace(profile, rig=rig)

        if len(reader.profile.views) == 1:
            return reader
        recordings = by_recording(pairs)
        usual = fitted(pairs, reader.profile, self.rig, "the thermal footage")
        profiles = {
            name: fitted(some, reader.profile_of(name), usual.rig, f"the thermal view of {name}")
            for name, some in (recordings.items() if len(recordings) > 1 else ())
        }
        return replace(reader, profile=usual, profiles=profiles)

    def link(
        self,
        sources: Views[Any],
        frames: Views[Frame],
        recording: CameraProfile | None,
        may_search: bool = True,
    ) -> Link:
        """For a pair of a `recording` that is settled, or for one that comes by itself."""
        images = frames.map(lambda frame: frame.image)
        if recording and len(recording.views) == 1:
            return Link(recording.rig or Rig(), Views(False, False))
        if not self.is_used:
            return link_views(images, Rig(score=NEVER_REPLACED))
        if self.calibrated_shapes:
            check_same_cameras(self.calibrated_shapes, images)
        known = self._given(sources) or (recording or self).rig
        if recording:
            return link_views(images, known, True, may_search)
        link = link_views(images, known, recent=list(self._recent))
        if all(link.is_fused) and link.rig not in (known, *self._recent):
            self._recent.appendleft(link.rig)
        return link

    def estimates_for(self, sources: Views[Any]) -> bool:
        return self.is_used and not self._given(sources)

    def _given(self, sources: Views[Any]) -> Rig | None:
        """A calibration's rig, or that of a file that holds both views."""
        if self.calibrated_shapes:
            return self.rig
        color, thermal = (Path(one) if isinstance(one, str | Path) else None for one in sources)
        return stored_rig(color) if color and color == thermal else None
