"""A CRF for each person, with a reach that suits that person's size.

One reach for the whole image either erases far people or is too short to mend near ones.
"""

from collections.abc import Callable

import cv2
import numpy as np

# In pixels. A pedestrian 25 px tall covers about 150.
_SPECK_AREA = 16
_MIN_MARGIN = 3


def refine_regions(
    probability: np.ndarray,
    guidance: np.ndarray,
    crf: Callable[..., np.ndarray],
    reach: float,
    max_sigma: float,
) -> np.ndarray:
    """Run `crf` around each region over 0.5, with a sigma of `reach` times the root of its area.

    Specks are dropped, and pixels far from every region keep their (H, W) `probability`.
    """
    _, regions, boxes, _ = cv2.connectedComponentsWithStats((probability > 0.5).astype(np.uint8))
    refined = probability.copy()
    # Smaller regions come last, so that a large neighbour's long reach does not decide for them.
    for index in 1 + np.argsort(-boxes[1:, cv2.CC_STAT_AREA], kind="stable"):
        x, y, width, height, area = boxes[index]
        sigma = float(np.clip(reach * np.sqrt(area), 1, max_sigma))
        margin = int(sigma) + _MIN_MARGIN
        window = np.s_[
            max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin
        ]
        own = regions[window] == index
        if area < _SPECK_AREA:
            refined[window][own] = 0
            continue
        distance = cv2.distanceTransform((~own).astype(np.uint8), cv2.DIST_L2, 3)
        near = own | ((distance < margin) & (regions[window] == 0))
        result = crf(probability[window], guidance[window], bilateral_sigma=sigma)
        refined[window][near] = result[near]
    return refined
