"""From both views' own probabilities and the flows between them to one view's final probability."""

from dataclasses import asdict

import numpy as np

from cosegnet.errors import InputError
from cosegnet.fusion.crf import dense_crf
from cosegnet.fusion.guidance import fill_holes, fused_guidance
from cosegnet.fusion.unary import log_odds_fusion, max_fusion
from cosegnet.imaging import as_rgb
from cosegnet.matching.warping import landing_points, sample
from cosegnet.settings import CrfSettings, FusionSettings
from cosegnet.views import View, Views


class Fuser:
    def __init__(self, settings: FusionSettings, crf: CrfSettings) -> None:
        self.settings = settings
        self.crf_parameters = {key: value for key, value in asdict(crf).items() if key != "name"}
        self.crf = dense_crf
        if crf.name == "pydensecrf":
            try:
                from cosegnet.fusion.reference_crf import reference_crf
            except ImportError:
                raise InputError("crf=pydensecrf needs `pip install pydensecrf2`") from None
            self.crf = reference_crf

    def fuse(
        self,
        view: View,
        images: Views[np.ndarray],
        probabilities: Views[np.ndarray],
        flow: np.ndarray,
        valid: np.ndarray,
    ) -> np.ndarray:
        """(H, W) float32 on `view`'s grid. `flow` leads from there to the other view."""
        landing = landing_points(flow)
        own = probabilities[view]
        warped = sample(probabilities.opposite(view), landing).clip(0, 1)
        unary = np.where(valid, self._unary(view, own, warped), own)
        if self.settings.guidance == "own":
            return self.refine(unary, images[view])
        other = fill_holes(sample(images.opposite(view), landing), valid)
        color, thermal = (images.color, other) if view == "color" else (other, images.thermal)
        return self.refine(unary, fused_guidance(color, thermal))

    def refine(self, probability: np.ndarray, guidance: np.ndarray) -> np.ndarray:
        """The CRF alone, guided by a grey or three-channel image."""
        return self.crf(probability.clip(0, 1), as_rgb(guidance), **self.crf_parameters)

    def _unary(self, view: View, own: np.ndarray, warped: np.ndarray) -> np.ndarray:
        if self.settings.unary == "own":
            return own
        if self.settings.unary == "max":
            return max_fusion(own, warped)
        color, thermal = (own, warped) if view == "color" else (warped, own)
        # In the dark, the colour view is sure that nobody is there. It must not have a veto.
        color = np.maximum(color, self.settings.color_floor)
        share = self.settings.thermal_weight
        return log_odds_fusion(color, thermal, 2 - 2 * share, 2 * share)
