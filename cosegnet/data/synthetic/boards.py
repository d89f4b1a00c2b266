"""Views of a heated chessboard, and the calibration that its true corners give."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cosegnet.core.arrays import pixel_grid
from cosegnet.core.settings import SyntheticSettings
from cosegnet.core.views import Views
from cosegnet.data.synthetic import sensors
from cosegnet.data.synthetic.cameras import Camera, lamp, stacked_cameras
from cosegnet.data.synthetic.shapes import Material, Shape, box, pack, place, rotation
from cosegnet.data.synthetic.views import View
from cosegnet.registration import camera as lenses
from cosegnet.registration.calibration import Calibration
from cosegnet.registration.fitting import BoardView, board_points, register

BOARD, SQUARE_MM = (5, 6), 100  # inner corners down and across
_DISTANCES = (1.6, 2.3, 3.0, 3.7)
_SPOTS = ((-1, -1), (1, -1), (0, 0), (-1, 1), (1, 1), (0.1, 1))
_PLATE, _HOLE = Material((0.9, 0.9, 0.9), 21.0, 0.0), Material((0.1, 0.1, 0.1), 34.0, 0.0)
_WALL = Material((0.6, 0.6, 0.55), 19.0)


@dataclass(frozen=True)
class BoardFrame:
    color: np.ndarray
    thermal: np.ndarray
    raw_depth: np.ndarray


def render_boards(settings: SyntheticSettings) -> Iterator[BoardFrame]:
    rng, cameras = np.random.default_rng(settings.seed), _cameras(settings)
    wall = box((-9, 9), (-9, 9), (4.5, 4.6), _WALL)
    for position, axes in _poses(cameras.color):
        shapes = pack([wall, *place(_board(), position, axes)])
        color, thermal = (View.empty(camera).with_shapes(shapes) for camera in cameras)
        yield BoardFrame(
            sensors.color_image(color, View.empty(lamp(0, 64)), rng),
            sensors.thermal_image(thermal, rng),
            sensors.raw_depth_image(1000 * color.depth, rng),
        )


def true_calibration(settings: SyntheticSettings) -> Calibration:
    cameras, board = _cameras(settings), board_points(BOARD, SQUARE_MM)
    flat, views = (board - board.mean(axis=0)) / 1000, []
    for position, axes in _poses(cameras.color):
        world = (flat @ axes.T + position)[None]
        (color, depths), (thermal, _) = (camera.project(world) for camera in cameras)
        views.append(BoardView("", Views(color[0], thermal[0]), 1000 * depths[0]))
    lookup = pixel_grid((settings.height, settings.width)).astype(np.int16)
    return replace(register(views, board, cameras.map(_lens)), depth_lookup=lookup)


def _cameras(settings: SyntheticSettings) -> Views[Camera]:
    return Views(*stacked_cameras(settings.width, settings.height, 0))


def _lens(camera: Camera) -> lenses.Camera:
    matrix = np.diag([camera.focal, camera.focal, 1.0])
    matrix[:2, 2] = camera.principal_point
    return lenses.Camera(matrix, np.array([camera.k1, 0, 0, 0, 0]), (camera.height, camera.width))


def _poses(camera: Camera) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Spread over the view and the range of depth, each a little askew."""
    rng = np.random.default_rng(0)
    for distance in _DISTANCES:
        room = np.array([0.5, 0.36]) * distance - 0.5
        for spot in _SPOTS:
            ahead = np.append(room * spot, distance + rng.uniform(-0.1, 0.1))
            askew = rotation(*rng.uniform(-1, 1, 3) * (0.4, 0.4, 0.2))
            yield camera.position + camera.to_world @ ahead, camera.to_world @ askew


def _board() -> list[Shape]:
    side = SQUARE_MM / 1000
    ys, xs = ([(line - (count + 1) / 2) * side for line in range(count + 2)] for count in BOARD)
    shapes = [
        box((xs[0] - side, xs[-1] + side), (ys[0] - side, ys[-1] + side), (0.001, 0.01), _PLATE)
    ]
    for row, column in np.ndindex(BOARD[0] + 1, BOARD[1] + 1):
        if (row + column) % 2:
            shapes.append(
                box((xs[column], xs[column + 1]), (ys[row], ys[row + 1]), (0, 0.002), _HOLE)
            )
    return shapes
