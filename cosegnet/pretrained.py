"""A network that starts from its backbone's ImageNet weights."""

import timm
from safetensors import SafetensorError
from safetensors.torch import load_file

from cosegnet.errors import InputError
from cosegnet.hub import model_folder
from cosegnet.network.model import CoSegNet
from cosegnet.settings import NetworkSettings


def starting_network(settings: NetworkSettings) -> CoSegNet:
    if not timm.is_model(settings.backbone):
        raise InputError(f"network.backbone: timm has no model named {settings.backbone}")
    if settings.weights is None:
        return CoSegNet(settings)
    path = model_folder(settings.weights) / "model.safetensors"
    try:
        return CoSegNet(settings, load_file(path))
    except (OSError, SafetensorError, KeyError, RuntimeError):
        raise InputError(f"{path} does not hold timm weights for {settings.backbone}") from None
