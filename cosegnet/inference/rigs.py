"""Choosing the rig for new pairs: the stored one while it fits them, and else a new estimate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cosegnet.core.arrays import Shape
from cosegnet.core.errors import InputError
from cosegnet.core.views import Views
from cosegnet.data.io.images import Frame
from cosegnet.method.matching.rig import Rig
from cosegnet.method.matching.rig_estimation import choose_rig
from cosegnet.registration.as_rig import check_same_cameras, rig_of
from cosegnet.registration.storage import load_calibration


@dataclass(frozen=True)
class RigChooser:
    is_used: bool  # without a rig, one view is resized onto the other
    rig: Rig | None = None
    calibrated_shapes: Views[Shape] | None = None

    def with_calibration(self, path: Path) -> RigChooser:
        if not self.is_used:
            raise InputError(
                "a calibration is not used with matcher.rig=resize; set it to estimate"
            )
        calibration = load_calibration(path)
        shapes = calibration.cameras.map(lambda camera: camera.shape)
        return replace(self, rig=rig_of(calibration), calibrated_shapes=shapes)

    def fitted_to(self, images: Sequence[Views[np.ndarray]]) -> RigChooser:
        """A chooser whose rig suits these pairs of working-size images."""
        if self.calibrated_shapes and images:
            check_same_cameras(self.calibrated_shapes, images[0])
        if not self.is_used:
            return replace(self, rig=None)
        return replace(self, rig=choose_rig(images, self.rig)) if images else self

    def rig_for(self, frames: Views[Frame]) -> Rig:
        return self.fitted_to([frames.map(lambda frame: frame.image)]).rig or Rig()
