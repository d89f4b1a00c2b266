"""A calibration in place of the neural method's estimated rig."""

from dataclasses import replace

import numpy as np

from cosegnet.core.arrays import Shape, pixel_grid
from cosegnet.core.errors import InputError
from cosegnet.core.views import VIEWS, Views
from cosegnet.method.matching.rig import NEVER_REPLACED, Rig, monomials, to_pixels, to_unit
from cosegnet.method.ops.imaging import same_aspect
from cosegnet.registration.calibration import Calibration

_GRID = (24, 24)
# As a share of the image. A board's homography says little about places far from every board.
_REACH = 0.15
_STIFFNESS = np.diag([0] * 3 + [1e-4] * 7)


def rig_of(calibration: Calibration) -> Rig:
    """The cubic nearest to the mapping at the calibration's usual distance."""
    color, thermal = calibration.cameras
    units = to_unit(pixel_grid(_GRID), _GRID).reshape(-1, 2)
    landed = to_unit(
        calibration.map_points("thermal", to_pixels(units, thermal.shape)), color.shape
    )
    boards = calibration.centres.thermal @ thermal.matrix.T
    boards = to_unit(boards[:, :2] / boards[:, 2:], thermal.shape)
    weights = np.exp(-np.square((units[:, None] - boards) / _REACH).sum(axis=2)).max(axis=1)
    terms = monomials(units)
    weighted = terms.T * weights / weights.sum()
    matrix = np.linalg.solve(weighted @ terms + _STIFFNESS, weighted @ landed)
    return replace(Rig.from_matrix(matrix), score=NEVER_REPLACED)


def check_same_cameras(calibrated: Views[Shape], images: Views[np.ndarray]) -> None:
    """A rig holds at any resolution, but not for an image of another shape."""
    for view, (height, width), image in zip(VIEWS, calibrated, images, strict=True):
        if not same_aspect((height, width), image.shape):
            raise InputError(
                f"the calibration is for {width}x{height} {view} frames, not this shape"
            )
