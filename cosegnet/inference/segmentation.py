"""What the pipeline gives, at the working size and at each camera's own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import prod
from typing import Any, final

import numpy as np

from cosegnet.core.arrays import Shape
from cosegnet.core.lazy import LazyField
from cosegnet.core.people import IdMaps, People, Person, Sighting
from cosegnet.core.views import VIEWS, View, Views, each_view
from cosegnet.data.io.images import Frame
from cosegnet.method.matching.rig_choice import Link
from cosegnet.method.matching.warping import on_grid_of, rescale_flow
from cosegnet.method.ops.imaging import resize
from cosegnet.method.people.id_maps import LEAST_AREA, large_parts, least_area, resize_people

_OVER_A_HALF = np.nextafter(np.float32(0.5), np.float32(1))


@dataclass(frozen=True)
class Result:
    """Every array is in its own camera's full-size pixels. Without a camera, its fields are None.

    `(x, y) + flow_a_to_b[y, x]` is the position in image b that matches (x, y) in image a.
    Probabilities, flows and validity masks are made when they are first read.
    """

    color_mask: np.ndarray | None = None  # bool (H, W): the union of that view's people
    thermal_mask: np.ndarray | None = None
    color_probability: LazyField[np.ndarray] = LazyField()  # float32 (H, W)
    thermal_probability: LazyField[np.ndarray] = LazyField()
    flow_color_to_thermal: LazyField[np.ndarray] = LazyField()  # float32 (H, W, 2)
    flow_thermal_to_color: LazyField[np.ndarray] = LazyField()
    color_valid: LazyField[np.ndarray] = LazyField()  # bool (H, W): passed the consistency check
    thermal_valid: LazyField[np.ndarray] = LazyField()
    people: list[Person] = field(default_factory=list)  # the surest first

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in vars(self)}


@final
@dataclass(frozen=True)
class LoneSegmentation:
    """One camera's frame, segmented by itself."""

    view: View
    frame: Frame
    probability: np.ndarray
    people: People
    given: People | None = None  # at full size, where the user's own labels have a say

    @cached_property
    def full_people(self) -> People:
        return self.given or _at_full_size(
            self.people, lambda _: self.frame.full_shape, lambda _: self.probability
        )

    def result(self) -> Result:
        mask = partial(self.full_people.mask, self.view)
        arrays: dict[str, Any] = {
            f"{self.view}_mask": mask(),
            f"{self.view}_probability": lambda: _full_probability(self, mask(), self.probability),
        }
        return Result(**arrays, people=self.full_people.listed())


@dataclass(frozen=True)
class Segmentation:
    """One pair's stages at the working size; the methods give them at full size."""

    frames: Views[Frame]
    unfused: Views[np.ndarray]
    fused: Views[np.ndarray]
    flows: Views[np.ndarray]  # each leads from its view to the other
    valid: Views[np.ndarray]
    link: Link
    people: People
    # Where a teacher that tells people apart could not decide whether somebody is there.
    unsure: Views[np.ndarray | None] = Views(None, None)
    # At full size, where the user's own labels have a say.
    given: People | None = None

    @cached_property
    def full_people(self) -> People:
        return self.given or _at_full_size(
            self.people, lambda view: self.frames[view].full_shape, lambda view: self.fused[view]
        )

    def full_mask(self, view: View) -> np.ndarray:
        return self.full_people.mask(view)

    def full_probability(self, view: View) -> np.ndarray:
        return _full_probability(self, self.full_mask(view), self.fused[view])

    def full_flow(self, view: View) -> np.ndarray:
        own, other = self.frames[view], self.frames.opposite(view)
        flow = rescale_flow(self.flows[view], other.image.shape, own.full_shape, other.full_shape)
        return flow.copy() if flow is self.flows[view] else flow  # a video's next pairs use it too

    def full_valid(self, view: View) -> np.ndarray:
        return resize(self.valid[view] * np.uint8(255), self.frames[view].full_shape) > 127

    @cached_property
    def unfused_masks(self) -> Views[np.ndarray]:
        """What each view finds by itself, on the colour grid, where the flow is valid."""
        if all(guess.max() <= 0.5 for guess in self.unfused):  # then the flow is not needed
            return each_view(lambda _: np.zeros(self.unfused.color.shape, bool))
        unfused = on_grid_of("color", self.unfused, self.flows.color)
        return unfused.map(lambda guess: (guess > 0.5) & self.valid.color)

    def result(self) -> Result:
        makers = self.full_probability, self.full_flow, self.full_valid
        lazy = [partial(make, view) for make in makers for view in VIEWS]
        return Result(*each_view(self.full_mask), *lazy, people=self.full_people.listed())  # type: ignore[misc]


def full_size(probability: np.ndarray, shape: Shape) -> np.ndarray:
    resized = resize(probability.astype(np.float32), shape)
    return resized.clip(0, 1, out=resized)


def only_within(mask: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """`probability`, with 0 where it is over a half and yet no person of `mask` is."""
    is_dropped = (probability > 0.5) > mask
    if is_dropped.any():
        probability = probability.copy()
        probability[is_dropped] = 0
    return probability


def _full_probability(
    found: Segmentation | LoneSegmentation, mask: np.ndarray, probability: np.ndarray
) -> np.ndarray:
    resized = full_size(probability, mask.shape)
    if mask.shape != probability.shape and not found.given:
        # The mask was resized in windows, where a value at a half may round the other way.
        np.maximum(resized, _OVER_A_HALF, out=resized, where=mask)
    return only_within(mask, resized)


def _at_full_size(
    people: People, shape_of: Callable[[View], Shape], probability_of: Callable[[View], np.ndarray]
) -> People:
    shapes = {view: shape_of(view) for view in people.ids}

    def resized(view: View) -> Mapping[int, Sighting]:
        seen, working, full = people.sightings(view), people.shapes[view], shapes[view]
        if seen and working != full:
            seen = resize_people(seen, probability_of(view), full)
        is_checked = least_area(working) * prod(full) >= LEAST_AREA * prod(working)
        return seen if is_checked else large_parts(seen)

    return replace(people, ids=IdMaps({view: resized(view) for view in shapes}, shapes))
