"""`search` in a form that an exported model can carry.

In place of windows, the rows and the columns of cells that hold a hint are joined into one smaller
image, and the network looks at that.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cosegnet.core.arrays import Array, copy_of, grid_shape, has_channels, is_batch
from cosegnet.core.views import View
from cosegnet.method.network.light import BOX_STRIDE, SCORE_STRIDE
from cosegnet.method.network.predictor import Predictor
from cosegnet.method.network.search import CONTEXT, HINT, NOBODY, SLACK, Look
from cosegnet.method.ops.imaging import resize
from cosegnet.method.ops.windows import CELL, cell_grid


class BandPredictor(Predictor):
    """For one image, or for a batch of one."""

    @classmethod
    def like(cls, predictor: Predictor, focus: bool) -> BandPredictor:
        return cls(predictor._trained, focus and predictor._searches)

    def guess(self, image: Array, view: View, search: Any = None) -> tuple[Array, Array | None]:
        bands: Any = _Bands(max(CELL, self._network.settings.stride))
        return super().guess(image, view, bands)

    def _is_searched(self, image: Array) -> bool:
        return super()._is_searched(np.empty(grid_shape(image), bool))

    def _as_batch(self, image: Array) -> Tensor:
        # `normalize` makes three planes of one, far faster than onnxruntime repeats a pixel.
        if torch.compiler.is_exporting() and not has_channels(image):
            return image[:, None]
        return super()._as_batch(image)


@dataclass(frozen=True)
class _Bands:
    cell: int

    def looks(self, look: Look, images: Sequence[Array]) -> list[list[Array]]:
        coarse = [list(map(copy_of, look(image))) for image in images[1:]]
        half, shape = _as_batch(coarse[0][0]), grid_shape(images[0])
        rows, columns = (self._hinted(half.amax(axis)[0]) for axis in (3, 2))
        seen = list(map(self._with_context, (rows, columns), shape, strict=True))
        joined = images[0]
        for axis, (marks, side) in enumerate(zip(seen, shape, strict=True), is_batch(joined)):
            joined = _kept(joined, self._each(marks, side, 1), axis)
        fillings = resize(half[0], cell_grid(shape, SCORE_STRIDE)), torch.tensor(NOBODY)
        fine = []
        strides = SCORE_STRIDE, BOX_STRIDE
        for maps, filling, stride in zip(
            map(_as_batch, look(joined)), fillings, strides, strict=False
        ):
            for axis, marks, side in zip((3, 2), seen[::-1], shape[::-1], strict=True):
                places = self._each(marks, side, stride).long().cumsum(0) - 1
                maps = maps.index_select(axis, places.clip(min=0))
            down, across = map(self._each, (rows, columns), shape, (stride, stride), strict=True)
            odds = maps[:, -1:].where(down[:, None] & across, filling)
            fine.append(torch.cat([maps[:, :-1], odds], 1) if maps.shape[1] > 1 else odds)
        return [fine if is_batch(joined) else [maps[0].numpy() for maps in fine], *coarse]

    def _hinted(self, peaks: Tensor) -> Tensor:
        """Whether each band is near a hint, from each line's (1, n) highest half-size score."""
        near = functional.max_pool1d(peaks[None], 2 * SLACK + 1, 1, SLACK)
        step = self.cell // (2 * SCORE_STRIDE)
        return functional.max_pool1d(near, step, ceil_mode=True)[0, 0] > HINT

    def _each(self, marks: Tensor, side: int, stride: int) -> Tensor:
        """The bands' marks for each line of a map at `stride`."""
        return marks.index_select(0, torch.arange(0, side, stride) // self.cell)

    def _with_context(self, marks: Tensor, side: int) -> Tensor:
        near = functional.max_pool1d(marks.float()[None, None], 2 * CONTEXT + 1, 1, CONTEXT)[0, 0]
        # The joined image must not be empty, and must need the same padding as the whole one.
        is_last = torch.arange(len(marks)) == len(marks) - 1
        return (near > 0) | (is_last if side % self.cell else is_last & (near.amax(0) == 0))


def _as_batch(maps: Array) -> Tensor:
    return maps if is_batch(maps) else torch.from_numpy(maps)[None]


def _kept(image: Array, marks: Tensor, axis: int) -> Array:
    if not is_batch(image):
        return image.compress(marks.numpy(), axis)
    if not torch.compiler.is_exporting():
        return image.index_select(axis, marks.nonzero()[:, 0])
    # The trace goes on as if all were kept, and the export then frees the graph of those shapes.
    like: dict[str, Any] = {"dtype": image.dtype, "shape": image.shape}
    return torch.onnx.ops.symbolic("Compress", (image, marks), {"axis": axis}, **like)
