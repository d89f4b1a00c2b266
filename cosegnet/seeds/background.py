"""Seeds for static cameras: whatever differs from the recording's median image."""

from collections.abc import Sequence

import cv2
import numpy as np

from cosegnet.errors import InputError
from cosegnet.imaging import resize
from cosegnet.views import View, Views, each_view

MIN_FRAMES = 5
_MAX_CONFIDENCE = 0.9
_MIN_REGION_SHARE = 0.0002


class BackgroundSeed:
    def __init__(self, frames: Sequence[Views[np.ndarray]], threshold: float) -> None:
        if len(frames) < MIN_FRAMES:
            raise InputError(
                f"seed=background needs at least {MIN_FRAMES} pairs in each folder of a static "
                f"recording, and one has {len(frames)}"
            )
        self.threshold = threshold
        self.backgrounds = each_view(lambda view: _median([frame[view] for frame in frames]))

    def person_probability(self, image: np.ndarray, view: View) -> np.ndarray:
        background = resize(self.backgrounds[view], image.shape)
        change = cv2.GaussianBlur(_exposed_like(image, background) - background, (0, 0), 1.0)
        distance = np.abs(np.atleast_3d(change)).max(axis=2)
        distance[_specks(distance > self.threshold)] = 0
        # Even odds at the threshold, and never certain: one view may overrule the other.
        certainty = np.clip(distance / self.threshold - 1, -1, 1)
        return 0.5 + certainty * np.float32(_MAX_CONFIDENCE - 0.5)


def _median(images: Sequence[np.ndarray]) -> np.ndarray:
    stack = np.stack([resize(image, images[0].shape) for image in images])
    return np.median(stack, axis=0).astype(np.float32)


def _exposed_like(image: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Undo automatic gain with a straight-line fit that leaves out the pixels that changed."""
    x, y = image[::4, ::4].ravel().astype(np.float32), background[::4, ::4].ravel()
    gain, offset = 1.0, float(np.median(y - x))
    for _ in range(4):
        miss = np.abs(gain * x + offset - y)
        keep = miss <= np.percentile(miss, 70)
        if x[keep].std() > 1:
            gain = float(np.clip(y[keep].std() / x[keep].std(), 0.2, 5))
        offset = float(np.mean(y[keep] - gain * x[keep]))
    return image.astype(np.float32) * gain + offset


def _specks(mask: np.ndarray) -> np.ndarray:
    _, regions, statistics, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    return mask & (statistics[:, cv2.CC_STAT_AREA] < _MIN_REGION_SHARE * mask.size)[regions]
