"""Pictures of a pair's masks and flow, for a person to look at."""

from collections.abc import Sequence

import cv2
import numpy as np

from cosegnet.core.arrays import Shape, as_bytes, pixel_grid
from cosegnet.core.views import Views
from cosegnet.method.matching.rig import to_pixels, to_unit
from cosegnet.method.matching.warping import warp
from cosegnet.method.ops.imaging import as_grey, as_rgb, resize
from cosegnet.results.samples import Sample

_PREDICTED = np.array([255, 60, 60], np.uint8)
_TRUE = (60, 255, 60)


def overlay(image: np.ndarray, mask: np.ndarray, truth: np.ndarray | None = None) -> np.ndarray:
    """The image with the mask tinted red, and the true mask outlined in green."""
    picture = as_rgb(image).copy()
    picture[mask] = picture[mask] // 2 + _PREDICTED // 2
    if truth is not None:
        outlines, _ = cv2.findContours(
            truth.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
        )
        cv2.drawContours(picture, outlines, -1, _TRUE)
    return picture


def alignment_picture(images: Views[np.ndarray], flow: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Colour in cyan under the warped thermal view in red, dimmed where the flow is not valid."""
    grey = as_grey(images.color)
    picture = np.dstack([warp(images.thermal, flow), grey, grey])
    picture[~valid] //= 3
    return picture


def flow_picture(flow: np.ndarray, target_shape: Shape) -> np.ndarray:
    """Hue is direction and saturation is length, of what a plain resize and shift leave over."""
    grid = pixel_grid(flow.shape[:2])
    rest = grid + flow - to_pixels(to_unit(grid, flow.shape[:2]), target_shape)
    rest = (rest - np.median(rest, axis=(0, 1))).astype(np.float32)
    length, degrees = cv2.cartToPolar(*cv2.split(rest), angleInDegrees=True)
    saturation = np.minimum(length / max(np.percentile(length, 99), 1), 1)
    hsv = np.dstack([degrees, saturation, np.ones_like(length)])
    return as_bytes(255 * cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB))


def pair_picture(sample: Sample) -> np.ndarray:
    """Side by side: the colour mask, the thermal mask and the alignment."""
    panels = map(overlay, sample.images, sample.masks, sample.truths, strict=True)
    return side_by_side([*panels, alignment_picture(sample.images, sample.flow, sample.valid)])


def matching_pictures(sample: Sample) -> dict[str, np.ndarray]:
    """On the colour grid: the flow, the thermal view warped by it, and that over colour."""
    return {
        "flow": flow_picture(sample.flow, sample.images.thermal.shape),
        "warp": warp(sample.images.thermal, sample.flow),
        "alignment": alignment_picture(sample.images, sample.flow, sample.valid),
    }


def side_by_side(panels: Sequence[np.ndarray]) -> np.ndarray:
    """In RGB, at the first one's height."""
    height = len(panels[0])
    resized = (resize(p, (height, round(p.shape[1] * height / len(p)))) for p in panels)
    return np.hstack([as_rgb(panel) for panel in resized])
