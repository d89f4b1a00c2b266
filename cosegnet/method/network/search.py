"""Running the network only where it can tell something new.

The full-size image costs three quarters of the time, and is looked at only where the half-size
copy hints at somebody. In a video, each copy is looked at again only where the picture changed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from cosegnet.core.arrays import Shape, Window
from cosegnet.method.network.light import BOX_STRIDE, SCORE_STRIDE
from cosegnet.method.ops.imaging import resize
from cosegnet.method.ops.windows import (
    CELL,
    cell_grid,
    covering_windows,
    grown,
    highest_in_cells,
    shrunk,
    widened,
)

# From a uint8 image to the heads' (C, h, w) maps of it.
type Look = Callable[[np.ndarray], list[np.ndarray]]

_STRIDES = SCORE_STRIDE, BOX_STRIDE
HINT = -2.0  # log-odds in the half-size copy
SLACK = 2  # of that copy's scores, around a hint
CONTEXT, _COARSE_CONTEXT = 1, 2  # cells around a window; the smaller copies are there for context
NOBODY = -20.0  # log-odds
_CHANGE = 10  # levels, in the mean of a block
_GREAT_CHANGE, _PATIENCE = (
    40,
    4,
)  # away from people, less than these levels waits up to these frames
_BLOCK = 4  # pixels
_OLDEST = 30  # frames, after which a cell is looked at again anyway


@dataclass
class _Copy:
    """What the network said of one copy of the image."""

    maps: list[np.ndarray]
    is_current: np.ndarray  # for each of its cells

    def update(self, look: Look, image: np.ndarray, wanted: np.ndarray, context: int) -> None:
        for window in covering_windows(wanted & ~self.is_current, context):
            around, inner = widened(window, context * CELL)
            parts = look(image[around])
            for whole, part, stride in zip(self.maps, parts, _STRIDES, strict=False):
                _cut(whole, window, stride)[:] = _cut(part, inner, stride)
            self.is_current[shrunk(window, CELL)] = True

    def fill_the_rest(self, coarser: _Copy) -> None:
        """Cells that were not looked at get the scores of the `coarser` copy, and no boxes."""
        scores, *boxes = (one[-1] for one in self.maps)
        fillings = resize(coarser.scores, scores.shape), NOBODY
        for plane, filling, stride in zip((scores, *boxes), fillings, _STRIDES, strict=False):
            np.copyto(
                plane, filling, where=_enlarged(~self.is_current, CELL // stride, plane.shape)
            )

    @property
    def scores(self) -> np.ndarray:
        return self.maps[0][0]


class Search:
    """For one camera's image, or for its frames in time order."""

    def __init__(self) -> None:
        self._copies: list[_Copy] = []
        self._seen = np.zeros(0, np.uint8)  # each block as it was when it last counted as changed
        self._shape: Shape = ()
        self._count = 0

    def looks(self, look: Look, images: Sequence[np.ndarray]) -> list[list[np.ndarray]]:
        """The maps of two or more ever-halved `images`."""
        if images[0].shape == self._shape:
            self._forget(self._changed(images))
            for copy, image in zip(self._copies[1:], images[1:], strict=True):
                copy.update(look, image, np.ones_like(copy.is_current), _COARSE_CONTEXT)
        else:
            self._start(look, images)
        fine, half = self._copies[:2]
        wanted = highest_in_cells(grown(half.scores > HINT, SLACK), CELL // (2 * SCORE_STRIDE))
        fine.update(look, images[0], wanted, CONTEXT)
        fine.fill_the_rest(half)
        return [copy.maps for copy in self._copies]

    def _start(self, look: Look, images: Sequence[np.ndarray]) -> None:
        self._shape, self._seen = images[0].shape, _blocks(images)
        coarse = [
            _Copy([one.copy() for one in look(image)], np.ones(cell_grid(image.shape), bool))
            for image in images[1:]
        ]
        blank = [
            np.zeros((len(like), *cell_grid(self._shape, stride)), np.float32)
            for like, stride in zip(coarse[0].maps, _STRIDES, strict=False)
        ]
        self._copies = [_Copy(blank, np.zeros(cell_grid(self._shape), bool)), *coarse]

    def _changed(self, images: Sequence[np.ndarray]) -> np.ndarray:
        blocks, self._count = _blocks(images), self._count + 1
        change = cv2.absdiff(blocks, self._seen).reshape(len(blocks), blocks.shape[1], -1)
        change = highest_in_cells(reduce(np.maximum, change.transpose(2, 0, 1)), CELL // _BLOCK)
        # A person who stands still, or is of one colour, hardly changes a cell.
        changed = highest_in_cells(self._copies[1].scores > 0, CELL // 2 // SCORE_STRIDE)
        is_urgent = grown(changed, 1) | (self._count % _PATIENCE == 0)
        changed |= change > np.where(is_urgent, _CHANGE, _GREAT_CHANGE)
        changed |= self._count % _OLDEST == 0
        is_renewed = _enlarged(changed, CELL // _BLOCK, blocks.shape)
        self._seen = cv2.copyTo(blocks, np.ascontiguousarray(is_renewed).view(np.uint8), self._seen)
        return changed

    def _forget(self, changed: np.ndarray) -> None:
        for level, copy in enumerate(self._copies):
            copy.is_current &= ~highest_in_cells(changed, 2**level)


def _blocks(images: Sequence[np.ndarray]) -> np.ndarray:
    return resize(images[1], cell_grid(images[0].shape, _BLOCK))


def _enlarged(cells: np.ndarray, factor: int, shape: Shape) -> np.ndarray:
    return cells.repeat(factor, 1).repeat(factor, 0)[: shape[0], : shape[1]]


def _cut(planes: np.ndarray, window: Window, stride: int) -> np.ndarray:
    return planes[..., *shrunk(window, stride)]
