"""Pictures of a pair's masks and flow, for a person to look at."""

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


def alignment_picture(segmentation: Segmentation) -> np.ndarray:
    """Colour in cyan under the warped thermal view in red, dimmed where the flow is not valid."""
    color, thermal = (frame.image for frame in segmentation.frames)
    grey = as_grey(color)
    picture = np.dstack([warp(thermal, segmentation.flows.color), grey, grey])
    picture[~segmentation.valid.color] //= 3
    return picture


def pair_picture(segmentation: Segmentation, truths: Views[np.ndarray | None]) -> np.ndarray:
    """Side by side: the colour mask, the thermal mask and the alignment."""
    panels = [
        overlay(segmentation.frames[view].image, segmentation.fused[view] > 0.5, truths[view])
        for view in VIEWS
    ]
    panels.append(alignment_picture(segmentation))
    height = len(panels[0])
    return np.hstack([resize(p, (height, round(p.shape[1] * height / len(p)))) for p in panels])
