"""Pinhole cameras with radial distortion, and the stacked pair that makes up the rig."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from cosegnet.data.synthetic.shapes import rotation

RIG_HEIGHT = 1.5
RIG_PITCH = math.radians(13)
BASELINE = np.array([0.015, 0.13, 0.0])
NEAR_PLANE = 0.05
# Image rows count downwards, while the world's y points up.
FLIP_Y = np.diag([1.0, -1.0, 1.0])
CUBE_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))


@dataclass(frozen=True)
class Camera:
    """OpenCV's camera model with `k1` alone. Pixel centres lie at integers."""

    width: int
    height: int
    focal: float
    position: np.ndarray
    to_world: np.ndarray
    k1: float = 0.0

    @property
    def principal_point(self) -> np.ndarray:
        return np.array([self.width - 1, self.height - 1], np.float32) / 2

    @cached_property
    def slopes(self) -> np.ndarray:
        """Each pixel's undistorted (x / z, y / z), as (H, W, 2)."""
        distorted = (self.pixel_grid - self.principal_point) / self.focal
        slopes = distorted
        for _ in range(10):
            slopes = distorted / self._distortion(slopes[..., 0], slopes[..., 1])[..., None]
        return slopes

    @cached_property
    def pixel_grid(self) -> np.ndarray:
        return np.dstack(np.meshgrid(range(self.width), range(self.height))).astype(np.float32)

    @cached_property
    def rays(self) -> np.ndarray:
        """World directions, (H, W, 3), scaled so that the ray parameter is depth."""
        rays = np.dstack([self.slopes, np.ones((self.height, self.width))]) @ self.to_world.T
        return rays.astype(np.float32)

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pixel positions (H, W, 2) and depths (H, W) of world points (H, W, 3)."""
        # A matrix product would start BLAS threads, which spin on a busy machine.
        to_camera = np.column_stack([self.to_world.T, -self.to_world.T @ self.position])
        x, y, depth = cv2.split(cv2.transform(points, to_camera))
        x, y = x / depth, y / depth
        scale = self.focal * self._distortion(x, y)
        center_x, center_y = self.principal_point
        return np.dstack([x * scale + center_x, y * scale + center_y]), depth

    def pixel_bounds(self, shapes: np.ndarray) -> np.ndarray:
        """The left, right, top and bottom of the pixels that each packed shape might cover."""
        corners = CUBE_CORNERS * shapes["half_size"][:, None]
        corners = corners @ np.linalg.inv(shapes["to_local"]).transpose(0, 2, 1)
        corners = (corners + shapes["center"][:, None] - self.position) @ self.to_world
        slopes = corners[..., :2] / np.maximum(corners[..., 2:], NEAR_PLANE)
        limits = []
        for axis, (lowest, highest) in enumerate(self._slope_ranges):
            limits.append(np.searchsorted(highest, slopes[..., axis].min(axis=1)))
            limits.append(np.searchsorted(lowest, slopes[..., axis].max(axis=1)))
        return np.column_stack(limits)

    @cached_property
    def _slope_ranges(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The extreme slopes within each column, then within each row."""
        return [(self.slopes[..., i].min(axis=i), self.slopes[..., i].max(axis=i)) for i in (0, 1)]

    def _distortion(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        # Uncapped, the polynomial would fold points far outside the view back into it.
        return 1 + self.k1 * np.minimum(x * x + y * y, 1.5)


def stacked_cameras(width: int, height: int, yaw: float) -> tuple[Camera, Camera]:
    """The colour camera and, above it and slightly askew, the thermal one."""
    focal = 0.82 * max(width, height * 4 / 3)
    position = np.array([0.0, RIG_HEIGHT, 0.0])
    mount = rotation(yaw, RIG_PITCH)
    askew = rotation(*np.radians([-1.1, -0.7, 1.0]))
    color = Camera(width, height, focal, position, mount @ FLIP_Y)
    thermal = Camera(
        width, height, 1.04 * focal, position + mount @ BASELINE, mount @ askew @ FLIP_Y, k1=-0.12
    )
    return color, thermal


def lamp(x: float, size: int) -> Camera:
    """The ceiling lamp, as a camera: what it cannot see lies in shadow."""
    aim = rotation(math.atan2(-x, 2.4), math.radians(30))
    return Camera(size, size, 0.45 * size, np.array([x, 2.6, 0.2]), aim @ FLIP_Y)
