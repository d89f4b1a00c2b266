"""One pair's images and results, kept so that pictures can be drawn from them later."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cosegnet.core.files import replacing
from cosegnet.core.views import VIEWS, View, Views, each_view
from cosegnet.inference.segmentation import Segmentation
from cosegnet.method.ops.imaging import resize

Truths = Views[np.ndarray | None]
NO_TRUTHS: Truths = Views(None, None)


@dataclass(frozen=True)
class Sample:
    """All arrays are at the working size."""

    name: str
    error: float  # its mismatch with the true masks or, without any, between its two views
    images: Views[np.ndarray]
    masks: Views[np.ndarray]
    truths: Truths
    flow: np.ndarray  # from colour to thermal
    valid: np.ndarray

    @classmethod
    def of(cls, name: str, error: float, found: Segmentation, truths: Truths) -> Sample:
        images = found.frames.map(lambda frame: frame.image)

        def fitted(view: View) -> np.ndarray | None:
            if (truth := truths[view]) is None:
                return None
            return resize(truth.astype(np.float32), images[view].shape) > 0.5

        masks = found.fused.map(lambda probability: probability > 0.5)
        return cls(
            name, error, images, masks, each_view(fitted), found.flows.color, found.valid.color
        )

    def save(self, path: Path) -> None:
        kinds = {"image": self.images, "mask": self.masks, "truth": self.truths}
        arrays = {f"{view}_{kind}": both[view] for kind, both in kinds.items() for view in VIEWS}
        arrays |= {"flow": self.flow.astype(np.float16), "valid": self.valid}
        arrays |= {"name": np.array(self.name), "error": np.array(self.error)}
        present = {key: array for key, array in arrays.items() if array is not None}
        with replacing(path) as unfinished:
            np.savez_compressed(unfinished, allow_pickle=False, **present)

    @classmethod
    def load(cls, path: Path) -> Sample:
        with np.load(path) as arrays:
            images, masks, truths = (
                Views(*(arrays.get(f"{view}_{kind}") for view in VIEWS))
                for kind in ("image", "mask", "truth")
            )
            name, error = arrays["name"].item(), arrays["error"].item()
            flow = arrays["flow"].astype(np.float32)
            return cls(name, error, images, masks, truths, flow, arrays["valid"])
