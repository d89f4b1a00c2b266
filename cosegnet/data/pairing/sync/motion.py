"""What moves in a video at each tick of a clock, in a form that both cameras share."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice, repeat
from pathlib import Path

import cv2
import numpy as np

from cosegnet.core.errors import UnreadableFileError
from cosegnet.core.views import View
from cosegnet.data.io.crops import cropped
from cosegnet.data.io.images import as_image
from cosegnet.data.io.video import VideoFrame, frame_times, read_frame
from cosegnet.data.pairing.clocks import nearest
from cosegnet.data.pairing.sync.freezes import Freezes
from cosegnet.data.thermal.profile import CameraProfile
from cosegnet.method.ops.imaging import as_grey, blur, fit_shape, resize

# From the thumbnails just before and just after a tick, to a vector.
Describe = Callable[[np.ndarray, np.ndarray], np.ndarray]

THUMBNAIL_SIZE = 160
_KEPT_THUMBNAILS = 1024  # 20 MB
_CELLS = (30, 40)
# In grey levels: a smaller change is noise or compression.
_STILL = 3.0
# Vectors shorter than this are not scaled up, so that a still scene says nothing.
_FAINT, _FAINT_CONTRAST = 2.0, 0.5
_SECONDS_OF_TREND = 0.2


@dataclass
class Clip:
    path: Path
    view: View
    profile: CameraProfile
    freezes: Freezes = field(default_factory=Freezes)
    _kept: list[np.ndarray] = field(default_factory=list, init=False, repr=False)

    @property
    def times(self) -> np.ndarray:
        return frame_times(self.path)

    def image(self, index: int, long_side: int) -> np.ndarray:
        """A small grey copy of one frame."""
        frame = VideoFrame(self.path, index)
        try:
            crop = getattr(self.profile.crop, self.view)
            pixels = cropped(read_frame(frame, None if crop else long_side), crop)
            if max(pixels.shape[:2]) > long_side:
                pixels = resize(pixels, fit_shape(pixels.shape, long_side))
            return as_grey(as_image(pixels, self.view, self.profile, frame)[0])
        except ValueError as error:
            raise UnreadableFileError(f"cannot use {frame}: {error}") from error

    def read_ahead(self) -> None:
        """Keep the first thumbnails, which can be made before anything is known about the rig."""
        self._kept = list(islice(self._thumbnails(), _KEPT_THUMBNAILS))

    def thumbnails(self) -> Iterator[np.ndarray]:
        """Of every frame. One that cannot be read stands still; whoever uses it will name it."""
        self.freezes = Freezes()
        for thumbnail in self._thumbnails():
            if self.view == "thermal":
                self.freezes.add(thumbnail)
            yield thumbnail

    def _thumbnails(self) -> Iterator[np.ndarray]:
        yield from self._kept
        thumbnail = self._kept[-1] if self._kept else self.image(0, THUMBNAIL_SIZE)
        for index in range(len(self._kept), len(self.times)):
            with suppress(UnreadableFileError):
                thumbnail = resize(self.image(index, THUMBNAIL_SIZE), thumbnail.shape)
            yield thumbnail

    def tick_count(self, tick: float) -> int:
        return round(self.times[-1] / tick) + 1


def motion(clip: Clip, tick: float, reach: int, describe: Describe) -> Iterator[np.ndarray]:
    """A vector of length 1 or less for each tick, from the frames `reach` ticks to either side.

    Its own trend is taken out, which leaves what sets one moment apart from the next.
    """
    changes = (_limited(describe(w[0], w[-1])) for w in _windows(_at_ticks(clip, tick), reach))
    windows = _windows(changes, max(round(_SECONDS_OF_TREND / tick), 2 * reach))
    count = clip.tick_count(tick)
    for index, window in enumerate(windows):
        vector = _limited(window[len(window) // 2] - np.mean(window, axis=0), _FAINT_CONTRAST)
        # Any two videos resemble each other where they begin, and where they end.
        yield vector * (reach < index < count - 1 - reach)


def _limited(vector: np.ndarray, faint: float = _FAINT) -> np.ndarray:
    return vector / max(float(np.linalg.norm(vector)), faint)


def where_it_moves(onto_shared_grid: Callable[[np.ndarray], np.ndarray]) -> Describe:
    """A coarse map of change. People move the same cells in both views, however they look."""

    def describe(before: np.ndarray, after: np.ndarray) -> np.ndarray:
        cells = np.sqrt(resize(onto_shared_grid(_change(before, after)), _CELLS)).ravel()
        return cells - cells.mean()

    return describe


def how_the_camera_moves(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The whole image's shift and change, which need no rig."""
    shift, _ = cv2.phaseCorrelate(before.astype(np.float32), after.astype(np.float32))
    change = np.log1p(_change(before, after).mean())
    return 20 * np.array([*np.arcsinh(shift), change], np.float32)


def _change(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    # Automatic gain changes the whole image at once, and in one camera only.
    old, new = before.astype(np.float32), after.astype(np.float32)
    old_mean, new_mean = old.mean(), new.mean()
    gain = (abs(new - new_mean).mean() + 1) / (abs(old - old_mean).mean() + 1)
    change = abs(blur(new - new_mean - gain * (old - old_mean), 0.7))
    return (change - _STILL).clip(min=0)


def _at_ticks(clip: Clip, tick: float) -> Iterator[np.ndarray]:
    shown = nearest(tick * np.arange(clip.tick_count(tick)), clip.times, np.inf)
    counts = np.bincount(shown, minlength=len(clip.times)).tolist()
    return chain.from_iterable(map(repeat, clip.thumbnails(), counts, strict=False))


def _windows(items: Iterator[np.ndarray], reach: int) -> Iterator[deque[np.ndarray]]:
    """For each item, those from `reach` before it to `reach` after, with the ends repeated."""
    window = deque(islice(items, 1), maxlen=2 * reach + 1)
    window.extend([window[0]] * reach)
    for item in chain(items, (window[-1] for _ in range(reach))):
        window.append(item)
        if len(window) == window.maxlen:
            yield window
