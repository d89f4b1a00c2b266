"""The schema of every setting. The values, and what they mean, are in `configs/`."""

from dataclasses import asdict, dataclass, fields
from typing import Any


@dataclass
class SeedSettings:
    name: str
    path: str | None
    view: str | None
    fixed: bool


@dataclass
class DetectorSamSettings(SeedSettings):
    detector: str
    segmenter: str
    min_score: float
    lying: bool
    segmenter_size: int


@dataclass
class BackgroundSettings(SeedSettings):
    frames: int
    threshold: float


@dataclass
class FcnSettings(SeedSettings):
    architecture: str
    weights: str | None


@dataclass
class ThermalSettings:
    palette: str
    polarity: str
    scale: float | None


@dataclass
class NetworkSettings:
    name: str
    backbone: str
    weights: str | None
    width: int
    stride: int
    global_gates: bool
    scales: int


@dataclass
class DescriptorSettings:
    name: str
    standardize: bool


@dataclass
class MatcherSettings:
    rig: str
    radius: int
    pool: int
    alpha: float
    truncation: float
    gamma: float
    iterations: int
    subpixel_sigma: float
    filter_sigma: float
    filter_contrast: float
    _target_: str | None
    options: dict[str, Any]


@dataclass
class FusionSettings:
    unary: str
    thermal_weight: float
    color_floor: float
    lone_weight: float
    lone_reach: float
    trust: str
    guidance: str
    tolerance: float

    @property
    def learns_trust(self) -> bool:
        return self.trust == "learned" and self.unary == "log_odds"


@dataclass
class CrfSettings:
    name: str
    bilateral_weight: float
    spatial_weight: float
    bilateral_sigma: float
    person_reach: float
    threshold: float
    min_peak: float
    color_sigma: float
    spatial_sigma: float
    iterations: int


@dataclass
class PipelineSettings:
    """All that prediction needs, and all the settings that a checkpoint stores."""

    size: int
    thermal: ThermalSettings
    network: NetworkSettings
    descriptor: DescriptorSettings
    matcher: MatcherSettings
    fusion: FusionSettings
    crf: CrfSettings

    def pipeline_values(self) -> dict[str, Any]:
        """These settings as plain containers, without those that a subclass adds."""
        values = asdict(self)
        return {field.name: values[field.name] for field in fields(PipelineSettings)}


@dataclass
class PretrainSettings:
    pairs: int
    iterations: int
    penalty: float


@dataclass
class TrainSettings:
    steps: int
    batch_size: int
    accumulate: int
    crop: int
    person_share: float
    decoy_share: float
    zoom: float
    skew: float
    jitter: float
    recolor_share: float
    paste_share: float
    optimizer: str
    lr: float
    trunk_lr: float
    frozen_stride: int
    momentum: float
    weight_decay: float
    schedule: str
    warm_up: float
    average: bool
    dice_weight: float
    anchor: bool
    workers: int

    @property
    def passes(self) -> int:
        return self.steps * self.accumulate


@dataclass
class SyntheticSettings:
    """Length and size of each scene. `frames` sets how finely one fixed story is sampled."""

    frames: int = 40
    width: int = 320
    height: int = 240
    seed: int = 0


@dataclass
class DataSettings:
    root: str | None
    color: str | None
    thermal: str | None
    source: str | None
    split: str | None
    max_pairs: int
    video_rate: float
    train_frames: int
    test_frames: int
    synthetic: SyntheticSettings


@dataclass
class SyncSettings:
    """Has defaults, so that files can be paired without a whole config."""

    offset: float | None = None
    drift: float = 0.0
    max_offset: float = 30.0
    tolerance: float | None = None

    def on_color_clock(self, thermal_seconds: Any) -> Any:
        return (thermal_seconds - (self.offset or 0)) / (1 + self.drift)


@dataclass
class RegionSettings:
    threshold: float
    min_area: float
    otsu_mm: float
    small_otsu_mm: float
    step: float
    flow_size: int


@dataclass
class MixtureSettings:
    components: list[int]
    tolerances: list[float]
    thresholds: list[float]


@dataclass
class BaselineSettings:
    background_frames: int | None
    object_overlap: float
    subject_overlap: float
    hog_svm: bool
    regions: RegionSettings
    mixtures: MixtureSettings
    fusions: list[str]
    grids: dict[str, dict[str, list[Any]]]


@dataclass
class WandbSettings:
    mode: str
    project: str
    media: bool


@dataclass
class RunSettings(PipelineSettings):
    method: str
    run_dir: str | None
    checkpoint: str | None
    calibration: str | None
    compare_seeds: list[str]
    overwrite: bool
    rounds: int
    random_seed: int
    device: str
    cache_dir: str | None
    data: DataSettings
    sync: SyncSettings
    seed: Any  # one of the three seed schemas, by its name
    pretrain: PretrainSettings | None
    train: TrainSettings
    baseline: BaselineSettings
    wandb: WandbSettings
