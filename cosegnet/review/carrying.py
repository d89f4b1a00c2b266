"""Moving an outline to where the person should be in the other camera, or in the next frame."""

import cv2
import numpy as np

from cosegnet.core.arrays import pixel_grid
from cosegnet.core.people import Sighting
from cosegnet.core.views import View, opposite
from cosegnet.inference.teachers.detection.looks import cut_out, window_around
from cosegnet.method.matching.warping import inside, landing_points, warp
from cosegnet.method.ops.imaging import as_grey, fit_shape, resize
from cosegnet.method.people.boxes import corners
from cosegnet.review.scene import Scene

_SURROUNDINGS, _SIZE = 2.5, 160  # of the window in which a person is sought, and its pixels
_FOR_STAYING = 0.5  # by which a match a whole person's length away must be better
_BINS = 8


def carried_across(scene: Scene, view: View, seen: Sighting) -> Sighting | None:
    """In the other view, by the flow alone."""
    if not scene.flows:
        return None
    flow, working = scene.flows.opposite(view), scene.frames[view].image.shape
    there = warp(resize(seen.mask * np.uint8(255), working), flow)
    there *= inside(landing_points(flow), working)
    return Sighting.of(resize(there, scene.image(opposite(view)).shape) > 127)


def carried_on(before: np.ndarray, image: np.ndarray, seen: Sighting) -> Sighting | None:
    """From the image `before`: the whole person's step first, and then the flow of their limbs."""
    window = window_around(corners(seen.box), image.shape, _SURROUNDINGS)
    parts = [cut_out(one, window)[0] for one in (before, image, seen.mask * np.uint8(255))]
    old, new, mask = (resize(one, fit_shape(one.shape, _SIZE)) for one in parts)
    if not (small := Sighting.of(mask > 127)):
        return None
    step = _step(old, new, small)
    moved = np.broadcast_to(-step, (*mask.shape, 2))
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(
        as_grey(new).copy(), as_grey(warp(old, moved)), None
    )
    flow -= step
    there = warp(mask, flow) * inside(landing_points(flow), mask.shape)
    found = Sighting.of(resize(there, parts[0].shape) > 127)
    return found and found.moved(int(window[0]), int(window[1]), seen.shape)


def likeness(before: np.ndarray, seen: Sighting, image: np.ndarray, found: Sighting) -> float:
    """From 0 to 1: how much the two outlines' histograms of colour or warmth have in common."""

    def histogram(image: np.ndarray, seen: Sighting) -> np.ndarray:
        part, channels = image[seen.window], image[0, 0].size
        mask, bins = seen.in_box.astype(np.uint8), [_BINS if channels > 1 else 2 * _BINS] * channels
        return cv2.calcHist([part], range(channels), mask, bins, [0, 256] * channels) / seen.area

    return float(np.minimum(histogram(before, seen), histogram(image, found)).sum())


def _step(old: np.ndarray, new: np.ndarray, seen: Sighting) -> np.ndarray:
    """(x, y) to where the person's own pixels match best, which may be partly out of the image."""
    x, y, width, height = seen.box
    right, down = width // 2, height // 4
    padded = cv2.copyMakeBorder(new, down, down, right, right, cv2.BORDER_REPLICATE)
    mask = seen.in_box.astype(np.uint8)
    errors = cv2.matchTemplate(padded, old[seen.window], cv2.TM_SQDIFF, mask=mask)
    steps = pixel_grid(errors.shape) - (x + right, y + down)
    far = np.linalg.norm(steps, axis=2) / max(width, height)
    costs = (errors.clip(0) + seen.area) * (1 + _FOR_STAYING * far) ** 2
    return steps[np.unravel_index(costs.argmin(), costs.shape)].astype(np.float32)
