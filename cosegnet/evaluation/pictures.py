"""Pictures of a pair's masks and flow, for a person to look at."""

from collections.abc import Sequence

import cv2
import numpy as np

from cosegnet.imaging import as_grey, as_rgb, resize
from cosegnet.matching.warping import warp
from cosegnet.segmentation import Segmentation
from cosegnet.views import VIEWS, Views

_PREDICTED = np.array([255, 60, 60], np.uint8)
_TRUE = (60, 255, 60)


def overlay(image: np.ndarray, mask: np.ndarray, truth: np.ndarray | None = None) -> np.ndarray:
    """The image with the mask tinted red, and the true mask outlined in green."""
    picture = as_rgb(image).copy()
    picture[mask] = picture[mask] // 2 + _PREDICTED // 2
    if truth is not None:
        true_mask = (resize(truth.astype(np.float32), image.shape) > 0.5).astype(np.uint8)
        outlines, _ = cv2.findContours(true_mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(picture, outlines, -1, _TRUE)
    return picture


def alignment_picture(images: Views[np.ndarray], flow: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Colour in cyan under the warped thermal view in red, dimmed where the flow is not valid."""
    grey = as_grey(images.color)
    picture = np.dstack([warp(images.thermal, flow), grey, grey])
    picture[~valid] //= 3
    return picture


def pair_picture(segmentation: Segmentation, truths: Views[np.ndarray | None]) -> np.ndarray:
    """Side by side: the colour mask, the thermal mask and the alignment."""
    images = segmentation.frames.map(lambda frame: frame.image)
    panels = [overlay(images[view], segmentation.fused[view] > 0.5, truths[view]) for view in VIEWS]
    alignment = alignment_picture(images, segmentation.flows.color, segmentation.valid.color)
    return side_by_side([*panels, alignment])


def side_by_side(panels: Sequence[np.ndarray]) -> np.ndarray:
    """In RGB, at the first one's height."""
    height = len(panels[0])
    resized = (resize(p, (height, round(p.shape[1] * height / len(p)))) for p in panels)
    return np.hstack([as_rgb(panel) for panel in resized])
