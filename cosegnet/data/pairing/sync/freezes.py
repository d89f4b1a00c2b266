"""Finding the frames that a thermal camera repeats while its shutter recalibrates it."""

import cv2
import numpy as np

from cosegnet.data.io.video import frame_period
from cosegnet.method.ops.imaging import halve

# In grey levels, at the pixel that changes most: compression alters even a repeated frame.
_SAME, _JUMP = 8, 24
# A longer run is a scene in which nothing moves.
_LONGEST_SECONDS = 4.0
_SLOWEST_CAMERA = 0.18  # seconds a frame


class Freezes:
    """Takes a video's thumbnails in order. A freeze is a run of like frames that ends in a jump."""

    def __init__(self) -> None:
        self._runs: list[tuple[int, int]] = []
        self._start, self._count = 0, 0
        self._held: np.ndarray | None = None
        self._last: np.ndarray | None = None

    def add(self, thumbnail: np.ndarray) -> None:
        image = halve(thumbnail)
        if self._held is None or cv2.norm(image, self._held, cv2.NORM_INF) > _SAME:
            if self._last is not None and cv2.norm(image, self._last, cv2.NORM_INF) > _JUMP:
                self._runs.append((self._start, self._count))
            self._start, self._held = self._count, image
        self._count, self._last = self._count + 1, image

    def frozen(self, times: np.ndarray) -> np.ndarray:
        """For each frame, whether it only repeats an earlier one."""
        frozen = np.zeros(len(times), bool)
        lengths = [stop - start for start, stop in self._runs]
        # A 9 Hz camera in a 30 Hz file repeats every frame, and that is no freeze.
        usual = np.median(lengths) if len(lengths) > 4 else 1
        if usual * frame_period(times) > _SLOWEST_CAMERA:  # then these runs are the freezes
            usual = 1
        for start, stop in self._runs:
            if stop - start > 1.5 * usual and times[stop] - times[start] <= _LONGEST_SECONDS:
                frozen[start + 1 : stop] = True
        return frozen
