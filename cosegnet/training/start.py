"""The network that a run starts from: an ImageNet backbone, or an earlier model."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import torch

from cosegnet.core.config import override_key
from cosegnet.core.errors import InputError
from cosegnet.core.settings import RunSettings
from cosegnet.inference.checkpoint import Checkpoint
from cosegnet.inference.pretrained import starting_network
from cosegnet.method.network.model import CoSegNet
from cosegnet.training.fit.averaging import AveragedModel


def adopt_checkpoint(
    settings: RunSettings, overrides: Sequence[str]
) -> tuple[RunSettings, CoSegNet | None]:
    """The model to start from, if one is named, and the settings with that model's shape.

    It knows people already, so it is pretrained only if the command itself asks for that.
    """
    if settings.checkpoint is None:
        return settings, None
    network = Checkpoint.load(Path(settings.checkpoint)).network
    named = {override_key(override) for override in overrides}
    named |= {"network.name"} if "network" in named else set()
    if "network.scales" in named:  # it is not in the weights
        network.settings = replace(network.settings, scales=settings.network.scales)
    for key, value in asdict(network.settings).items():
        asked = getattr(settings.network, key)
        if f"network.{key}" in named and key != "weights" and asked != value:
            raise InputError(f"network.{key} is {value} in {settings.checkpoint}, not {asked}")
    pretrain = settings.pretrain if any(key.split(".")[0] == "pretrain" for key in named) else None
    return replace(settings, network=network.settings, pretrain=pretrain), network


def starting_model(
    settings: RunSettings, adopted: CoSegNet | None, device: torch.device
) -> AveragedModel:
    torch.manual_seed(settings.random_seed)
    network = adopted or starting_network(settings.network)
    is_pretrained = bool(adopted or settings.network.weights)
    return AveragedModel(network.to(device).eval(), settings.train.average, is_pretrained)
