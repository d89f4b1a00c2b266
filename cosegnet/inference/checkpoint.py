"""The checkpoint file, which holds all that prediction needs."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from cosegnet.core.arrays import Shape
from cosegnet.core.constraints import validated
from cosegnet.core.errors import InputError, first_line
from cosegnet.core.settings import PipelineSettings
from cosegnet.core.tensor_files import TensorFormat
from cosegnet.core.views import VIEWS, View
from cosegnet.fusion.trust import Trust
from cosegnet.method.matching.rig import Rig
from cosegnet.method.network.model import CoSegNet

FORMAT = TensorFormat("checkpoint", version=4, earlier=(3,))
_BUILT_IN_MATCHER: dict[str, Any] = {"_target_": None, "options": {}}


@dataclass(frozen=True)
class Cameras:
    """What the training footage was like."""

    color_shape: Shape
    thermal_shape: Shape
    black_hot: bool
    views: tuple[View, ...] = VIEWS


@dataclass(frozen=True)
class Checkpoint:
    settings: PipelineSettings
    network: CoSegNet
    rig: Rig | None
    trust: Trust | None
    round: int
    test_frames: list[str]  # on VAP, the frames that this run kept out of training
    cameras: Cameras | None = None

    def save(self, path: Path) -> None:
        settings = self.settings.pipeline_values()
        settings["matcher"] |= _BUILT_IN_MATCHER
        settings["network"]["weights"] = None  # it may be a private path, and is not needed again
        # These describe files and one job, not cameras.
        del settings["crop"], settings["people"]["track"], settings["people"]["focus"]
        contents = {
            "settings": settings,
            "weights": {name: value.cpu() for name, value in self.network.state_dict().items()},
            "rig": asdict(self.rig) if self.rig else None,
            "trust": asdict(self.trust) if self.trust else None,
            "cameras": asdict(self.cameras) if self.cameras else None,
            "round": self.round,
            "test_frames": self.test_frames,
        }
        FORMAT.write(path, contents)

    @classmethod
    def load(cls, path: Path) -> Checkpoint:
        contents = FORMAT.read(path)
        try:
            # Whatever the file says, it does not get to name code.
            contents["settings"]["matcher"] |= _BUILT_IN_MATCHER
            if contents["format_version"] == 3:
                _migrate_from_3(contents["settings"])
            settings = validated(PipelineSettings, contents["settings"] | {"crop": {}})
            # The caller's random numbers go on as they were.
            with torch.random.fork_rng(devices=[]):
                network = CoSegNet(settings.network)
            network.load_state_dict(contents["weights"])
            rig = Rig(**contents["rig"]) if contents["rig"] else None
            trust = Trust(**contents["trust"]) if contents["trust"] else None
            cameras = Cameras(**contents["cameras"]) if contents["cameras"] else None
            run = contents["round"], contents["test_frames"]
            return cls(settings, network, rig, trust, *run, cameras)
        except (InputError, KeyError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"cannot use the checkpoint {path}: {first_line(error)}") from None


def _migrate_from_3(settings: dict[str, Any]) -> None:
    settings["network"]["instances"] = False
    settings["people"] = {"min_score": 0, "overlap": 0.5, "support": 0}  # unused without votes
    settings["crf"]["large_threshold"] = settings["crf"]["threshold"]
