"""Moving images along a flow, and checking one flow against the other.

A flow from a to b is (Ha, Wa, 2) float32 on a's grid: `(x, y) + flow[y, x]` is the matching
position in b's own pixels.
"""

import cv2
import numpy as np

from cosegnet.imaging import Shape, pixel_grid, resize
from cosegnet.views import View, Views


def landing_points(flow: np.ndarray) -> np.ndarray:
    return pixel_grid(flow.shape) + flow


def sample(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Read `image` bilinearly at (H, W, 2) points. Points outside read the nearest edge."""
    return cv2.remap(image, points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def inside(points: np.ndarray, shape: Shape) -> np.ndarray:
    x, y = points[..., 0], points[..., 1]
    return (x >= -0.5) & (x <= shape[1] - 0.5) & (y >= -0.5) & (y <= shape[0] - 0.5)


def warp(image_b: np.ndarray, flow_a_to_b: np.ndarray) -> np.ndarray:
    """Image b as seen on a's grid.

    >>> one_right = np.float32([[[1, 0], [1, 0], [1, 0]]])
    >>> warp(np.float32([[10, 20, 30]]), one_right)
    array([[20., 30., 30.]], dtype=float32)
    """
    return sample(image_b, landing_points(flow_a_to_b))


def on_grid_of(view: View, pair: Views[np.ndarray], flow: np.ndarray) -> Views[np.ndarray]:
    """Both arrays as `view` sees them. `flow` leads from there to the other view."""
    other = warp(pair.opposite(view), flow)
    return Views(pair.color, other) if view == "color" else Views(other, pair.thermal)


def consistent(flow_a_to_b: np.ndarray, flow_b_to_a: np.ndarray, tolerance: float) -> np.ndarray:
    """(Ha, Wa) bool: the flow lands inside b and returns to within `tolerance` pixels (L1).

    This is Choi et al.'s equation 2, with the return flow read where the first one lands.
    """
    there = landing_points(flow_a_to_b)
    miss = np.abs(sample(landing_points(flow_b_to_a), there) - pixel_grid(flow_a_to_b.shape))
    return inside(there, flow_b_to_a.shape) & (miss[..., 0] + miss[..., 1] <= tolerance)


def rescale_points(points: np.ndarray, old_shape: Shape, new_shape: Shape) -> np.ndarray:
    """Where (..., 2) points of an image lie once the image is resized."""
    scale = np.array([new_shape[1] / old_shape[1], new_shape[0] / old_shape[0]], np.float32)
    return (points + 0.5) * scale - 0.5


def rescale_flow(flow_a_to_b: np.ndarray, old_b: Shape, new_a: Shape, new_b: Shape) -> np.ndarray:
    """The same correspondences after images a and b are each resized."""
    old_a = flow_a_to_b.shape
    if (old_a[:2], old_b[:2]) == (new_a[:2], new_b[:2]):
        return flow_a_to_b
    # Interpolate only what a plain resize does not explain, so that the edges stay exact.
    residual = landing_points(flow_a_to_b) - rescale_points(pixel_grid(old_a), old_a, old_b)
    grid = pixel_grid(new_a)
    landing = rescale_points(grid, new_a, old_b) + resize(residual, new_a)
    return rescale_points(landing, old_b, new_b) - grid
