"""What one camera sees, before any sensor is involved, and the true flow between two views."""

from dataclasses import dataclass

import cv2
import numpy as np

from cosegnet.data.synthetic.cameras import Camera
from cosegnet.data.synthetic.shapes import SHAPE_RECORD

# Wide enough for the depth change across one pixel of floor, in metres.
SAME_SURFACE_TOLERANCE = 0.08


@dataclass(frozen=True)
class View:
    """The nearest surface at every pixel. `index` points into the packed `shapes`."""

    camera: Camera
    shapes: np.ndarray
    depth: np.ndarray
    index: np.ndarray
    points: np.ndarray
    normals: np.ndarray
    grain: np.ndarray

    @classmethod
    def empty(cls, camera: Camera) -> View:
        size = (camera.height, camera.width)
        return cls(
            camera,
            shapes=np.zeros(0, SHAPE_RECORD),
            depth=np.full(size, 100, np.float32),
            index=np.full(size, -1, np.int32),
            points=np.zeros((*size, 3), np.float32),
            normals=np.zeros((*size, 3), np.float32),
            grain=np.zeros(size, np.float32),
        )

    def with_shapes(self, shapes: np.ndarray) -> View:
        """A copy with more shapes drawn in, so that the fixed room is cast only once."""
        # Imported late because numba is slow to load, and most callers only want the settings.
        from cosegnet.data.synthetic import raycast

        camera, first_index = self.camera, len(self.shapes)
        depth, index = self.depth.copy(), self.index.copy()
        normals, grain = self.normals.copy(), self.grain.copy()
        bounds = camera.pixel_bounds(shapes)
        raycast.draw(shapes, first_index, bounds, camera.position, camera.rays, depth, index)
        points = camera.rays * depth[..., None] + camera.position.astype(np.float32)
        raycast.describe_surfaces(shapes, first_index, index, points, normals, grain)
        all_shapes = np.concatenate([self.shapes, shapes])
        return View(camera, all_shapes, depth, index, points, normals, grain)

    def per_pixel(self, field: str) -> np.ndarray:
        """An image of one field of the shape records."""
        return self.shapes[field].take(self.index, axis=0)


def sample(image: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The nearest pixel's value at each (x, y), or 0 outside the image."""
    return cv2.remap(image, positions, None, cv2.INTER_NEAREST)


def true_flow(source: View, target: View) -> tuple[np.ndarray, np.ndarray]:
    """Each source pixel's offset to its place in the target, and whether the target sees it."""
    positions, depth = target.camera.project(source.points)
    seen = np.abs(sample(target.depth, positions) - depth) < SAME_SURFACE_TOLERANCE
    return positions - source.camera.pixel_grid, seen
