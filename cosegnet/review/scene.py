"""One pair's images, and the flow between them."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from cosegnet.core.config import run_settings
from cosegnet.core.views import View, Views
from cosegnet.data.io.images import Frame
from cosegnet.data.io.reader import PairReader
from cosegnet.data.pairs import Pair
from cosegnet.method.matching.descriptors import oriented_gradients
from cosegnet.method.matching.matcher import MatchInput, SiftFlow
from cosegnet.method.matching.rig import Rig


@dataclass(frozen=True, eq=False)
class Scene:
    frames: dict[View, Frame]  # of the cameras that there are, each with its full-size image
    rig: Rig | None

    @classmethod
    def load(cls, pair: Pair, reader: PairReader) -> Scene:
        profile = reader.profile_of(pair.recording)
        frames = {v: reader.load_one(pair.paths[v], v, pair.recording) for v in profile.views}
        return cls(frames, profile.rig)

    def image(self, view: View) -> np.ndarray:
        """At full size, in 8 bits."""
        image = self.frames[view].full_image
        assert image is not None
        return image

    @cached_property
    def flows(self) -> Views[np.ndarray] | None:
        """At the working size. None with one camera, or where no rig joins the two."""
        if len(self.frames) < 2 or self.rig is None:
            return None
        images = Views(self.frames["color"].image, self.frames["thermal"].image)
        return Views(
            *_matcher()(MatchInput(images, Views(None, None), self.rig, oriented_gradients))
        )


@cache
def _matcher() -> SiftFlow:
    return SiftFlow(run_settings().matcher)
