"""Finding a chessboard's inner corners in a colour and a thermal image, in the same order."""

import cv2
import numpy as np

from cosegnet.core.views import Views
from cosegnet.method.matching.warping import rescale_points
from cosegnet.method.ops.imaging import as_grey, fit_shape, sample

# A small thermal image must be enlarged, and no one size suits every blur and distance.
_SEARCH_SIZES = (640, 1280, 400, 960)
_FLAGS = cv2.CALIB_CB_EXHAUSTIVE | cv2.CALIB_CB_ACCURACY
_LEAST_CONTRAST = 0.15  # at any corner, as a share of the usual


def find_board(images: Views[np.ndarray], board: tuple[int, int]) -> Views[np.ndarray] | None:
    """(rows * columns, 2) corners in each view, row by row. `board` is (rows, columns)."""
    if (thermal := _corners(images.thermal, board)) is None:
        return None
    if (color := _corners(images.color, board)) is None:
        return None
    # A board looks the same turned over, and may show the other way round in heat.
    grids = [thermal, *([thermal.swapaxes(0, 1)] if board[0] == board[1] else [])]
    orders = [grid[::down, ::across] for grid in grids for down in (1, -1) for across in (1, -1)]
    thermal = max(orders, key=lambda order: np.vdot(order, color - color.mean(axis=(0, 1))))
    return Views(color.reshape(-1, 2), thermal.reshape(-1, 2))


def _corners(image: np.ndarray, board: tuple[int, int]) -> np.ndarray | None:
    grey = as_grey(image)
    for size in sorted(_SEARCH_SIZES, key=lambda size: size < max(grey.shape)):
        shape = fit_shape(grey.shape, size)
        method = cv2.INTER_CUBIC if size > max(grey.shape) else cv2.INTER_AREA
        scaled = cv2.resize(grey, shape[::-1], interpolation=method)
        is_found, corners = cv2.findChessboardCornersSB(scaled, board[::-1], flags=_FLAGS)
        if is_found and _are_all_crossings(scaled, corners.reshape(*board, 2)):
            return rescale_points(corners.reshape(*board, 2), shape, grey.shape).astype(np.float64)
    return None


def _are_all_crossings(grey: np.ndarray, grid: np.ndarray) -> bool:
    """OpenCV may take the board's outer edge for a row, where only one square stands out."""
    down, across = (0.4 * step for step in np.gradient(grid, axis=(0, 1)))
    levels = grey.astype(np.float32)
    one, other = (
        np.array([sample(levels, (grid + side * step).astype(np.float32)) for side in (1, -1)])
        for step in (down + across, down - across)
    )
    contrast = np.maximum(one.min(axis=0) - other.max(axis=0), other.min(axis=0) - one.max(axis=0))
    return bool(contrast.min() > _LEAST_CONTRAST * np.median(contrast))
