"""Dense matching in both directions: the plug-in interface and the built-in SIFT-flow matcher."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from cosegnet.core.arrays import Array, as_float, beside, contiguous, grid_of, grid_shape, namespace
from cosegnet.core.settings import MatcherSettings
from cosegnet.core.views import View, Views, each_view_at_once
from cosegnet.method.matching.descriptors import STRIDE, Describe, mean_descriptor
from cosegnet.method.matching.edge_filter import blur_within_edges
from cosegnet.method.matching.rig import Rig, rig_landings
from cosegnet.method.matching.solver import cost_volume, minimize
from cosegnet.method.matching.warping import inside, landing_points
from cosegnet.method.ops.imaging import blur, resize, sample


@dataclass(frozen=True)
class MatchInput:
    """What a matcher is given. The two views may differ in shape."""

    images: Views[Array]  # uint8: (H, W, 3) RGB and (H, W) thermal
    probabilities: Views[Array]  # (H, W) float32: each view's own guess at "person"
    rig: Rig
    describe: Describe

    @cached_property
    def descriptors(self) -> Views[Array]:
        """(H / 4, W / 4, C) float32 for each image, computed when first asked for."""
        return self.images.map(self.describe)


class Matcher(Protocol):
    def __call__(self, pair: MatchInput) -> tuple[Array, Array]:
        """The (H, W, 2) flows from colour to thermal and from thermal to colour."""


class SiftFlow:
    """Lays the thermal view over the colour view by the rig, and solves for what is left.

    The energy is that of Liu, Yuen and Torralba, "SIFT Flow", TPAMI 2011, as Choi et al. use it.
    """

    def __init__(self, settings: MatcherSettings) -> None:
        self.settings = settings

    def __call__(self, pair: MatchInput) -> tuple[Array, Array]:
        color, thermal = pair.images
        xp, margin = namespace(color), STRIDE * (self.settings.radius + 1)
        shapes = grid_shape(color), grid_shape(thermal)
        landings = rig_landings(pair.rig, *shapes).map(lambda points: beside(points, color))
        images = Views(color, sample(thermal, landings.color))
        overlap = as_float(inside(landings.color, shapes[1]))

        def evidence(view: View) -> Array:
            descriptors = pair.describe(images[view])
            seen_by_both = resize(overlap, grid_shape(descriptors))[..., None] >= 0.99
            return xp.where(seen_by_both, descriptors, mean_descriptor(descriptors))

        descriptors = each_view_at_once(evidence)

        def flow(view: View) -> Array:
            residual = self._residual(descriptors[view], descriptors.opposite(view), images[view])
            if view == "thermal":
                landing = landings.thermal + sample(residual, landings.thermal)
            else:  # The residual may lead past the colour image's edge, where the rig goes on.
                wider = beside(rig_landings(pair.rig, *shapes, margin).color, color)
                landing = sample(wider, landing_points(residual) + margin)
            return landing - grid_of(landing)

        flows = each_view_at_once(flow)
        return flows.color, flows.thermal

    def _residual(self, source: Array, target: Array, guide: Array) -> Array:
        """The (H, W, 2) flow in pixels between two descriptor maps on one grid."""
        settings = self.settings
        costs = cost_volume(source, target, settings.radius, settings.pool)
        shifts = minimize(
            costs, settings.alpha, settings.truncation, settings.gamma, settings.iterations
        )
        cells = as_float(shifts) + _fractions(costs, shifts, settings.subpixel_sigma)
        # Filtering at half the size is four times faster, and flow is no sharper than that.
        height, width = (-(-side // 2) for side in grid_shape(guide))
        # Nodes cover whole cells, so they may reach a little past the image's far edges.
        overhang = np.array(grid_shape(cells)) * settings.pool / grid_shape(source)
        covered = np.rint(overhang * (height, width)).astype(int)
        flow = contiguous(resize(cells * STRIDE, tuple(covered.tolist()))[..., :height, :width, :])
        reaches = settings.filter_sigma / 2, settings.filter_contrast
        flow = blur_within_edges(flow, resize(guide, (height, width)), *reaches)
        return resize(flow, grid_shape(guide))


def _fractions(costs: Array, shifts: Array, sigma: float) -> Array:
    """The sub-cell part of each shift: the vertex of a parabola through the neighbouring costs.

    One node's costs are too noisy for that, so slope and curvature are averaged over the nodes
    within about `sigma` that have nearly the same shift.
    """
    xp, (labels, columns), nodes = namespace(costs), costs.shape[-2:], shifts.shape[:-1]
    node = xp.arange(math.prod(nodes), device=costs.device).reshape(nodes)
    first_cost = node // columns * labels * labels * columns + node % columns

    def cost_at(du: int, dv: int) -> Array:
        u, v = (
            (shifts[..., axis] + step + labels // 2).clip(0, labels - 1)
            for axis, step in enumerate((du, dv))
        )
        return costs.reshape(-1)[first_cost + (v * labels + u) * columns]

    before, after = (xp.stack([cost_at(s, 0), cost_at(0, s)], axis=-1) for s in (-1, 1))
    curvature = (before + after - 2 * cost_at(0, 0)[..., None]).clip(min=0) + 1e-3
    whole = as_float(shifts)
    moment = whole * curvature + (before - after) / 2
    vertex = xp.zeros_like(moment)
    for shift in xp.unique(shifts).tolist():
        same_surface = abs(whole - shift) <= 1
        total, weight = (blur(values * same_surface, sigma) for values in (moment, curvature))
        vertex = xp.where(whole == shift, total / weight.clip(min=1e-12), vertex)
    return (vertex - whole).clip(-0.75, 0.75)
