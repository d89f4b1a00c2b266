"""Dense matching in both directions: the plug-in interface and the built-in SIFT-flow matcher."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Protocol

import numpy as np

from cosegnet.core.arrays import (
    Array,
    Shape,
    as_float,
    beside,
    contiguous,
    grid_of,
    grid_shape,
    namespace,
    pixel_grid,
)
from cosegnet.core.settings import MatcherSettings
from cosegnet.core.views import View, Views, each_view_at_once
from cosegnet.method.matching.descriptors import STRIDE, Describe, mean_descriptor
from cosegnet.method.matching.edge_filter import blur_within_edges
from cosegnet.method.matching.rig import Rig, rig_landings
from cosegnet.method.matching.solver import cost_volume, minimize
from cosegnet.method.matching.warping import inside, rescale_points
from cosegnet.method.ops.imaging import blur, resize, sample
from cosegnet.method.ops.windows import cell_grid

_SMALL_SIDE = 320  # pixels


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
        xp, shapes = namespace(color), (grid_shape(color), grid_shape(thermal))
        layout = _layout(pair.rig, *shapes, STRIDE * (self.settings.radius + 1))
        images = Views(color, sample(thermal, beside(layout.landings, color)))

        def evidence(view: View) -> Array:
            descriptors = pair.describe(images[view])
            seen_by_both = beside(layout.overlap(grid_shape(descriptors)), color)
            return xp.where(seen_by_both, descriptors, mean_descriptor(descriptors))

        descriptors = each_view_at_once(evidence)

        def flow(view: View) -> Array:
            residual = self._residual(descriptors[view], descriptors.opposite(view), images[view])
            if view == "thermal":
                change = sample(residual, beside(layout.color_cells, color))
            else:  # The residual may lead past the colour image's edge, where the rig goes on.
                wider, centres = beside(layout.wider, color), beside(layout.centres, color)
                change = sample(wider, centres + residual) - sample(wider, centres)
            return beside(layout.flows[view], color) + resize(change, grid_shape(pair.images[view]))

        flows = each_view_at_once(flow)
        return flows.color, flows.thermal

    def _residual(self, source: Array, target: Array, guide: Array) -> Array:
        """The flow in pixels between two descriptor maps, every `_step` pixels of `guide`."""
        settings, step = self.settings, _step(grid_shape(guide))
        height, width = cell_grid(grid_shape(guide), step)
        costs = cost_volume(source, target, settings.radius, settings.pool)
        shifts = minimize(
            costs, settings.alpha, settings.truncation, settings.gamma, settings.iterations
        )
        cells = as_float(shifts) + _fractions(costs, shifts, settings.subpixel_sigma)
        # Nodes cover whole cells, so they may reach a little past the image's far edges.
        overhang = np.array(grid_shape(cells)) * settings.pool / grid_shape(source)
        covered = np.rint(overhang * (height, width)).astype(int)
        flow = contiguous(resize(cells * STRIDE, tuple(covered.tolist()))[..., :height, :width, :])
        reaches = settings.filter_sigma / step, settings.filter_contrast
        return blur_within_edges(flow, resize(guide, (height, width)), *reaches)


@dataclass(frozen=True)
class _Layout:
    """What depends only on the rig. Here a cell is `_step` pixels."""

    landings: np.ndarray  # each colour pixel's position in the thermal view
    is_inside: np.ndarray
    flows: Views[np.ndarray]  # by the rig alone
    wider: np.ndarray  # `landings`, continued past each edge
    centres: np.ndarray  # of the colour cells, in `wider`
    color_cells: np.ndarray  # each thermal cell's position among the colour cells

    def overlap(self, cells: Shape) -> np.ndarray:
        return resize(self.is_inside, cells)[..., None] >= 0.99


def _step(color: Shape) -> int:
    """The residual is worked on at a fraction of the size, since it is no sharper than that."""
    return STRIDE if max(color) > _SMALL_SIDE else STRIDE // 2


@lru_cache(maxsize=2)
def _layout(rig: Rig, color: Shape, thermal: Shape, reach: int) -> _Layout:
    landings, step = rig_landings(rig, color, thermal), _step(color)
    cells, padding = cell_grid(color, step), ((reach, reach), (reach, reach), (0, 0))
    return _Layout(
        landings.color,
        as_float(inside(landings.color, thermal)),
        landings.map(lambda points: points - grid_of(points)),
        np.pad(landings.color, padding, mode="reflect", reflect_type="odd"),
        rescale_points(pixel_grid(cells), cells, color) + reach,
        rescale_points(resize(landings.thermal, cell_grid(thermal, step)), color, cells),
    )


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
