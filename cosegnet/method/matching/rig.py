"""The fixed part of the geometry between the two cameras."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from cosegnet.core.arrays import Shape, pixel_grid
from cosegnet.core.views import Views
from cosegnet.method.matching.orientation import ORIENTATIONS, turning_matrix

_INVERSE_ITERATIONS = 12
# The score of a rig from a calibration, which is used whatever the footage looks like.
NEVER_REPLACED = -np.inf


def to_unit(points: np.ndarray, shape: Shape) -> np.ndarray:
    """Pixel positions as shares of the image, from -0.5 at one edge to 0.5 at the other."""
    return (points + 0.5) / np.array(shape[1::-1], np.float32) - 0.5


def to_pixels(points: np.ndarray, shape: Shape) -> np.ndarray:
    return (points + 0.5) * np.array(shape[1::-1], np.float32) - 0.5


def monomials(points: np.ndarray) -> np.ndarray:
    """(..., 10): 1, x, y, xx, xy, yy, xxx, xxy, xyy, yyy.

    The curved terms stop growing at the image's edge, so the mapping stays invertible outside.
    """
    x, y = np.moveaxis(np.clip(points, -0.5, 0.5), -1, 0)
    xx, yy = x * x, y * y
    straight = [np.ones_like(x), points[..., 0], points[..., 1]]
    return np.stack([*straight, xx, x * y, yy, xx * x, xx * y, x * yy, yy * y], axis=-1)


@dataclass(frozen=True)
class Rig:
    """A cubic from thermal to colour unit positions, so it holds at any resolution.

    `x` and `y` weigh the `monomials`. The default is a plain resize of one view onto the other.
    `score` is how well it lined up the footage that it was estimated from.

    >>> zoomed = Rig.from_matrix(Rig().matrix / 2)
    >>> zoomed.thermal_to_color(np.array([[0.5, 0.0]])).tolist()
    [[0.25, 0.0]]
    """

    x: tuple[float, ...] = (0, 1, 0, 0, 0, 0, 0, 0, 0, 0)
    y: tuple[float, ...] = (0, 0, 1, 0, 0, 0, 0, 0, 0, 0)
    score: float = 0.0

    @classmethod
    def from_matrix(cls, matrix: np.ndarray, score: float = 0.0) -> Rig:
        x, y = matrix.T.tolist()
        return cls(tuple(x), tuple(y), score)

    @property
    def matrix(self) -> np.ndarray:
        return np.array([self.x, self.y], np.float32).T

    @cached_property
    def orientation(self) -> int:
        """What turns the thermal view the way that the colour view is."""
        return max(ORIENTATIONS, key=lambda code: (turning_matrix(code) * self.matrix[1:3]).sum())

    def with_thermal_turned(self, turn: np.ndarray) -> Rig:
        """The rig that gives for thermal positions p what this one gives for `p @ turn`."""
        points = pixel_grid((4, 4)).reshape(-1, 2).astype(float) / 4 - 0.375
        # Turning only reorders the monomials and changes their signs.
        reorder = np.linalg.lstsq(monomials(points), monomials(points @ turn))[0].round()
        return Rig.from_matrix(reorder @ self.matrix, self.score)

    def with_both_turned(self, orientation: int) -> Rig:
        """The rig between the two views once each has been made `upright`."""
        turn = turning_matrix(orientation)
        return Rig.from_matrix(self.with_thermal_turned(turn.T).matrix @ turn, self.score)

    def thermal_to_color(self, points: np.ndarray) -> np.ndarray:
        """For (..., 2) unit positions."""
        return monomials(points) @ self.matrix

    def color_to_thermal(self, points: np.ndarray) -> np.ndarray:
        """The inverse, by fixed-point iteration."""
        undo_linear = np.linalg.inv(self.matrix[1:3])
        guess = (points - self.matrix[0]) @ undo_linear
        for _ in range(_INVERSE_ITERATIONS):
            miss = points - self.thermal_to_color(guess)
            if np.abs(miss).max() < 1e-5:
                break
            guess = guess + miss @ undo_linear
        return guess


@lru_cache(maxsize=4)
def rig_landings(rig: Rig, color: Shape, thermal: Shape) -> Views[np.ndarray]:
    """For each view, the (H, W, 2) position in the other view that the rig gives each pixel."""
    return Views(
        to_pixels(rig.color_to_thermal(to_unit(pixel_grid(color), color)), thermal),
        to_pixels(rig.thermal_to_color(to_unit(pixel_grid(thermal), thermal)), color),
    )
