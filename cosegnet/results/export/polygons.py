"""A person's mask as polygons that fill to the same pixels."""

from functools import reduce

import cv2
import numpy as np
from scipy.spatial import KDTree

from cosegnet.core.people import Sighting


def polygons(person: Sighting) -> list[np.ndarray]:
    """(N, 2) corners in the image's pixels, at least four, for each part of the mask.

    The corners lie a quarter of a pixel inside the edge, so pycocotools fills exactly the mask. A
    polygon cannot have a hole, so it goes round each hole by way of a cut that has no width.
    """
    mask = person.in_box.view(np.uint8)
    doubled = cv2.resize(mask, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    contours, tree = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    rings = [(contour[:, 0] + 0.5) / 2 + person.box[:2] for contour in contours]
    parents = tree[0, :, 3]
    return [
        _joined([rings[outer], *(rings[hole] for hole in np.flatnonzero(parents == outer))])
        for outer in np.flatnonzero(parents < 0)
    ]


def whole_outline(person: Sighting) -> np.ndarray:
    """One polygon for all the parts, for readers that paint every pixel that a corner names.

    Some truncate and some round, so each corner stays short of its pixel's centre.
    """
    corners = _joined(polygons(person))
    return np.minimum(corners, np.floor(corners) + 0.49)


def _joined(rings: list[np.ndarray]) -> np.ndarray:
    """One polygon that goes out to each further ring and back, between their nearest corners."""
    return reduce(_spliced, rings)


def _spliced(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    distances, nearest = KDTree(first).query(second)
    start = distances.argmin()
    at = np.asarray(nearest)[start]
    return np.vstack([first[: at + 1], second[start:], second[: start + 1], first[at:]])
