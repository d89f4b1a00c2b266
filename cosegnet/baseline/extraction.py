"""Finding and describing the regions of a recording's frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from cosegnet.baseline import descriptors
from cosegnet.baseline.background import DepthBackground
from cosegnet.baseline.regions import Blob, find_regions
from cosegnet.baseline.scenes import Recording
from cosegnet.core.errors import InputError, UnreadableFileError, attempt, unwrapped
from cosegnet.core.settings import RegionSettings
from cosegnet.core.threads import in_order, worker_count
from cosegnet.core.views import View, Views
from cosegnet.data.io.images import load_image, load_levels
from cosegnet.data.pairs import Pair
from cosegnet.data.thermal.profile import CameraProfile


@dataclass(frozen=True)
class Described:
    labels: Views[np.ndarray]  # (H, W) uint8: 0, or a region's number from 1, the same in both
    descriptors: dict[str, np.ndarray]  # each (regions, 2, 4, D)


class Extractor:
    def __init__(
        self, recording: Recording, settings: RegionSettings, thermal: CameraProfile
    ) -> None:
        self._recording, self._settings, self._thermal = recording, settings, thermal
        self._calibration = recording.load_calibration()
        pairs = recording.pairs
        self._following = dict(zip(pairs, [*pairs[1:], pairs[-1]], strict=True))
        self._background = DepthBackground(self._empty_room(), settings.threshold)

    def describe(self, pairs: Sequence[Pair]) -> Iterator[Described | UnreadableFileError]:
        def with_foreground(pair: Pair) -> tuple[Pair, np.ndarray, np.ndarray]:
            depth = self._depth(pair)
            return pair, depth, self._background.foreground(depth)

        # OpenCV's mixture is for one thread at a time, so that part stays on the caller's.
        loaded = (attempt(partial(with_foreground, pair), UnreadableFileError) for pair in pairs)
        return in_order(
            lambda item: attempt(lambda: self._describe(*unwrapped(item)), UnreadableFileError),
            loaded,
            worker_count(),
        )

    def in_thermal(self, pair: Pair) -> np.ndarray:
        """(H, W) bool: where the pair's regions lie in the thermal view. It opens only depth."""
        depth = self._depth(pair)
        mask = np.zeros(depth.shape, bool)
        for blob in find_regions(self._background.foreground(depth), depth, self._settings):
            mask[blob.window] |= blob.mask
        return self._calibration.map_mask("color", mask, depth)

    def _describe(self, pair: Pair, depth: np.ndarray, foreground: np.ndarray) -> Described:
        calibration, blobs = self._calibration, find_regions(foreground, depth, self._settings)
        labels = calibration.cameras.map(lambda camera: np.zeros(camera.shape, np.uint8))
        found = {
            name: np.zeros((len(blobs), 2, descriptors.CELLS, length), np.float32)
            for name, length in descriptors.LENGTHS.items()
        }
        color, thermal = self._image(pair, "color"), self._image(pair, "thermal")
        if not blobs:
            return Described(labels, found)
        flow = descriptors.optical_flow(
            color, self._next_color(pair, color), self._settings.flow_size
        )
        # From far to near, so that the nearer covers the farther in the thermal view.
        blobs.sort(key=lambda blob: -depth[blob.window][blob.mask].mean())
        for index, blob in enumerate(blobs):
            mask = blob.whole(depth.shape)
            warm = Blob.of(calibration.map_mask("color", mask, depth))
            for image, part in zip(labels, (blob, warm), strict=True):
                image[part.window][part.mask] = index + 1
            found["hog"][index] = descriptors.hog(color, blob)
            found["hof"][index] = descriptors.hof(flow, blob)
            found["hon"][index] = descriptors.hon(depth, blob, calibration.cameras.color)
            found["hiog"][index] = descriptors.hiog(thermal, warm)
        return Described(labels, found)

    def _empty_room(self) -> Iterator[np.ndarray]:
        pairs, errors = self._recording.pairs[: self._recording.background_frames], []
        for pair in pairs:
            try:
                yield self._depth(pair)
            except UnreadableFileError as error:
                errors.append(error)
        if len(errors) == len(pairs):
            raise InputError(f"no depth image shows the empty room: {errors[0]}")

    def _next_color(self, pair: Pair, own: np.ndarray) -> np.ndarray:
        try:
            return self._image(self._following[pair], "color")
        except UnreadableFileError:  # named when its turn comes
            return own

    def _image(self, pair: Pair, view: View) -> np.ndarray:
        source = pair.paths[view]
        image = (
            load_levels(source, self._thermal)
            if view == "thermal"
            else load_image(source, view, self._thermal)[0]
        )
        self._recording.check_size(image, self._calibration, view, source)
        return image

    def _depth(self, pair: Pair) -> np.ndarray:
        return self._recording.depth_in_color(pair, self._calibration)
