"""One camera's lens, in OpenCV's model. Points are (N, 2) pixel positions."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from cosegnet.core.arrays import Shape, pixel_grid


@dataclass(frozen=True, eq=False)
class Camera:
    matrix: np.ndarray
    distortion: np.ndarray  # k1, k2, p1, p2, k3
    shape: Shape

    def undistort(self, points: np.ndarray) -> np.ndarray:
        """Where a perfect lens of the same focal length would show the points."""
        points = np.asarray(points, np.float64).reshape(-1, 1, 2)
        return cv2.undistortPoints(points, self.matrix, self.distortion, P=self.matrix).reshape(
            -1, 2
        )

    def distort(self, points: np.ndarray) -> np.ndarray:
        k1, k2, p1, p2, k3 = self.distortion
        x, y, _ = self.at_depth(points, 1.0).T
        square = x * x + y * y
        # Far outside the image, the polynomial would fold points back into it.
        held = np.minimum(square, self._largest_square)
        radial = 1 + held * (k1 + held * (k2 + held * k3))
        bent_x = x * radial + 2 * p1 * x * y + p2 * (square + 2 * x * x)
        bent_y = y * radial + p1 * (square + 2 * y * y) + 2 * p2 * x * y
        return np.column_stack([bent_x, bent_y]) * self._focal + self.matrix[:2, 2]

    def at_depth(self, undistorted: np.ndarray, depth: np.ndarray | float) -> np.ndarray:
        """(N, 3) positions in front of the camera, in the unit of `depth`."""
        rays = np.ones((len(undistorted), 3))
        rays[:, :2] = (undistorted - self.matrix[:2, 2]) / self._focal
        return rays * np.reshape(depth, (-1, 1))

    @cached_property
    def undistorted_grid(self) -> np.ndarray:
        """`undistort` of every pixel, (H, W, 2)."""
        return self.undistort(pixel_grid(self.shape)).reshape(*self.shape, 2)

    @property
    def _focal(self) -> np.ndarray:
        return self.matrix.diagonal()[:2]

    @cached_property
    def _largest_square(self) -> float:
        corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * self.shape[::-1]
        return float(
            np.square(self.at_depth(self.undistort(corners), 1.0)[:, :2]).sum(axis=1).max()
        )
