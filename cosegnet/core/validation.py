"""Turns plain values into settings, refusing unknown keys and impossible values in one line."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, cast

from omegaconf import OmegaConf
from omegaconf.errors import ConfigKeyError, OmegaConfBaseException

from cosegnet.core.errors import InputError, first_line
from cosegnet.data.thermal import palettes

_CHOICES: dict[str, tuple[str | int | None, ...]] = {
    "method": ("neural", "baseline", "compare"),
    "compare_seeds": ("background", "detector_sam", "fcn"),
    "baseline.fusions": ("random_forest", "adaboost", "mlp", "svm_linear", "svm_rbf"),
    "data.source": (None, "synthetic", "vap"),
    "data.split": (None, "train", "val", "test"),
    "seed.architecture": ("fcn_resnet50", "fcn_resnet101"),
    "seed.view": (None, "color", "thermal"),
    "thermal.polarity": ("auto", "white_hot", "black_hot"),
    "network.name": ("light", "vgg16_fcn"),
    "network.stride": (8, 16, 32),
    "descriptor.name": ("gradients", "trunk"),
    "matcher.rig": ("estimate", "resize"),
    "fusion.unary": ("log_odds", "max", "own"),
    "fusion.trust": ("learned", "fixed"),
    "fusion.guidance": ("fused", "own"),
    "crf.name": ("compiled", "pydensecrf"),
    "train.optimizer": ("adamw", "sgd"),
    "train.schedule": ("cosine", "constant"),
    "wandb.mode": ("offline", "online", "disabled"),
}
# Numbers that are not listed must be 0 or more.
_RANGES: dict[str, tuple[float, float]] = {
    "size": (64, 2048),
    "random_seed": (0, 2**32 - 1),
    "baseline.background_frames": (1, math.inf),
    "baseline.object_overlap": (0, 1),
    "baseline.subject_overlap": (0, 1),
    "baseline.regions.threshold": (0.5, 100),
    "baseline.regions.min_area": (1e-5, 1),
    "baseline.regions.otsu_mm": (10, math.inf),
    "baseline.regions.small_otsu_mm": (10, math.inf),
    "baseline.regions.flow_size": (32, math.inf),
    "baseline.mixtures.components": (1, 1000),
    "baseline.mixtures.thresholds": (-100, 100),
    "baseline.grids.random_forest.trees": (1, math.inf),
    "baseline.grids.random_forest.depth": (1, math.inf),
    "baseline.grids.random_forest.share": (0.01, 1),
    "baseline.grids.adaboost.stumps": (1, math.inf),
    "baseline.grids.mlp.neurons": (1, math.inf),
    "baseline.grids.svm_linear.c": (1e-12, math.inf),
    "baseline.grids.svm_rbf.c": (1e-12, math.inf),
    "baseline.grids.svm_rbf.gamma": (1e-12, math.inf),
    "data.max_pairs": (1, math.inf),
    "data.video_rate": (0.001, math.inf),
    "thermal.scale": (0.05, 1),
    "sync.offset": (-1e10, 1e10),
    "sync.drift": (-0.9, 9),
    "sync.max_offset": (0, 600),
    "fusion.lone_reach": (0, 0.25),
    "data.train_frames": (1, math.inf),
    "data.test_frames": (1, math.inf),
    "seed.min_score": (0.1, 1),
    "seed.segmenter_size": (128, 1024),
    "seed.frames": (5, 500),
    "seed.threshold": (1, 255),
    "network.width": (1, 4096),
    "network.scales": (1, 3),
    "matcher.radius": (0, 24),
    "matcher.pool": (1, 8),
    "matcher.subpixel_sigma": (0.1, 100),
    "matcher.filter_sigma": (1, 1000),
    "matcher.filter_contrast": (1, 1000),
    "fusion.thermal_weight": (0, 1),
    "fusion.color_floor": (0, 0.5),
    "fusion.lone_weight": (0.1, 10),
    "crf.threshold": (0.001, 0.5),
    "crf.min_peak": (0, 0.999),
    "crf.bilateral_sigma": (1, math.inf),
    "crf.color_sigma": (1, math.inf),
    "crf.spatial_sigma": (0.1, 100),
    "pretrain.pairs": (1, math.inf),
    "pretrain.iterations": (1, math.inf),
    "train.steps": (1, math.inf),
    "train.batch_size": (1, math.inf),
    "train.accumulate": (1, math.inf),
    "train.crop": (64, 2048),
    "train.person_share": (0, 1),
    "train.decoy_share": (0, 1),
    "train.momentum": (0, 0.999),
    "train.zoom": (1, 8),
    "train.warm_up": (0, 1),
    "train.skew": (0, 0.5),
    "train.jitter": (0, 1),
    "train.paste_share": (0, 1),
    "train.recolor_share": (0, 1),
}


def validated[T](schema: type[T], values: Any, prefix: str = "") -> T:
    """An instance of the dataclass `schema`. `prefix` is its place in the whole config."""
    try:
        settings = OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(schema), values))
    except ConfigKeyError as error:
        raise InputError(f"unknown config key {prefix}{error.full_key}") from None
    except OmegaConfBaseException as error:
        raise InputError(f"{prefix}{error.full_key or 'config'}: {first_line(error)}") from None
    for key, value in _flattened(asdict(cast(Any, settings)), prefix):
        _check(key, value)
    return cast(T, settings)


def _flattened(values: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, list):
            if not value and key != "compare_seeds":
                raise InputError(f"{prefix}{key} is empty")
            yield from ((prefix + key, item) for item in value)
        elif not isinstance(value, dict):
            yield prefix + key, value
        elif key not in ("options", "seed"):  # these have schemas of their own
            yield from _flattened(value, f"{prefix}{key}.")


def _check(key: str, value: Any) -> None:
    if key.startswith("baseline.grids.") and key not in _RANGES:
        raise InputError(f"unknown config key {key}")
    if key.startswith("baseline.grids.") and not isinstance(value, int | float):
        raise InputError(f"{key} must hold numbers, not {value}")
    if key in _CHOICES and value not in _CHOICES[key]:
        choices = ", ".join(str(choice) for choice in _CHOICES[key] if choice)
        raise InputError(f"{key} must be one of {choices}, not {value}")
    if isinstance(value, int | float):
        low, high = _RANGES.get(key, (0, math.inf))
        if not (low <= value <= high and math.isfinite(value)):
            allowed = f"{low} or more" if high == math.inf else f"from {low} to {high}"
            raise InputError(f"{key} must be {allowed}, not {value}")
    if key == "thermal.palette" and not palettes.is_palette_setting(value):
        names = ", ".join(("auto", *palettes.NAMES, palettes.BRIGHTNESS))
        raise InputError(f"{key} must be one of {names}, or colours as 0000ff-ff0000; not {value}")
    if key == "seed.segmenter_size" and value % 32:
        raise InputError(f"{key} must be a multiple of 32, not {value}")
