"""Moving images along a flow, and checking one flow against the other.

A flow from a to b is (Ha, Wa, 2) float32 on a's grid: `(x, y) + flow[y, x]` is the matching
position in b's own pixels.
"""

import numpy as np

from cosegnet.core.arrays import WHOLE, Array, Shape, Window, cut, grid_of, grid_shape, pixel_grid
from cosegnet.core.views import View, Views
from cosegnet.method.ops.imaging import resize, sample


def landing_points(flow_a_to_b: Array, window: Window = WHOLE) -> Array:
    """(Ha, Wa, 2): each pixel's position in image b, or only those of a `window`."""
    return cut(grid_of(flow_a_to_b), window) + cut(flow_a_to_b, window)


def inside(points: Array, shape: Shape) -> Array:
    """(...) bool: whether each of the (..., 2) points lies on an image of this shape."""
    x, y = points[..., 0], points[..., 1]
    return (abs(x - (shape[1] - 1) / 2) <= shape[1] / 2) & (
        abs(y - (shape[0] - 1) / 2) <= shape[0] / 2
    )


def warp(image_b: Array, flow_a_to_b: Array) -> Array:
    """Image b, (Hb, Wb) or (Hb, Wb, C), as seen on a's grid.

    >>> one_right = np.float32([[[1, 0], [1, 0], [1, 0]]])
    >>> warp(np.float32([[10, 20, 30]]), one_right)
    array([[20., 30., 30.]], dtype=float32)
    """
    return sample(image_b, landing_points(flow_a_to_b))


def on_grid_of(view: View, pair: Views[Array], flow: Array, window: Window = WHOLE) -> Views[Array]:
    """Both arrays as `view` sees them in its `window`. `flow` leads from there to the other."""
    own = cut(pair[view], window)
    other = sample(pair.opposite(view), landing_points(flow, window))
    return Views(own, other) if view == "color" else Views(other, own)


def consistent(
    flow_a_to_b: Array, flow_b_to_a: Array, tolerance: float, window: Window = WHOLE
) -> Array:
    """(Ha, Wa) bool: the flow lands inside b and returns to within `tolerance` pixels (L1).

    This is Choi et al.'s equation 2, with the return flow read where the first one lands.

    >>> one_right = np.float32([[[1, 0], [1, 0], [1, 0]]])
    >>> consistent(one_right, -one_right, tolerance=0.5).tolist()
    [[True, True, False]]
    """
    there = landing_points(flow_a_to_b, window)
    miss = abs(sample(flow_b_to_a, there) + cut(flow_a_to_b, window))
    return inside(there, grid_shape(flow_b_to_a)) & (miss[..., 0] + miss[..., 1] <= tolerance)


def rescale_points(points: np.ndarray, old_shape: Shape, new_shape: Shape) -> np.ndarray:
    """Where (..., 2) points of an image lie once the image is resized."""
    return (points + 0.5) * _scale(old_shape, new_shape) - 0.5


def rescale_flow(flow_a_to_b: np.ndarray, old_b: Shape, new_a: Shape, new_b: Shape) -> np.ndarray:
    """The same correspondences after images a and b are each resized."""
    old_a = flow_a_to_b.shape
    if (old_a[:2], old_b[:2]) == (new_a[:2], new_b[:2]):
        return flow_a_to_b
    # Interpolate only what a plain resize does not explain, so that the edges stay exact.
    residual = landing_points(flow_a_to_b) - rescale_points(grid_of(flow_a_to_b), old_a, old_b)
    flow = resize(residual * _scale(old_b, new_b), new_a)
    # A plain resize's own flow is separable, which spares a 4K image several 66 MB arrays.
    row, column = pixel_grid((1, new_a[1])), pixel_grid((new_a[0], 1))
    flow += (rescale_points(row, new_a, new_b) - row) * np.array([1, 0], np.float32)
    flow[..., 1] += (rescale_points(column, new_a, new_b) - column)[..., 1]
    return flow


def _scale(old_shape: Shape, new_shape: Shape) -> np.ndarray:
    return np.array([new_shape[1] / old_shape[1], new_shape[0] / old_shape[0]], np.float32)
