"""Covering the few places of an image that need work with rectangles.

Places are marked on a grid of cells, each `CELL` pixels a side.
"""

import cv2
import numpy as np
from numba import njit

from cosegnet.core.arrays import Shape, Window

CELL = 16
type _Box = tuple[int, int, int, int]  # top, bottom, left and right


def cell_grid(shape: Shape, cell: int = CELL) -> Shape:
    return -(-shape[0] // cell), -(-shape[1] // cell)


def highest_in_cells(values: np.ndarray, cell: int = CELL) -> np.ndarray:
    """The highest value of each `cell` x `cell` block. Of a bool mask, whether any is set.

    >>> highest_in_cells(np.array([[0, 0, 0, 1, 0]]) > 0, 2).tolist()
    [[False, True, False]]
    """
    return _highest_in_cells(np.ascontiguousarray(values), cell)


def grown(mask: np.ndarray, reach: int) -> np.ndarray:
    square = np.ones((2 * reach + 1,) * 2, np.uint8)
    return cv2.dilate(np.ascontiguousarray(mask).view(np.uint8), square).view(bool)


def covering_windows(cells: np.ndarray, margin: int, cell: int = CELL) -> list[Window]:
    """Windows in pixels that do not overlap, and cover the marked cells.

    They are few and small, given that each will be worked on with `margin` cells around it.

    >>> cells = np.zeros((4, 20), bool)
    >>> cells[1, [1, 3, 18]] = True
    >>> [(columns.start, columns.stop) for _, columns in covering_windows(cells, 1, cell=10)]
    [(10, 40), (180, 190)]
    """
    if not (cells := np.ascontiguousarray(cells)).any():
        return []
    boxes = _cut_apart(cells, _trimmed(cells, 0, len(cells), 0, cells.shape[1]), margin)
    return [
        np.s_[y * cell : bottom * cell, x * cell : right * cell] for y, bottom, x, right in boxes
    ]


def widened(window: Window, margin: int) -> tuple[Window, Window]:
    """The window with `margin` pixels around it, and its own place within that."""
    rows, columns = (slice(max(span.start - margin, 0), span.stop + margin) for span in window)
    return (rows, columns), within((rows, columns), window)


def within(whole: Window, part: Window) -> Window:
    rows, columns = (
        slice(inner.start - outer.start, inner.stop - outer.start)
        for outer, inner in zip(whole, part, strict=True)
    )
    return rows, columns


def shrunk(window: Window, stride: int) -> Window:
    """The same window on a map with one value for each `stride` pixels."""
    rows, columns = (slice(span.start // stride, -(-span.stop // stride)) for span in window)
    return rows, columns


@njit(cache=True, nogil=True, fastmath=True)
def _highest_in_cells(values: np.ndarray, cell: int) -> np.ndarray:
    cells = values[::cell, ::cell].copy()
    for row in range(len(cells)):
        line = values[row * cell].copy()
        for y in range(row * cell + 1, min((row + 1) * cell, len(values))):
            below = values[y]
            for x in range(len(line)):
                line[x] = below[x] if below[x] > line[x] else line[x]
        for column in range(cells.shape[1]):
            highest = cells[row, column]
            for x in range(column * cell, min((column + 1) * cell, len(line))):
                highest = line[x] if line[x] > highest else highest
            cells[row, column] = highest
    return cells


def _cut_apart(cells: np.ndarray, box: _Box, margin: int) -> list[_Box]:
    """A box is cut in two for as long as that saves area."""
    if box in (parts := _best_cut(cells, box, margin)):
        return [box]
    return [one for part in parts for one in _cut_apart(cells, part, margin)]


@njit(cache=True, nogil=True)
def _best_cut(cells: np.ndarray, box: _Box, margin: int) -> tuple[_Box, _Box]:
    top, bottom, left, right = box
    least, best = _area(box, margin), (box, box)
    for place in range(1, bottom - top + right - left - 1):
        y, x = top + place, left + place - (bottom - top) + 1
        if y < bottom:
            parts = _trimmed(cells, top, y, left, right), _trimmed(cells, y, bottom, left, right)
        else:
            parts = _trimmed(cells, top, bottom, left, x), _trimmed(cells, top, bottom, x, right)
        area = _area(parts[0], margin) + _area(parts[1], margin)
        if area < least:
            least, best = area, parts
    return best


@njit(cache=True, nogil=True)
def _trimmed(cells: np.ndarray, top: int, bottom: int, left: int, right: int) -> _Box:
    """The box around the marked cells of a box that has some."""
    while not cells[top, left:right].any():
        top += 1
    while not cells[bottom - 1, left:right].any():
        bottom -= 1
    while not cells[top:bottom, left].any():
        left += 1
    while not cells[top:bottom, right - 1].any():
        right -= 1
    return top, bottom, left, right


@njit(cache=True, nogil=True)
def _area(box: _Box, margin: int) -> int:
    """In cells, with some for the cost of starting on a window."""
    return (box[1] - box[0] + 2 * margin) * (box[3] - box[2] + 2 * margin) + 8
