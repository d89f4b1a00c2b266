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
from cosegnet.training.fit.averaging import Learner


def adopt_checkpoint(settings: RunSettings, overrides: Sequence[str]) -> CoSegNet | None:
    """The model to start from, if one is named. `settings.network` then takes its shape.

    It knows people already, so it is pretrained only if the command itself asks for that.
    """
    if settings.checkpoint is None:
        return None
    network = Checkpoint.load(Path(settings.checkpoint)).network
    named = {override_key(override) for override in overrides}
    named |= {"network.name"} if "network" in named else set()
    if "network.scales" in named:  # it is not in the weights
        network.settings = replace(network.settings, scales=settings.network.scales)
    for key, value in asdict(network.settings).items():
        asked = getattr(settings.network, key)
        if f"network.{key}" in named and key != "weights" and asked != value:
            raise InputError(f"network.{key} is {value} in {settings.checkpoint}, not {asked}")
    settings.network = network.settings
    if not any(key.partition(".")[0] == "pretrain" for key in named):
        settings.pretrain = None
    return network


def first_learner(settings: RunSettings, adopted: CoSegNet | None, device: torch.device) -> Learner:
    torch.manual_seed(settings.random_seed)
    network = adopted or starting_network(settings.network)
    is_pretrained = bool(adopted or settings.network.weights)
    return Learner(network.to(device).eval(), settings.train.average, is_pretrained)
