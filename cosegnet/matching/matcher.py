"""Dense matching in both directions: the plug-in interface and the built-in SIFT-flow matcher."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import cv2
import numpy as np

from cosegnet.imaging import pixel_grid, resize
from cosegnet.matching.descriptors import STRIDE, Describe
from cosegnet.matching.rig import Rig, rig_landings
from cosegnet.matching.solver import cost_volume, minimize
from cosegnet.matching.warping import inside, sample
from cosegnet.settings import MatcherSettings
from cosegnet.views import View, Views, each_view_at_once


@dataclass(frozen=True)
class MatchInput:
    """What a matcher is given. The two views may differ in shape."""

    images: Views[np.ndarray]  # uint8: (H, W, 3) RGB and (H, W) thermal
    probabilities: Views[np.ndarray]  # (H, W) float32: each view's own guess at "person"
    rig: Rig
    describe: Describe

    @cached_property
    def descriptors(self) -> Views[np.ndarray]:
        """(H / 4, W / 4, C) float32 for each image, computed when first asked for."""
        return self.images.map(self.describe)


class Matcher(Protocol):
    def __call__(self, pair: MatchInput) -> tuple[np.ndarray, np.ndarray]:
        """The (H, W, 2) flows from colour to thermal and from thermal to colour."""


class SiftFlow:
    """Lays the thermal view over the colour view by the rig, and solves for what is left."""

    def __init__(self, settings: MatcherSettings) -> None:
        self.settings = settings

    def __call__(self, pair: MatchInput) -> tuple[np.ndarray, np.ndarray]:
        color_shape, thermal_shape = (image.shape[:2] for image in pair.images)
        landings = rig_landings(pair.rig, color_shape, thermal_shape)
        images, people = (
            Views(both.color, sample(both.thermal, landings.color))
            for both in (pair.images, pair.probabilities)
        )
        overlap = inside(landings.color, thermal_shape).astype(np.float32)

        def evidence(view: View) -> np.ndarray:
            descriptors = pair.describe(images[view])
            if self.settings.person_weight:
                cue = (
                    2 * resize(people[view], descriptors.shape) - 1
                ) * self.settings.person_weight**0.5
                descriptors = np.dstack([descriptors, cue])
            descriptors[resize(overlap, descriptors.shape) < 0.99] = descriptors.mean(axis=(0, 1))
            return descriptors

        descriptors = each_view_at_once(evidence)
        residual = each_view_at_once(
            lambda view: self._residual(descriptors[view], descriptors.opposite(view), images[view])
        )
        in_thermal = _extended(landings.color, residual.color)
        in_color = landings.thermal + sample(residual.thermal, landings.thermal)
        return in_thermal - pixel_grid(color_shape), in_color - pixel_grid(thermal_shape)

    def _residual(self, source: np.ndarray, target: np.ndarray, guide: np.ndarray) -> np.ndarray:
        """The (H, W, 2) flow in pixels between two descriptor maps on one grid."""
        settings = self.settings
        costs = cost_volume(source, target, settings.radius, settings.pool)
        shifts = minimize(
            costs, settings.alpha, settings.truncation, settings.gamma, settings.iterations
        )
        cells = shifts + _fractions(costs, shifts, settings.subpixel_sigma)
        # Nodes cover whole cells, so they may reach a little past the image's far edges.
        covered = np.array(cells.shape[:2]) * settings.pool / source.shape[:2] * guide.shape[:2]
        flow = resize(cells.astype(np.float32) * STRIDE, tuple(np.rint(covered).astype(int)))
        flow = np.ascontiguousarray(flow[: guide.shape[0], : guide.shape[1]])
        return cv2.ximgproc.dtFilter(guide, flow, settings.filter_sigma, settings.filter_contrast)


def _fractions(costs: np.ndarray, shifts: np.ndarray, sigma: float) -> np.ndarray:
    """The sub-cell part of each shift: the vertex of a parabola through the neighbouring costs.

    One node's costs are too noisy for that, so slope and curvature are averaged over the nodes
    within about `sigma` that have nearly the same shift.
    """
    rows, labels, _, columns = costs.shape
    row, column = np.ogrid[:rows, :columns]

    def cost_at(offset: np.ndarray) -> np.ndarray:
        index = np.clip(shifts + offset + labels // 2, 0, labels - 1)
        return costs[row, index[..., 1], index[..., 0], column]

    steps = np.eye(2, dtype=int)
    before, after = (np.dstack([cost_at(sign * step) for step in steps]) for sign in (-1, 1))
    curvature = np.maximum(before + after - 2 * cost_at(0 * steps[0])[..., None], 0) + 1e-3
    moment = (shifts * curvature + (before - after) / 2).astype(np.float32)
    vertex = np.zeros_like(moment)
    for shift in np.unique(shifts):
        same_surface = np.abs(shifts - shift) <= 1
        total, weight = (
            cv2.GaussianBlur(values * same_surface, (0, 0), sigma) for values in (moment, curvature)
        )
        np.divide(total, weight, out=vertex, where=shifts == shift)
    return np.clip(vertex - shifts, -0.75, 0.75)


def _extended(landing: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """Read the rig's landing points at each pixel plus its residual, even past the image's edge."""
    margin = int(np.abs(residual).max()) + 2
    padding = ((margin, margin), (margin, margin), (0, 0))
    padded = np.pad(landing, padding, mode="reflect", reflect_type="odd")
    return sample(padded, pixel_grid(landing.shape) + residual + margin)
