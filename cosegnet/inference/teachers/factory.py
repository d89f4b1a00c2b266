"""Builds the configured seed, behind the disk cache and under the user's own labels."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial

import numpy as np
import torch

from cosegnet.core.caching import cache_folder, digest
from cosegnet.core.errors import InputError
from cosegnet.core.hub import model_folder
from cosegnet.core.settings import BackgroundSettings, DetectorSamSettings, FcnSettings
from cosegnet.core.views import PersonModel
from cosegnet.data.io.images import ThermalReading
from cosegnet.data.io.reader import PairReader
from cosegnet.data.io.video import file_of
from cosegnet.data.pairs import ModelForPair, Pair, by_recording
from cosegnet.data.thermal.polarity import checked_reading
from cosegnet.inference.teachers import fcn
from cosegnet.inference.teachers.background import MIN_FRAMES, BackgroundSeed
from cosegnet.inference.teachers.cache import CachedSeed
from cosegnet.inference.teachers.user.grabcut import grabcut_outlines
from cosegnet.inference.teachers.user.labels import OwnLabels


class Seeds:
    """Weights are fetched when a frame first needs them."""

    def __init__(
        self,
        settings: DetectorSamSettings | BackgroundSettings | FcnSettings,
        cache_dir: str | None,
        device: torch.device,
    ) -> None:
        self._settings, self._device = settings, device
        self._folder = cache_folder(cache_dir) / "seeds"

    def for_footage(
        self, pairs: Sequence[Pair], reader: PairReader, own: OwnLabels | None = None
    ) -> ModelForPair:
        """What gives the seed for each of `pairs`."""
        return (own or OwnLabels()).over(self._automatic(pairs, reader), self._outline)

    def settle_polarity(self, pairs: Sequence[Pair], reader: PairReader, own: OwnLabels) -> None:
        """Have `reader` turn the footage over if the seed finds its people dark."""

        @cache
        def prepared(way: ThermalReading) -> tuple[PairReader, ModelForPair]:
            trial = replace(reader, thermal=way)
            return trial, self.for_footage(pairs, trial, own)

        def look(pair: Pair, way: ThermalReading) -> tuple[np.ndarray, PersonModel]:
            trial, seed_for = prepared(way)
            return trial.load_one(pair.paths.thermal, "thermal").image, seed_for(pair)

        if reader.thermal.may_turn:
            reader.thermal = checked_reading(reader.thermal, pairs, look)

    def _automatic(self, pairs: Sequence[Pair], reader: PairReader) -> ModelForPair:
        settings = self._settings
        if not isinstance(settings, BackgroundSettings):
            return lambda _: self._pretrained
        recordings = by_recording(pairs)
        for recording in recordings.values():
            if len(recording) < MIN_FRAMES:
                raise InputError(
                    f"seed=background needs at least {MIN_FRAMES} pairs from each folder, and has "
                    f"{len(recording)} from {file_of(recording[0].paths.color).parent}"
                )

        @lru_cache(maxsize=1)
        def background(recording: str) -> PersonModel:
            frames = reader.sample(recordings[recording], settings.frames)
            images = (image for frame in frames for image in frame)
            fingerprint = digest([f"background {settings.threshold}", *images])
            build = partial(BackgroundSeed, frames, settings.threshold)
            return CachedSeed(build, fingerprint, self._folder)

        return lambda pair: background(pair.recording)

    def _outline(self, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        if isinstance(self._settings, DetectorSamSettings):
            return self._pretrained.outline_boxes(image, boxes)
        return grabcut_outlines(image, boxes)

    @cached_property
    def _pretrained(self) -> CachedSeed:
        settings = self._settings
        if isinstance(settings, FcnSettings):
            weights = fcn.weights_file(settings)
            build = partial(fcn.FcnSeed, settings.architecture, weights, self._device)
            return CachedSeed(build, digest([settings.architecture, weights]), self._folder)
        assert isinstance(settings, DetectorSamSettings)
        models = model_folder(settings.detector), model_folder(settings.segmenter)

        def build_detector() -> PersonModel:
            from cosegnet.inference.teachers.detector_sam import (
                DetectorSamSeed,  # slow: it loads transformers
            )

            return DetectorSamSeed(settings, *models, self._device)

        kinds = (".json", ".safetensors", ".bin")
        files = [f for model in models for f in sorted(model.iterdir()) if f.suffix in kinds]
        options = f"{settings.min_score} {settings.lying} {settings.segmenter_size}"
        return CachedSeed(build_detector, digest([options, *files]), self._folder)
