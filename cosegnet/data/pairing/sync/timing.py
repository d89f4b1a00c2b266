"""When each thermal frame was taken, on the colour video's clock."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import call
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from cosegnet.core.errors import UnreadableFileError
from cosegnet.core.pool import at_once
from cosegnet.core.settings import SyncSettings
from cosegnet.core.views import Views, each_view
from cosegnet.data.io.images import load_image
from cosegnet.data.io.video import VideoFrame, frame_period
from cosegnet.data.pairing.clocks import nearest
from cosegnet.data.pairing.sync.alignment import Alignment, align
from cosegnet.data.pairing.sync.motion import (
    THUMBNAIL_SIZE,
    Clip,
    Describe,
    how_the_camera_moves,
    motion,
    where_it_moves,
)
from cosegnet.data.pairs import spread
from cosegnet.data.thermal.profile import CameraProfile
from cosegnet.method.matching.rig import Rig, rig_landings
from cosegnet.method.matching.rig_estimation import CONVINCING, estimate_rig
from cosegnet.method.matching.warping import inside
from cosegnet.method.ops.imaging import sample

_SHORTEST_TICK = 1 / 60
_RIG_PAIRS, _RIG_SIZE = 8, 320
_SECONDS_WITHOUT_RIG = 60
# An alignment is believed from this score, and from this share of the best possible.
_LEAST_SCORE, _LEAST_SHARE = 2.0, 0.06


@dataclass(frozen=True)
class Timing:
    thermal_times: np.ndarray  # for each thermal frame, ascending
    frozen: np.ndarray
    is_guess: bool  # nothing showed the offset, so the videos are taken to start together


def thermal_timing(paths: Views[Path], settings: SyncSettings, profile: CameraProfile) -> Timing:
    # Only at full size does a frame show that it needs a crop.
    load_image(VideoFrame(paths.thermal, 0), "thermal", profile)
    clips = each_view(lambda view: Clip(paths[view], view, profile))
    times, is_guess = clips.thermal.times, False
    # The two views of one file are in step, unless the user knows of a delay.
    if settings.offset is not None or paths.color.samefile(paths.thermal):
        deque(_with_progress(clips.thermal.thumbnails(), len(times), paths.thermal), maxlen=0)
        moved = times if settings.offset is None else settings.on_color_clock(times)
    else:
        found = _Aligner(clips, settings.max_offset).thermal_times()
        moved, is_guess = (times, True) if found is None else (found, False)
    return Timing(moved, clips.thermal.freezes.frozen(times), is_guess)


class _Aligner:
    def __init__(self, clips: Views[Clip], max_offset: float) -> None:
        self.clips = clips
        fast, slow = sorted(frame_period(clip.times) for clip in clips)
        self.tick = max(fast, _SHORTEST_TICK)
        self.reach = max(round(slow / self.tick), 1)
        self.counts = clips.map(lambda clip: clip.tick_count(self.tick))
        self.most_lag = min(round(max_offset / self.tick), max(self.counts))

    def thermal_times(self) -> np.ndarray | None:
        rig = self._rig(self.clips.thermal.times)
        # A moving camera's views line up well only once they are in step.
        if rig.score < 2 * CONVINCING:
            limit = self.most_lag + round(_SECONDS_WITHOUT_RIG / self.tick)
            color, thermal = (self._motion(clip, how_the_camera_moves) for clip in self.clips)
            rough = self._times(align(islice(color, limit), thermal, self.most_lag))
            if rough is not None:
                rig = max(rig, self._rig(rough), key=lambda one: one.score)
        describers = self._describers(rig if rig.score >= CONVINCING / 2 else Rig())
        color, thermal = each_view(lambda view: self._motion(self.clips[view], describers[view]))
        color = _with_progress(color, self.counts.color, self.clips.color.path)
        alignment = align(color, thermal, self.most_lag)
        if alignment.score < max(_LEAST_SCORE, _LEAST_SHARE * alignment.best_possible):
            return None
        return self._times(alignment)

    def _motion(self, clip: Clip, describe: Describe) -> Iterator[np.ndarray]:
        return motion(clip, self.tick, self.reach, describe)

    def _times(self, alignment: Alignment) -> np.ndarray | None:
        real = (alignment.second >= 0) & (alignment.second < self.counts.thermal)
        if not real.any():
            return None
        thermal, color = alignment.second[real] * self.tick, alignment.first[real] * self.tick
        times = self.clips.thermal.times
        return times - np.interp(times, thermal, thermal - color)

    def _rig(self, thermal_times: np.ndarray) -> Rig:
        color, thermal = self.clips
        partners = nearest(thermal_times, color.times, self.reach * self.tick)
        images = []
        for index in spread(np.flatnonzero(partners >= 0).tolist(), _RIG_PAIRS):
            try:
                frames = color.image(partners[index], _RIG_SIZE), thermal.image(index, _RIG_SIZE)
            except UnreadableFileError:
                continue
            images.append(Views(*frames))
        estimate = partial(estimate_rig, images) if images else Rig
        jobs: list[Callable[[], Any]] = [estimate, thermal.read_ahead, color.read_ahead]
        rig, *_ = at_once(call, jobs)
        return rig

    def _describers(self, rig: Rig) -> Views[Describe]:
        """Both views' change goes onto the thermal grid, where they overlap."""
        shapes = self.clips.map(lambda clip: clip.image(0, THUMBNAIL_SIZE).shape)
        points = rig_landings(rig, *shapes).thermal
        overlap = inside(points, shapes.color)
        return Views(
            where_it_moves(lambda change: sample(change, points) * overlap),
            where_it_moves(lambda change: change * overlap),
        )


def _with_progress(items: Iterator[np.ndarray], count: int, path: Path) -> Iterator[np.ndarray]:
    yield from tqdm(items, f"timing {path.name}", count, leave=False, delay=2, disable=None)
