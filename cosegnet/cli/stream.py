"""`stream`: a JSON line for each pair of two videos or live cameras, as it comes."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from cosegnet.cli.endings import Signals, print_line
from cosegnet.core.caching import cache_folder
from cosegnet.core.config import STAGE_KEYS, refuse_other_keys, run_settings
from cosegnet.core.errors import InputError, UnreadableFileError
from cosegnet.core.people import Person
from cosegnet.core.pool import read_ahead
from cosegnet.core.settings import RunSettings
from cosegnet.core.views import VIEWS, View, Views, each_view_at_once
from cosegnet.data.io.images import Frame
from cosegnet.data.io.skipped import SkippedFiles
from cosegnet.data.pairing.both_views import CROP_ADVICE, cuts_in_two
from cosegnet.data.streams.live import live_moments
from cosegnet.data.streams.moment import Moment
from cosegnet.data.streams.recorded import recorded_moments
from cosegnet.data.streams.sources import VideoSource
from cosegnet.data.thermal.profile import CameraProfile
from cosegnet.inference.checkpoint import Checkpoint
from cosegnet.inference.follower import Follower
from cosegnet.inference.segmenter import CoSegmenter
from cosegnet.results.export.stream_video import StreamVideo

logger = logging.getLogger(__name__)

_KEYS = ("device", "sync", "calibration", "cache_dir", *STAGE_KEYS)


def stream(
    sources: Mapping[View, VideoSource],
    checkpoint: Path,
    video_path: Path | None,
    overrides: Sequence[str],
) -> list[str]:
    """Returns a message for each frame of a file that had to be skipped."""
    refuse_other_keys(overrides, _KEYS, "stream")
    settings = run_settings(overrides)
    _check(sources, settings)
    video = StreamVideo(video_path, list(sources)) if video_path else None
    segmenter = CoSegmenter.from_checkpoint(Checkpoint.load(checkpoint), overrides, settings.device)
    segmenter = segmenter.with_calibration(settings.calibration)
    segmenter.check_knows(sources)
    with Signals() as signals, ExitStack() as stack:
        follower, moments = _start(sources, segmenter, settings, stack)
        loader = _Loader(follower, sources)
        try:
            for moment, frames in loader.loaded(moments):
                found = follower.follow(moment.images, frames, moment.seconds)
                with signals.held():
                    if video and found:
                        images = {view: frame.image for view in VIEWS if (frame := frames[view])}
                        video.add(images, found.people, moment.seconds)
                if not print_line(_line(moment, found.full_people.listed() if found else [])):
                    break
        finally:
            with signals.held():
                if video:
                    video.close()
    return list(loader.skipped)


def _check(sources: Mapping[View, VideoSource], settings: RunSettings) -> None:
    if len(sources) < len(VIEWS):
        return
    color, thermal = sources.values()
    if (color.kind == "file") != (thermal.kind == "file"):
        raise InputError(
            f"{color} and {thermal} share no clock: give two files, or two live sources"
        )
    if color.is_same(thermal) and not cuts_in_two(settings.crop):
        raise InputError(f"{color} is given for both cameras. {CROP_ADVICE}")


def _start(
    sources: Mapping[View, VideoSource],
    segmenter: CoSegmenter,
    settings: RunSettings,
    stack: ExitStack,
) -> tuple[Follower, Iterator[Moment]]:
    if all(source.kind == "file" for source in sources.values()):
        paths = {view: Path(source.location) for view, source in sources.items()}
        profile = CameraProfile(segmenter.profile.palette, crop=settings.crop)
        cache = cache_folder(settings.cache_dir)
        return Follower(segmenter), recorded_moments(paths, settings.sync, profile, cache)
    follower = Follower(segmenter, stack.enter_context(ThreadPoolExecutor(1, "cosegnet-rig")))
    follower.warm_up()
    return follower, stack.enter_context(live_moments(sources, settings.sync))


class _Loader:
    """A camera's first frame must be usable. After it, a bad one costs only itself."""

    def __init__(self, follower: Follower, sources: Mapping[View, VideoSource]) -> None:
        self.skipped = SkippedFiles()
        self._follower, self._sources = follower, sources
        self._was_usable: dict[View, bool] = {}

    def loaded(self, moments: Iterator[Moment]) -> Iterator[tuple[Moment, Views[Frame | None]]]:
        """A file's next pair is read while this one is worked on. A live one would grow old."""

        def load(moment: Moment) -> tuple[Moment, CameraProfile, Views[Frame | None]]:
            return moment, self._follower.profile, self._frames(moment)

        is_recorded = all(source.kind == "file" for source in self._sources.values())
        for moment, profile, frames in (
            read_ahead(load, moments) if is_recorded else map(load, moments)
        ):
            # The polarity may have been turned since.
            yield moment, frames if profile == self._follower.profile else self._frames(moment)

    def _frames(self, moment: Moment) -> Views[Frame | None]:
        return each_view_at_once(lambda view: self._frame(moment, view))

    def _frame(self, moment: Moment, view: View) -> Frame | None:
        try:
            frame = self._follower.load(moment.images[view], view)
        except UnreadableFileError as error:
            if view not in self._was_usable:
                raise
            self.skipped.add(error)
            return None
        except InputError as error:
            message = f"cannot use the {view} frames of {self._sources[view]}"
            message += f": {error.__cause__ or error}"
            if view not in self._was_usable:
                raise InputError(message) from None
            if self._was_usable[view]:
                logger.warning("%s", message)
            self._was_usable[view] = False
            return None
        if frame:
            self._was_usable[view] = True
        return frame


def _line(moment: Moment, people: Sequence[Person]) -> str:
    rows = [
        {"id": person.id, "score": round(person.score, 3)}
        | {view: seen.box if (seen := person[view]) else None for view in VIEWS}
        for person in people
    ]
    return json.dumps({"time": round(moment.seconds, 3) + 0.0, "people": rows})
