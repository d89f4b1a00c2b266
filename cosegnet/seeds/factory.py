"""Builds the configured seed, behind the disk cache."""

from functools import partial
from pathlib import Path

import torch

from cosegnet.caching import cache_folder, digest
from cosegnet.hub import model_folder
from cosegnet.seeds import Sampler, SeedFactory, fcn
from cosegnet.seeds.background import BackgroundSeed
from cosegnet.seeds.cache import CachedSeed
from cosegnet.settings import BackgroundSettings, DetectorSamSettings, FcnSettings
from cosegnet.views import PersonModel


def seed_factory(
    settings: DetectorSamSettings | BackgroundSettings | FcnSettings,
    cache_dir: str | None,
    device: torch.device,
) -> SeedFactory:
    """Fetch any weights now, and return what gives the seed for a recording."""
    folder = cache_folder(cache_dir) / "seeds"
    if isinstance(settings, BackgroundSettings):
        return partial(_background_seed, settings, folder)
    if isinstance(settings, FcnSettings):
        weights = fcn.weights_file(settings)
        build = partial(fcn.FcnSeed, settings.architecture, weights, device)
        seed = CachedSeed(build, digest([settings.architecture, weights]), folder)
    else:
        seed = _detector_seed(settings, folder, device)
    return lambda sampler: seed


def _background_seed(settings: BackgroundSettings, folder: Path, sampler: Sampler) -> PersonModel:
    frames = sampler(settings.frames)
    fingerprint = digest([repr(settings), *(image for frame in frames for image in frame)])
    return CachedSeed(partial(BackgroundSeed, frames, settings.threshold), fingerprint, folder)


def _detector_seed(settings: DetectorSamSettings, folder: Path, device: torch.device) -> CachedSeed:
    models = model_folder(settings.detector), model_folder(settings.segmenter)

    def build() -> PersonModel:
        from cosegnet.seeds.detector_sam import DetectorSamSeed  # slow: it loads transformers

        return DetectorSamSeed(settings, *models, device)

    kinds = (".json", ".safetensors", ".bin")
    files = [path for model in models for path in sorted(model.iterdir()) if path.suffix in kinds]
    options = f"{settings.min_score} {settings.segmenter_size}"
    return CachedSeed(build, digest([options, *files]), folder)
