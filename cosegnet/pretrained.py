"""A network that starts from its backbone's ImageNet weights."""

from safetensors import SafetensorError
from safetensors.torch import load_file

from cosegnet.errors import InputError, first_line
from cosegnet.hub import model_folder
from cosegnet.network.model import CoSegNet
from cosegnet.settings import NetworkSettings


def starting_network(settings: NetworkSettings) -> CoSegNet:
    path = model_folder(settings.weights) / "model.safetensors" if settings.weights else None
    try:
        return CoSegNet(settings, load_file(path) if path else None)
    except (OSError, SafetensorError, KeyError, RuntimeError, ValueError) as error:
        raise InputError(
            f"cannot start {settings.backbone} from {path or 'noise'}: {first_line(error)}"
        ) from None
