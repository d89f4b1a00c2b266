"""Builds the configured seed, behind the disk cache."""

from collections.abc import Sequence
from functools import partial

import torch

from cosegnet.caching import cache_folder, digest
from cosegnet.data.pairs import Pair, PairReader, by_recording
from cosegnet.errors import InputError
from cosegnet.hub import model_folder
from cosegnet.seeds import fcn
from cosegnet.seeds.background import MIN_FRAMES, BackgroundSeed
from cosegnet.seeds.cache import CachedSeed
from cosegnet.settings import BackgroundSettings, DetectorSamSettings, FcnSettings
from cosegnet.views import ModelForRecording, PersonModel


class Seeds:
    """Making one fetches any weights, so that a failed download shows before the work starts."""

    def __init__(
        self,
        settings: DetectorSamSettings | BackgroundSettings | FcnSettings,
        cache_dir: str | None,
        device: torch.device,
    ) -> None:
        self._folder = cache_folder(cache_dir) / "seeds"
        self._seed: CachedSeed | BackgroundSettings
        if isinstance(settings, DetectorSamSettings):
            self._seed = self._detector(settings, device)
        elif isinstance(settings, FcnSettings):
            weights = fcn.weights_file(settings)
            build = partial(fcn.FcnSeed, settings.architecture, weights, device)
            self._seed = CachedSeed(build, digest([settings.architecture, weights]), self._folder)
        else:
            self._seed = settings

    def for_footage(self, pairs: Sequence[Pair], reader: PairReader) -> ModelForRecording:
        """What gives the seed for each recording among `pairs`."""
        seed = self._seed
        if isinstance(seed, CachedSeed):
            return lambda recording: seed
        recordings = by_recording(pairs)
        for recording in recordings.values():
            if len(recording) < MIN_FRAMES:
                raise InputError(
                    f"seed=background needs at least {MIN_FRAMES} pairs from each folder, and has "
                    f"{len(recording)} from {recording[0].paths.color.parent}"
                )

        def background(recording: str) -> PersonModel:
            frames = reader.sample(recordings[recording], seed.frames)
            fingerprint = digest([repr(seed), *(image for frame in frames for image in frame)])
            build = partial(BackgroundSeed, frames, seed.threshold)
            return CachedSeed(build, fingerprint, self._folder)

        return background

    def _detector(self, settings: DetectorSamSettings, device: torch.device) -> CachedSeed:
        models = model_folder(settings.detector), model_folder(settings.segmenter)

        def build() -> PersonModel:
            from cosegnet.seeds.detector_sam import DetectorSamSeed  # slow: it loads transformers

            return DetectorSamSeed(settings, *models, device)

        kinds = (".json", ".safetensors", ".bin")
        files = [f for model in models for f in sorted(model.iterdir()) if f.suffix in kinds]
        options = f"{settings.min_score} {settings.lying} {settings.segmenter_size}"
        return CachedSeed(build, digest([options, *files]), self._folder)
