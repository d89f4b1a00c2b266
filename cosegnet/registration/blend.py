"""Palmero et al.'s equations 2 to 4: a blend of the homographies that lie around a point."""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True, error_model="numpy")
def blend(
    points: np.ndarray, places: np.ndarray, homographies: np.ndarray, centres: np.ndarray
) -> np.ndarray:
    """Map (N, 2) `points`, which lie at the (N, 3) `places`, by (J, 3, 3) `homographies`.

    In each octant around a place, the homography with the nearest of the (J, 3) `centres` counts,
    by the inverse of its distance. Equation 3 prints the distance itself, which favours the
    farthest; the authors' code does not.
    """
    mapped = np.zeros((len(points), 2))
    squares, nearest = np.empty(8), np.empty(8, np.int64)
    for n in range(len(points)):
        squares[:] = np.inf
        for j in range(len(centres)):
            dx, dy = centres[j, 0] - places[n, 0], centres[j, 1] - places[n, 1]
            dz = centres[j, 2] - places[n, 2]
            octant, square = (dx > 0) + 2 * (dy > 0) + 4 * (dz > 0), dx * dx + dy * dy + dz * dz
            if square < squares[octant]:
                squares[octant], nearest[octant] = square, j
        x, y, total = points[n, 0], points[n, 1], 0.0
        for octant in range(8):
            if squares[octant] < np.inf:
                h, weight = homographies[nearest[octant]], 1 / (np.sqrt(squares[octant]) + 1e-9)
                scale = weight / (h[2, 0] * x + h[2, 1] * y + h[2, 2])
                mapped[n, 0] += scale * (h[0, 0] * x + h[0, 1] * y + h[0, 2])
                mapped[n, 1] += scale * (h[1, 0] * x + h[1, 1] * y + h[1, 2])
                total += weight
        mapped[n, 0] /= total
        mapped[n, 1] /= total
    return mapped
