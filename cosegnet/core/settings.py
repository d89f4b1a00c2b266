"""The type and the allowed range of every setting. Values and their meanings are in `configs/`."""

import re
from dataclasses import asdict, dataclass, fields
from typing import Annotated, Any, Literal, TypedDict, dataclass_transform

from pydantic import Field, ValidateAs, with_config

from cosegnet.core.constraints import such_that, within
from cosegnet.core.views import View

PALETTES = (
    *("iron", "inferno", "magma", "plasma", "viridis", "cividis", "hot", "jet", "turbo", "parula"),
    *("jet_matplotlib", "rainbow", "rainbow_flir", "rainbow_hc"),
    *("rainbow_matplotlib", "rainbow_opencv"),
)
_NAMED = ("auto", *PALETTES, "brightness")
_PALETTE = re.compile("|".join([*_NAMED, r"(?i:[0-9a-f]{6}(-[0-9a-f]{6})+)"]))
_A_PALETTE = f"one of {', '.join(_NAMED)}, or colours as 0000ff-ff0000"

type Count = Annotated[int, within(1)]
type Whole = Annotated[int, within(0)]
type Amount = Annotated[float, within(0)]
type Share = Annotated[float, within(0, 1)]
# Which values of a mask are people. None leaves it to the file, which must then be unambiguous.
type PersonValues = Whole | list[Whole] | Literal["all"] | None
type Some[T] = Annotated[list[T], Field(min_length=1)]


@dataclass_transform(frozen_default=True)
def _settings[T](cls: type[T]) -> type[T]:
    """A frozen dataclass. A name such as `wandb.project=2024` may look like a number."""
    return with_config(coerce_numbers_to_str=True)(dataclass(frozen=True)(cls))


@_settings
class SeedSettings:
    name: str
    path: str | None
    view: View | None
    fixed: bool
    person: PersonValues


@_settings
class DetectorSamSettings(SeedSettings):
    name: Literal["detector_sam"]
    detector: str
    segmenter: str
    min_score: Annotated[float, within(0.1, 1)]
    lying: bool
    time: bool
    int8: bool
    segmenter_size: Annotated[
        int, within(128, 1024), such_that(lambda size: size % 32 == 0, "a multiple of 32")
    ]


@_settings
class BackgroundSettings(SeedSettings):
    name: Literal["background"]
    frames: Annotated[int, within(5, 500)]
    threshold: Annotated[float, within(1, 255)]


@_settings
class FcnSettings(SeedSettings):
    name: Literal["fcn"]
    architecture: Literal["fcn_resnet50", "fcn_resnet101"]
    weights: str | None


type TeacherSettings = DetectorSamSettings | BackgroundSettings | FcnSettings


@_settings
class ThermalSettings:
    palette: Annotated[str, such_that(_PALETTE.fullmatch, _A_PALETTE)]
    polarity: Literal["auto", "white_hot", "black_hot"]
    scale: Annotated[float, within(0.05, 1)] | None


type Crop = (
    Literal["left", "right", "top", "bottom", "whole"] | tuple[Whole, Whole, Count, Count] | None
)


@_settings
class CropSettings:
    """The part of each camera's files that is its picture. Checkpoints do not store it."""

    color: Crop = None
    thermal: Crop = None


@_settings
class NetworkSettings:
    name: Literal["light", "vgg16_fcn"]
    backbone: str
    weights: str | None
    width: Annotated[int, within(1, 4096)]
    stride: Literal[8, 16, 32]
    global_gates: bool
    scales: Annotated[int, within(1, 3)]
    instances: bool


@_settings
class DescriptorSettings:
    name: Literal["gradients", "trunk"]
    standardize: bool


@_settings
class MatcherSettings:
    rig: Literal["estimate", "resize"]
    radius: Annotated[int, within(0, 24)]
    pool: Annotated[int, within(1, 8)]
    alpha: Amount
    truncation: Amount
    gamma: Amount
    iterations: Whole
    subpixel_sigma: Annotated[float, within(0.1, 100)]
    filter_sigma: Annotated[float, within(1, 1000)]
    filter_contrast: Annotated[float, within(1, 1000)]
    _target_: str | None
    options: dict[str, Any]


@_settings
class FusionSettings:
    unary: Literal["log_odds", "max", "own"]
    thermal_weight: Share
    color_floor: Annotated[float, within(0, 0.5)]
    lone_weight: Annotated[float, within(0.1, 10)]
    lone_reach: Annotated[float, within(0, 0.25)]
    trust: Literal["learned", "fixed"]
    guidance: Literal["fused", "own"]
    tolerance: Amount

    @property
    def learns_trust(self) -> bool:
        return self.trust == "learned" and self.unary == "log_odds"


@_settings
class CrfSettings:
    name: Literal["compiled", "pydensecrf"]
    bilateral_weight: Amount
    spatial_weight: Amount
    bilateral_sigma: Annotated[float, within(1)]
    person_reach: Amount
    threshold: Annotated[float, within(0.001, 0.5)]
    large_threshold: Annotated[float, within(0.001, 0.9)]
    min_peak: Annotated[float, within(0, 0.999)]
    color_sigma: Annotated[float, within(1)]
    spatial_sigma: Annotated[float, within(0.1, 100)]
    iterations: Whole


@_settings
class PeopleSettings:
    min_score: Share
    overlap: Annotated[float, within(0.1, 0.9)]
    support: Share
    # Checkpoints do not store these.
    track: bool = True
    focus: bool = True


@_settings
class PipelineSettings:
    """All that prediction needs, and all the settings that a checkpoint stores."""

    size: Annotated[int, within(64, 2048)]
    thermal: ThermalSettings
    crop: CropSettings
    network: NetworkSettings
    descriptor: DescriptorSettings
    matcher: MatcherSettings
    fusion: FusionSettings
    crf: CrfSettings
    people: PeopleSettings

    def pipeline_values(self) -> dict[str, Any]:
        """These settings as plain containers, without those that a subclass adds."""
        values = asdict(self)
        return {field.name: values[field.name] for field in fields(PipelineSettings)}


@_settings
class PretrainSettings:
    pairs: Count
    iterations: Count
    penalty: Amount


@_settings
class TrainSettings:
    steps: Count
    batch_size: Count
    accumulate: Count
    crop: Annotated[int, within(64, 2048)]
    person_share: Share
    decoy_share: Share
    zoom: Annotated[float, within(1, 8)]
    far_share: Share
    skew: Annotated[float, within(0, 0.5)]
    jitter: Share
    recolor_share: Share
    invert_share: Share
    degrade_share: Share
    foreign_share: Share
    paste_share: Share
    optimizer: Literal["muon", "adamw", "sgd"]
    lr: Amount
    trunk_lr: Amount
    frozen_stride: Whole
    momentum: Annotated[float, within(0, 0.999)]
    weight_decay: Amount
    schedule: Literal["cosine", "constant"]
    warm_up: Share
    average: bool
    dice_weight: Amount
    anchor: bool
    workers: Whole

    @property
    def passes(self) -> int:
        return self.steps * self.accumulate


@_settings
class SyntheticSettings:
    """Length and size of each scene. `frames` sets how finely one fixed story is sampled."""

    frames: Whole = 40
    width: Whole = 320
    height: Whole = 240
    seed: Whole = 0


@_settings
class DataSettings:
    root: str | None
    color: str | None
    thermal: str | None
    pairs: str | None
    person: PersonValues
    source: Literal["synthetic", "vap"] | None
    split: Literal["train", "val", "test", "test_day", "test_night", "video"] | None
    max_pairs: Count
    video_rate: Annotated[float, within(0.001)]
    train_frames: Count
    test_frames: Count
    synthetic: SyntheticSettings


@_settings
class SyncSettings:
    """Has defaults, so that files can be paired without a whole config."""

    offset: Annotated[float, within(-1e10, 1e10)] | None = None
    drift: Annotated[float, within(-0.9, 9)] = 0.0
    max_offset: Annotated[float, within(0, 600)] = 30.0
    tolerance: Amount | None = None

    def on_color_clock(self, thermal_seconds: Any) -> Any:
        return (thermal_seconds - (self.offset or 0)) / (1 + self.drift)


@_settings
class RegionSettings:
    threshold: Annotated[float, within(0.5, 100)]
    min_area: Annotated[float, within(1e-5, 1)]
    otsu_mm: Annotated[float, within(10)]
    small_otsu_mm: Annotated[float, within(10)]
    step: Amount
    flow_size: Annotated[int, within(32)]


@_settings
class MixtureSettings:
    components: Some[Annotated[int, within(1, 1000)]]
    tolerances: Some[Amount]
    thresholds: Some[Annotated[float, within(-100, 100)]]


# For each learner, its parameters and the range of each. A whole number stays an int.
_GRIDS = {
    "random_forest": {"trees": within(1), "depth": within(1), "share": within(0.01, 1)},
    "adaboost": {"stumps": within(1)},
    "mlp": {"neurons": within(1)},
    "svm_linear": {"c": within(1e-12)},
    "svm_rbf": {"c": within(1e-12), "gamma": within(1e-12)},
}


def _schema_of(grids: Any) -> Any:
    if not isinstance(grids, dict):
        return Some[Annotated[Any, grids]]
    keys = {key: _schema_of(value) for key, value in grids.items()}
    return TypedDict("Grid", keys, total=False)  # type: ignore[operator]


@_settings
class BaselineSettings:
    background_frames: Count | None
    object_overlap: Share
    subject_overlap: Share
    hog_svm: bool
    regions: RegionSettings
    mixtures: MixtureSettings
    fusions: Some[Literal["random_forest", "adaboost", "mlp", "svm_linear", "svm_rbf"]]
    grids: Annotated[dict[str, dict[str, list[Any]]], ValidateAs(_schema_of(_GRIDS), dict)]


@_settings
class WandbSettings:
    mode: Literal["offline", "online", "disabled"]
    project: str
    media: bool


@_settings
class RunSettings(PipelineSettings):
    method: Literal["neural", "baseline", "compare"]
    run_dir: str | None
    checkpoint: str | None
    calibration: str | None
    compare_seeds: list[Literal["background", "detector_sam", "fcn"]]
    compare_rivals: list[Literal["crf_rnn", "buys"]]
    overwrite: bool
    rounds: Whole
    stop_early: bool
    random_seed: Annotated[int, within(0, 2**32 - 1)]
    device: str
    cache_dir: str | None
    data: DataSettings
    sync: SyncSettings
    seed: Annotated[TeacherSettings, Field(discriminator="name")]
    pretrain: PretrainSettings | None
    train: TrainSettings
    baseline: BaselineSettings
    wandb: WandbSettings
