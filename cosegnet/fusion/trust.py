"""How far to believe each view at each pixel, learned without masks.

Thermal's share of the fused log-odds moves with how bright and how sharp the place is. The two
shares always add up to one, so the seed's mistakes cannot teach it to invent or to erase people.
"""

from dataclasses import dataclass

import numpy as np

from cosegnet.core.arrays import Array, as_float, from_log_odds, grid_shape, log_odds, namespace
from cosegnet.core.views import Views
from cosegnet.method.ops.imaging import as_grey, blur, resize

WEIGHT_COUNT = 4
_CELL, _NEIGHBOURHOOD_CELLS = 4, 4.0


def conditions(images: Views[Array]) -> list[Array]:
    """The colour view's brightness and both views' contrast, from two images on one grid.

    Each is (H / 4, W / 4), about 0 in an ordinary scene, and changes by 1 with a factor of e.
    """
    xp = namespace(images.color)
    cells = tuple(max(side // _CELL, 2) for side in grid_shape(images.color))
    grey = images.map(lambda image: as_float(resize(as_grey(image), cells)))
    contrast = grey.map(lambda image: xp.hypot(*xp.gradient(image, axis=(-2, -1))))
    usual_levels = (grey.color, 60), (contrast.color, 6), (contrast.thermal, 6)
    return [xp.log((blur(m, _NEIGHBOURHOOD_CELLS) + 1) / usual) for m, usual in usual_levels]


@dataclass(frozen=True)
class Trust:
    weights: tuple[float, ...]  # a constant, and one for each of the `conditions`

    def __post_init__(self) -> None:
        if np.shape(self.weights) != (WEIGHT_COUNT,) or not np.isfinite(self.weights).all():
            raise ValueError(f"trust needs {WEIGHT_COUNT} finite weights")

    def thermal_share(self, usual: float, conditions: list[Array]) -> Array:
        """From 0 to 1, in the shape of each condition. With all weights 0, it is `usual`."""
        constant, *slopes = self.weights
        shift = sum(slope * level for slope, level in zip(slopes, conditions, strict=True))
        return from_log_odds(shift + (constant + float(log_odds(np.float64(usual)))))
