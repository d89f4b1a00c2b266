"""From both views' own probabilities and the flows between them to one view's final probability."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from functools import cached_property

import cv2
import numpy as np

from cosegnet.core.arrays import WHOLE, Array, Window, cut, grid_shape, is_batch, namespace
from cosegnet.core.errors import InputError
from cosegnet.core.settings import CrfSettings, FusionSettings
from cosegnet.core.views import View, Views
from cosegnet.fusion.crf import CrfParameters, dense_crf
from cosegnet.fusion.guidance import fill_holes, fused_guidance
from cosegnet.fusion.guided import refine_along_edges
from cosegnet.fusion.regions import Patch, refine_regions
from cosegnet.fusion.trust import Trust, conditions
from cosegnet.fusion.unary import log_odds_fusion, max_fusion, scaled_log_odds
from cosegnet.method.matching.warping import landing_points, on_grid_of
from cosegnet.method.ops.imaging import as_rgb, resize, sample
from cosegnet.method.ops.windows import CELL, covering_windows, highest_in_cells

_STEP = 8  # pixels between the places at which the other view is asked for hints


class Fuser:
    def __init__(
        self,
        settings: FusionSettings,
        crf: CrfSettings,
        trust: Trust | None = None,
        focus: bool = True,
    ) -> None:
        self.settings, self.crf_settings, self.focus = settings, crf, focus
        self.trust = trust if settings.learns_trust else None
        self._parameters = CrfParameters(*(getattr(crf, f.name) for f in fields(CrfParameters)))
        self._crf: Callable[..., Array] = dense_crf
        if crf.name == "pydensecrf":
            try:
                from cosegnet.fusion.reference_crf import reference_crf
            except ImportError:
                raise InputError(
                    "crf=pydensecrf needs the extra cosegnet[reference]: run `pip install Cython "
                    "setuptools && pip install --no-build-isolation pydensecrf2`"
                ) from None
            self._crf = reference_crf

    def for_seed(self) -> Fuser:
        """Heads mark too little, and are leaned towards people. Seeds mark too much."""
        crf = replace(self.crf_settings, threshold=0.5, large_threshold=0.5, min_peak=0.5)
        settings = replace(self.settings, lone_weight=1.0, lone_reach=0.0)
        return Fuser(settings, crf, self.trust, focus=False)  # a seed counts where it is low too

    def fuse(
        self,
        view: View,
        images: Views[Array],
        probabilities: Views[Array],
        flow: Array,
        valid_in: Callable[[Window], Array],
    ) -> Array:
        """(H, W) float32 on `view`'s grid (Choi et al., section 2.4).

        Each image and probability is on its own camera's grid. The (H, W, 2) `flow` leads from
        `view` to the other. `valid_in` says where in a window it counts.
        """
        unary = self._lone(probabilities[view])
        if self.settings.unary != "own":
            share = self.settings.thermal_weight
            if self.trust:
                coarse = self.trust.thermal_share(share, conditions(on_grid_of(view, images, flow)))
                share = resize(coarse, grid_shape(unary))
            for window in self._worth_fusing(view, probabilities, flow):
                both = on_grid_of(view, probabilities, flow, window)
                joint = self._joint(both, cut(share, window) if self.trust else share)
                own = cut(unary, window)
                own[...] = namespace(own).where(valid_in(window), joint, own)
        if self.settings.guidance == "own":
            return self._refine(unary, lambda window: as_rgb(cut(images[view], window)))

        def guidance(window: Window) -> Array:
            seen = on_grid_of(view, images, flow, window)
            other = seen.opposite(view)
            if not (valid := valid_in(window)).all():
                other = fill_holes(other, valid)
            if view == "color":
                return fused_guidance(seen.color, other)
            return fused_guidance(other, seen.thermal)

        return self._refine(unary, guidance)

    def _worth_fusing(self, view: View, probabilities: Views[Array], flow: Array) -> list[Window]:
        """Elsewhere both views are too low for a person, whether they are fused or not."""
        if not (self.focus and self._works_by_regions) or is_batch(flow):
            return [WHOLE]
        peaks = probabilities.map(lambda one: highest_in_cells(one, _STEP))
        landings = landing_points(flow, np.s_[::_STEP, ::_STEP]) / _STEP
        theirs = sample(cv2.dilate(peaks.opposite(view), None), landings)
        highest = highest_in_cells(np.maximum(peaks[view], theirs), CELL // _STEP)
        is_likely, may_peak = (highest > level for level in self._needed)
        _, regions = cv2.connectedComponents(is_likely.view(np.uint8))
        return covering_windows(is_likely & np.isin(regions, regions[may_peak]), 1)

    @cached_property
    def _needed(self) -> list[float]:
        """What one of the views must exceed for a region to start, and for it to be a person."""
        levels, crf = np.linspace(0, 1, 201, dtype=np.float32), self.crf_settings
        highest = self._highest(Views(levels, levels))
        limits = crf.threshold, crf.min_peak
        return [float(levels[highest <= limit].max(initial=-1)) for limit in limits]

    @property
    def _works_by_regions(self) -> bool:
        return bool(self.crf_settings.iterations and self.crf_settings.person_reach)

    def _highest(self, probabilities: Views[Array]) -> np.ndarray:
        """The most that any unary could make of these."""
        shares = (0, 1) if self.trust else (self.settings.thermal_weight,)
        joint = (self._joint(probabilities, share) for share in shares)
        return np.max([*probabilities.map(self._lone), *joint], axis=0)

    def finds_nobody(self, probabilities: Views[np.ndarray]) -> bool:
        """Whether `fuse` would mark no pixel, even if the flow joined both views' highest."""
        highest = self._highest(probabilities.map(np.max))
        return self._works_by_regions and bool(highest < self.crf_settings.min_peak)

    def alone(self, probability: Array, image: Array) -> Array:
        """One view's final probability without the other, guided by its own image."""
        if self.settings.lone_reach:
            return refine_along_edges(self._lone(probability), image, self.settings.lone_reach)
        return self._refine(self._lone(probability), lambda window: as_rgb(cut(image, window)))

    def weighted(self, probabilities: Views[Array], thermal_share: Array) -> Array:
        """The sum of log-odds, for two probabilities on one grid."""
        # In the dark, the colour view is sure that nobody is there. It must not have a veto.
        color = probabilities.color.clip(min=self.settings.color_floor)
        weight = 2 * thermal_share
        return log_odds_fusion(color, probabilities.thermal, 2 - weight, weight)

    def _lone(self, probability: Array) -> Array:
        # Two views' weights add up to 2. At half that, the CRF erases small, faint people.
        return scaled_log_odds(probability.clip(0, 1), self.settings.lone_weight)

    def _joint(self, probabilities: Views[Array], thermal_share: Array) -> Array:
        if self.settings.unary == "max":
            return max_fusion(*probabilities.map(lambda probability: probability.clip(0, 1)))
        return self.weighted(probabilities, thermal_share)

    def _refine(self, probability: Array, guidance: Callable[[Window], Array]) -> Array:
        probability, crf = probability.clip(0, 1), self.crf_settings
        if not crf.iterations:
            return probability
        if crf.person_reach:
            return refine_regions(probability, guidance, self._solve, crf)
        return self._solve([Patch(probability, guidance(WHOLE), crf.bilateral_sigma)])[0]

    def _solve(self, patches: Sequence[Patch]) -> list[Array]:
        if is_batch(patches[0].probability):
            from cosegnet.fusion.batched_crf import solve_patches

            return solve_patches(patches, self._parameters)
        return [self._crf(**vars(self._parameters) | vars(patch)) for patch in patches]
