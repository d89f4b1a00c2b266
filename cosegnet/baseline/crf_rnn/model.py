"""The network with a CRF layer for each view. The views never see each other."""

import numpy as np
import torch
from torch import nn

from cosegnet.baseline.crf_rnn.layer import CrfLayer
from cosegnet.core.views import VIEWS, View
from cosegnet.fusion.crf import CrfParameters
from cosegnet.fusion.mean_field import MIN_PROBABILITY
from cosegnet.method.network.model import CoSegNet
from cosegnet.method.network.predictor import Predictor
from cosegnet.method.ops.imaging import as_rgb

USUAL_SIZE = 640
# In pixels at that size. The reach must fit in a training crop, or training sees another CRF.
_BILATERAL_SIGMA, _SPATIAL_SIGMA = 30.0, 3.0


class CrfRnn(nn.Module):
    def __init__(self, network: CoSegNet, size: int) -> None:
        super().__init__()
        scale = size / USUAL_SIZE
        start = CrfParameters(
            bilateral_sigma=_BILATERAL_SIGMA * scale, spatial_sigma=_SPATIAL_SIGMA * scale
        )
        self.network = network
        self.crfs = nn.ModuleDict({view: CrfLayer(start) for view in VIEWS}).to(network.device)
        self.without_crf = Predictor(network, focus=False)

    @torch.no_grad()
    def person_probability(self, image: np.ndarray, view: View) -> np.ndarray:
        unary, guidance = (
            torch.tensor(one, device=self.network.device)[None]
            for one in (self.without_crf.person_probability(image, view), as_rgb(image))
        )
        return self.crfs[view](unary.logit(MIN_PROBABILITY), guidance)[0].sigmoid().cpu().numpy()
