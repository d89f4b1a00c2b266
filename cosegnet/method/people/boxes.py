"""Boxes as (..., 4): left, top, right and bottom, measured from the image's corner."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numba.extending import register_jitable

from cosegnet.core.arrays import Shape
from cosegnet.core.people import Sighting
from cosegnet.method.matching.orientation import turning_matrix

_GRID = np.linspace(0.2, 0.8, 4)
_OFFSETS = np.stack(np.meshgrid(_GRID, _GRID), axis=-1).reshape(-1, 2) - 0.5


def corners(box: tuple[int, int, int, int]) -> np.ndarray:
    """From a sighting's x, y, width and height."""
    x, y, width, height = box
    return np.array([x, y, x + width, y + height], float)


def corners_of(seen: Iterable[Sighting]) -> np.ndarray:
    """(N, 4)"""
    boxes = np.array([one.box for one in seen], float).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    return boxes


def sides(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., 2:4] - boxes[..., :2]


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:4]) / 2


def extent(shape: Shape) -> np.ndarray:
    """Shares of an image, times this, are its pixels."""
    return np.array(2 * shape[1::-1], np.float32)


@register_jitable
def edges_shared(a: Any, b: Any) -> Any:
    """`shared_area` of boxes as four numbers, as kernels have them, or as four arrays."""
    width = np.maximum(np.minimum(a[2], b[2]) - np.maximum(a[0], b[0]), 0)
    return width * np.maximum(np.minimum(a[3], b[3]) - np.maximum(a[1], b[1]), 0)


@register_jitable
def edges_area(a: Any) -> Any:
    return np.maximum(a[2] - a[0], 0) * np.maximum(a[3] - a[1], 0)


@register_jitable
def edges_iou(a: Any, b: Any) -> Any:
    shared = edges_shared(a, b)
    return shared / np.maximum(edges_area(a) + edges_area(b) - shared, 1e-12)


def shared_area(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return edges_shared(_edges(a), _edges(b))


def share_within(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How much of each box lies in the other, from 0 to 1."""
    return shared_area(boxes, others) / edges_area(_edges(boxes))


def box_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Broadcasts over all but the last axis.

    >>> float(box_iou(np.array([0, 0, 2, 2]), np.array([0, 0, 2, 1])))
    0.5
    """
    return edges_iou(_edges(a), _edges(b))


def boxes_as_recorded(shares: np.ndarray, orientation: int) -> np.ndarray:
    """Boxes in an `upright` image, as shares of it, to those in the image as it was recorded."""
    corners = (shares.reshape(*shares.shape[:-1], 2, 2) - 0.5) @ turning_matrix(orientation).T
    return (np.sort(corners, axis=-2) + 0.5).reshape(shares.shape).astype(shares.dtype)


def linear_part(flow: np.ndarray) -> np.ndarray:
    """(2, 2): a step (x, y), times this, is that step in the view that `flow` leads to.

    It is taken across the whole image. Around a small person, the flow is too rough for it.
    """
    y, x = np.maximum(np.array(flow.shape[:2]) // 4, 1)
    across = (flow[2 * y, 3 * x] - flow[2 * y, x]) / (2 * x)
    down = (flow[3 * y, 2 * x] - flow[y, 2 * x]) / (2 * y)
    linear = np.eye(2) + np.array([across, down])
    # A slight roll would only make every box larger.
    if abs(linear[0, 0]) + abs(linear[1, 1]) >= abs(linear[0, 1]) + abs(linear[1, 0]):
        return np.diag(np.diag(linear) + 1e-6)
    return (linear + 1e-6) * (1 - np.eye(2))


def carried(boxes: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """(N, 4) boxes in pixels, to the view that `flow` leads to, each with its own parallax."""
    (height, width), linear = flow.shape[:2], linear_part(flow)
    middles = centres(boxes)[:, None]
    points = (middles + _OFFSETS * sides(boxes)[:, None]).clip(0, (width - 1, height - 1))
    points = points.astype(int)
    landings = points + flow[points[..., 1], points[..., 0]] - (points - middles) @ linear
    middle = np.median(landings, axis=1)
    half = sides(boxes) @ abs(linear) / 2
    return np.hstack([middle - half, middle + half])


def _edges(boxes: np.ndarray) -> tuple[np.ndarray, ...]:
    return boxes[..., 0], boxes[..., 1], boxes[..., 2], boxes[..., 3]
