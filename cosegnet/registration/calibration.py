"""Carrying points and masks between a calibrated colour camera and thermal camera."""

from dataclasses import dataclass

import cv2
import numpy as np

from cosegnet.core.views import View, Views
from cosegnet.registration.camera import Camera

_FARTHEST = 7000  # millimetres; the authors take anything beyond for no reading


@dataclass(frozen=True, eq=False)
class Calibration:
    """Depths are in millimetres, and 0 is unknown. Each view's entries lead away from that view."""

    cameras: Views[Camera]
    homographies: Views[np.ndarray]  # (J, 3, 3), between undistorted points
    centres: Views[np.ndarray]  # (J, 3): where each homography's board was
    default_depths: Views[float]  # for points whose depth is unknown
    depth_gain: float = 1.0
    depth_offset: float = 0.0
    # (H, W, 2) int16: each colour pixel's place in the depth image, if the two grids differ.
    depth_lookup: np.ndarray | None = None

    def map_points(
        self, view: View, points: np.ndarray, depths: np.ndarray | None = None
    ) -> np.ndarray:
        """Map (N, 2) points of `view`, at (N,) `depths` if known, to (N, 2) in the other view."""
        return self._map_undistorted(view, self.cameras[view].undistort(points), depths)

    def map_mask(self, view: View, mask: np.ndarray, depth: np.ndarray | None = None) -> np.ndarray:
        """The (H, W) bool `mask` of `view`, in the other view. `depth` is on the mask's grid."""
        shape, pixels = self.cameras.opposite(view).shape, np.nonzero(mask)
        mapped = np.zeros(shape, np.uint8)
        if not len(pixels[0]):
            return mapped > 0
        depths = None if depth is None else depth[pixels]
        if depths is not None and depths.any():  # a hole in a person is as far as that person
            depths = np.where(depths > 0, depths, np.median(depths[depths > 0]))
        points = self._map_undistorted(view, self.cameras[view].undistorted_grid[pixels], depths)
        in_sight = ((points > -0.5) & (points < np.add(shape[::-1], -0.5))).all(axis=1)
        x, y = np.rint(points[in_sight]).astype(int).T
        mapped[y, x] = 1
        # The pixels land apart where the other camera is finer, and where the blend changes.
        zoom = self.cameras.opposite(view).matrix[0, 0] / self.cameras[view].matrix[0, 0]
        side = 2 * int(zoom * 0.75) + 3
        return cv2.morphologyEx(mapped, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8)) > 0

    def depth_in_color(self, depth: np.ndarray) -> np.ndarray:
        if self.depth_lookup is None:
            return depth
        return cv2.remap(depth, self.depth_lookup, None, cv2.INTER_NEAREST)

    def _map_undistorted(
        self, view: View, points: np.ndarray, depths: np.ndarray | None
    ) -> np.ndarray:
        from cosegnet.registration.blend import blend  # numba is slow to load

        distances: np.ndarray | float = self.default_depths[view]
        if depths is not None:
            corrected = self.depth_gain * depths.astype(np.float64) + self.depth_offset
            distances = np.where((depths > 0) & (corrected <= _FARTHEST), corrected, distances)
        places = self.cameras[view].at_depth(points, distances)
        mapped = blend(points, places, self.homographies[view], self.centres[view])
        return self.cameras.opposite(view).distort(mapped)
