"""A trained network at work, on one uint8 image or on a batch that is already on its device."""

import threading
from contextlib import nullcontext
from functools import partial

import torch
from torch import Tensor

from cosegnet.core.arrays import Array, cut, grid_shape, is_batch
from cosegnet.core.threads import torch_on_one_thread
from cosegnet.core.views import View
from cosegnet.method.network.convolution import HAS_REGISTERS
from cosegnet.method.network.folding import folded, trial_images
from cosegnet.method.network.light import BOX_STRIDE, SCORE_STRIDE, box_cells
from cosegnet.method.network.model import CoSegNet, as_batch, normalize, prepared_image
from cosegnet.method.network.packing import Program, packed
from cosegnet.method.network.scales import merge_scales
from cosegnet.method.network.search import Search
from cosegnet.method.ops.imaging import as_rgb, resize
from cosegnet.method.ops.windows import cell_grid

_LEAST_SEARCHED = 120_000  # pixels; in the half of a smaller image, people may be too few of them
# Not one for each predictor, which could then not be copied.
_folding = threading.RLock()


class Predictor:
    """Keeps to the weights that `network` has at the first call.

    With `focus`, one image on a CPU is looked at in full only where a `Search` finds it worth it.
    """

    def __init__(self, network: CoSegNet, focus: bool = True) -> None:
        self._trained, self.device = network, network.device
        settings = network.settings
        # Gates that read the whole image would say something else of a part of it.
        is_local = settings.name == "light" and not settings.global_gates
        self._searches = focus and is_local and settings.scales > 1 and self.device.type == "cpu"
        self._folded: CoSegNet | None = None
        self._programs: dict[View, Program | None] = {}

    def __getstate__(self) -> dict[str, object]:
        """A program is laid out for this processor's registers, and a copy may go to another."""
        return vars(self) | {"_programs": {}}

    def person_probability(self, image: Array, view: View) -> Array:
        return self.guess(image, view)[0]

    def guess(
        self, image: Array, view: View, search: Search | None = None
    ) -> tuple[Array, Array | None]:
        """The (H, W) float32 probability, and the votes of a network that has a `BoxHead`.

        They come from ever-halved copies. The smaller ones show a near person whole, where the
        trunk would only see a part. In a video, give the same `search` with each frame.
        """
        program = None if is_batch(image) else self._program(view)
        look, images = partial(self._look, view=view, program=program), [image]
        for _ in range(1, self._trained.settings.scales):
            images.append(resize(images[-1], cell_grid(grid_shape(images[-1]), 2)))
        with torch_on_one_thread() if program else nullcontext():
            if self._is_searched(image):
                return self._merged((search or Search()).looks(look, images), image)
            return self._merged([look(one) for one in images], image)

    def activations(self, image: Array) -> Array:
        """The trunk's (H / 4, W / 4, C) float32 activations."""
        with self._half_precision():
            features = self._network.trunk.stride_4_activations(normalize(self._as_batch(image)))
        return _as_given(features.float().permute(0, 2, 3, 1), image)

    def _is_searched(self, image: Array) -> bool:
        height, width = grid_shape(image)
        is_large = not is_batch(image) and height * width >= _LEAST_SEARCHED
        return self._searches and is_large and self._score_stride == SCORE_STRIDE

    @property
    def _network(self) -> CoSegNet:
        with _folding:
            if self._folded is None:
                self._folded = folded(self._trained)
                trial = trial_images(1, self.device)
                scores = self._folded.maps(trial, ["color"])[0]
                self._score_stride: int = trial.shape[3] // scores.shape[3]
            return self._folded

    def _program(self, view: View) -> Program | None:
        with _folding:
            maps = partial(self._network.maps, views=[view])
            if view not in self._programs:
                can_run = HAS_REGISTERS and self.device.type == "cpu"
                self._programs[view] = (
                    packed(maps, trial_images(1, self.device)) if can_run else None
                )
            return self._programs[view]

    def _look(self, image: Array, view: View, program: Program | None) -> list[Array]:
        """The head's (C, h, w) maps, each on its own grid. Those of a batch have an axis more."""
        network, shape = self._network, grid_shape(image)
        if program:
            maps = program(prepared_image(image, network.settings.stride))
        else:
            with self._half_precision():
                batches = network.maps(network.prepared(self._as_batch(image)), [view])
            maps = [_as_given(one.float(), image) for one in batches]
        grids = (cell_grid(shape, stride) for stride in (self._score_stride, BOX_STRIDE))
        return [one[..., :h, :w] for one, (h, w) in zip(maps, grids, strict=False)]

    def _merged(self, looks: list[list[Array]], image: Array) -> tuple[Array, Array | None]:
        (height, width), grid = grid_shape(image), looks[0][0].shape[-2:]
        fine, *coarser = (resize(look[0][..., 0, :, :], grid) for look in looks)
        if len(looks[0]) == 1:
            total, votes = sum(coarser, fine) / len(looks), None
        else:
            raw = (
                look[1] if is_batch(image) else torch.from_numpy(look[1])[None] for look in looks
            )
            cast, shares = merge_scales(
                [box_cells(one.contiguous()) for one in raw], (height, width)
            )
            total, votes = fine, _as_given(cast, image)
            for share, coarse in zip(shares[1:], coarser, strict=True):
                total = total + resize(_as_given(share, image), grid) * (coarse - fine)
        total = resize(total, tuple(side * self._score_stride for side in grid))
        odds = cut(total, (slice(height), slice(width)))
        return odds.sigmoid() if is_batch(odds) else torch.from_numpy(odds).sigmoid().numpy(), votes

    def _as_batch(self, image: Array) -> Tensor:
        if is_batch(image):
            return as_rgb(image).contiguous().permute(0, 3, 1, 2)
        return as_batch(image, self.device)

    def _half_precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, enabled=self.device.type == "cuda")


def _as_given(batch: Tensor, image: Array) -> Array:
    return batch if is_batch(image) else batch[0].cpu().numpy()
