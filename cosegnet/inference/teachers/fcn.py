"""Seeds from torchvision's FCN with PASCAL VOC labels: the paper's kind of start."""

from pathlib import Path

import numpy as np
import torch
import torchvision

from cosegnet.core.errors import InputError, first_line
from cosegnet.core.settings import FcnSettings
from cosegnet.core.views import View
from cosegnet.method.network.model import as_batch, normalize

_VOC_CLASSES = 21
_VOC_PERSON = 15


def weights_file(settings: FcnSettings) -> Path:
    """The user's file, or torchvision's own weights in its usual cache."""
    if settings.weights is not None:
        path = Path(settings.weights).expanduser()
        if not path.is_file():
            raise InputError(f"seed.weights: {path} is not a file")
        return path
    weights = torchvision.models.get_model_weights(settings.architecture).DEFAULT
    try:
        weights.get_state_dict(check_hash=True, weights_only=True)
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"cannot download {weights.url} ({first_line(error)}); fetch it elsewhere and set "
            "seed.weights=FILE"
        ) from None
    return Path(torch.hub.get_dir(), "checkpoints", weights.url.rsplit("/", 1)[1])


class FcnTeacher:
    def __init__(self, architecture: str, weights: Path, device: torch.device) -> None:
        self.device = device
        self.model = torchvision.models.get_model(
            architecture, weights=None, weights_backbone=None, num_classes=_VOC_CLASSES
        )
        try:
            state = torch.load(weights, map_location="cpu", weights_only=True)
            self.model.load_state_dict({key: state[key] for key in self.model.state_dict()})
        except Exception:  # a foreign file fails in many ways
            raise InputError(f"{weights} does not hold VOC weights for {architecture}") from None
        self.model.to(device).eval()

    @torch.inference_mode()
    def person_probability(self, image: np.ndarray, view: View) -> np.ndarray:
        scores = self.model(normalize(as_batch(image, self.device)))["out"]
        return scores.softmax(dim=1)[0, _VOC_PERSON].cpu().numpy()
