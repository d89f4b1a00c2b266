"""From both views' own probabilities and the flows between them to one view's final probability."""

from dataclasses import asdict
from functools import partial

import numpy as np

from cosegnet.errors import InputError
from cosegnet.fusion.crf import dense_crf
from cosegnet.fusion.guidance import fill_holes, fused_guidance
from cosegnet.fusion.regions import refine_regions
from cosegnet.fusion.trust import Trust, evidence
from cosegnet.fusion.unary import log_odds_fusion, max_fusion
from cosegnet.imaging import as_rgb
from cosegnet.matching.warping import on_grid_of
from cosegnet.settings import CrfSettings, FusionSettings
from cosegnet.views import View, Views


class Fuser:
    def __init__(
        self, settings: FusionSettings, crf: CrfSettings, trust: Trust | None = None
    ) -> None:
        self.settings, self.crf_settings = settings, crf
        self.trust = trust if settings.learns_trust else None
        solve = dense_crf
        if crf.name == "pydensecrf":
            try:
                from cosegnet.fusion.reference_crf import reference_crf
            except ImportError:
                raise InputError("crf=pydensecrf needs `pip install pydensecrf2`") from None
            solve = reference_crf
        parameters = asdict(crf)
        del parameters["name"], parameters["person_reach"]
        self.crf = partial(solve, **parameters)

    def fuse(
        self,
        view: View,
        images: Views[np.ndarray],
        probabilities: Views[np.ndarray],
        flow: np.ndarray,
        valid: np.ndarray,
    ) -> np.ndarray:
        """(H, W) float32 on `view`'s grid. `flow` leads from there to the other view."""
        images, probabilities = (on_grid_of(view, pair, flow) for pair in (images, probabilities))
        unary = np.where(valid, self.fixed_unary(view, probabilities), probabilities[view])
        if self.trust:
            where, features = evidence(images, probabilities, valid)
            unary[where] = self.trust.corrected(features, unary[where])
        if self.settings.guidance == "own":
            return self.refine(unary, images[view])
        other = fill_holes(images.opposite(view), valid)
        color, thermal = (images.color, other) if view == "color" else (other, images.thermal)
        return self.refine(unary, fused_guidance(color, thermal))

    def refine(self, probability: np.ndarray, guidance: np.ndarray) -> np.ndarray:
        """The CRF alone, guided by a grey or three-channel image."""
        probability, guidance, crf = probability.clip(0, 1), as_rgb(guidance), self.crf_settings
        if crf.person_reach and crf.iterations:
            reaches = crf.person_reach, crf.bilateral_sigma
            return refine_regions(probability, guidance, self.crf, *reaches)
        return self.crf(probability, guidance)

    def fixed_unary(self, view: View, probabilities: Views[np.ndarray]) -> np.ndarray:
        """Fuse two probabilities on one grid by the configured rule, with nothing learned."""
        if self.settings.unary == "own":
            return probabilities[view]
        color, thermal = probabilities.map(lambda probability: probability.clip(0, 1))
        if self.settings.unary == "max":
            return max_fusion(color, thermal)
        # In the dark, the colour view is sure that nobody is there. It must not have a veto.
        color = np.maximum(color, self.settings.color_floor)
        share = self.settings.thermal_weight
        return log_odds_fusion(color, thermal, 2 - 2 * share, 2 * share)
