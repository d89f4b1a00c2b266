"""A calibration from the board's corners in many views, and its error on views left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cosegnet.core.arrays import Shape, pixel_grid
from cosegnet.core.views import VIEWS, View, Views, each_view
from cosegnet.registration.calibration import Calibration
from cosegnet.registration.camera import Camera

FEWEST_VIEWS = 5
# A few small boards cannot pin down more than this, and the rest would bend the image's edges.
_LENS = (
    cv2.CALIB_FIX_K2
    | cv2.CALIB_FIX_K3
    | cv2.CALIB_ZERO_TANGENT_DIST
    | cv2.CALIB_FIX_PRINCIPAL_POINT
)
_INLIER_SHARE = 0.01  # of the thermal image's long side
_MOST_FOLDS = 50


@dataclass(frozen=True)
class BoardView:
    name: str
    corners: Views[np.ndarray]
    depths: np.ndarray | None = None  # of the colour corners, in millimetres, from a depth camera


@dataclass(frozen=True)
class HeldOut:
    """Where one view's corners land in thermal, by a calibration that did not see that view."""

    view: BoardView
    blended: np.ndarray
    single: np.ndarray  # by one homography for all the other views

    def errors(self, landed: np.ndarray) -> np.ndarray:
        return np.linalg.norm(landed - self.view.corners.thermal, axis=1)


def board_points(board: tuple[int, int], square: float) -> np.ndarray:
    return np.pad(pixel_grid(board).reshape(-1, 2) * np.float32(square), ((0, 0), (0, 1)))


def fit_calibration(
    views: Sequence[BoardView], board: np.ndarray, shapes: Views[Shape]
) -> Calibration:
    def camera(side: View) -> Camera:
        corners = [view.corners[side].astype(np.float32) for view in views]
        _, matrix, distortion, *_ = cv2.calibrateCamera(
            [board] * len(views), corners, shapes[side][::-1], None, None, flags=_LENS
        )
        return Camera(matrix, distortion.ravel(), shapes[side])

    return register(views, board, each_view(camera))


def register(views: Sequence[BoardView], board: np.ndarray, cameras: Views[Camera]) -> Calibration:
    """One homography for each view, with the board's centre (equation 1)."""
    homographies, centres, limit = [], [], _INLIER_SHARE * max(cameras.thermal.shape)
    for view in views:
        points = [cameras[side].undistort(view.corners[side]) for side in VIEWS]
        homographies.append(cv2.findHomography(*points, cv2.RANSAC, limit)[0])
        depths = corner_depths(view, board, cameras.color)
        places = (c.at_depth(p, depths) for c, p in zip(cameras, points, strict=True))
        centres.append([place.mean(axis=0) for place in places])
    color_to_thermal = np.array(homographies)
    both_ways = Views(color_to_thermal, np.linalg.inv(color_to_thermal))
    middles = Views(*np.array(centres).swapaxes(0, 1).copy())
    usual = float(np.median(middles.color[:, 2]))
    return Calibration(cameras, both_ways, middles, Views(usual, usual))


def corner_depths(view: BoardView, board: np.ndarray, color: Camera) -> np.ndarray:
    """The board's pose stands in for a depth camera."""
    if view.depths is not None:
        return view.depths
    _, turn, shift = cv2.solvePnP(
        board, view.corners.color, color.matrix, color.distortion, flags=cv2.SOLVEPNP_IPPE
    )
    return board @ cv2.Rodrigues(turn)[0][2] + shift.ravel()[2]


def leave_out(views: Sequence[BoardView], board: np.ndarray, shapes: Views[Shape]) -> list[HeldOut]:
    """Each view by itself; of very many, a few at a time. The lenses too are fitted without it."""
    results, folds = [], min(len(views), _MOST_FOLDS)
    for fold in range(folds):
        others = [view for index, view in enumerate(views) if index % folds != fold]
        fitted = fit_calibration(others, board, shapes)
        single, _ = cv2.findHomography(
            *map(np.vstack, zip(*(v.corners for v in others), strict=True))
        )
        for view in views[fold::folds]:
            depths = corner_depths(view, board, fitted.cameras.color)
            blended = fitted.map_points("color", view.corners.color, depths)
            by_one = cv2.perspectiveTransform(view.corners.color[None], single)[0]
            results.append(HeldOut(view, blended, by_one))
    return results
