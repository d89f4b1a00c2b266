"""HOG, HOF, HON and HIOG on each cell of a region's 2x2 grid (section 4.3).

Each gives (2, 4, D): the region and its mirror image, then the cells row by row.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from cosegnet.baseline.regions import Blob
from cosegnet.method.ops.imaging import as_grey, fit_shape, resize, slopes
from cosegnet.registration.camera import Camera

LENGTHS = {"hog": 288, "hof": 8, "hon": 16, "hiog": 16}
CELLS, BINS = 4, 8
_HOG_CELL = (128, 64)
# Blocks do not overlap. With no clipping, OpenCV's L2-Hys is the paper's plain L2.
_HOG = cv2.HOGDescriptor(_HOG_CELL[::-1], (32, 32), (32, 32), (16, 16), 9, 1, -1, 0, 1.0, False)
_FARNEBACK = {
    "pyr_scale": 0.5,
    "levels": 3,
    "winsize": 15,
    "iterations": 3,
    "poly_n": 5,
    "poly_sigma": 1.2,
}
_NORMAL_RADIUS_MM = 40
_NORMALS_ACROSS = 96  # a large region's normals are found at every few pixels
_MIRRORED_CELLS = [1, 0, 3, 2]
# The bin that each bin of a signed angle from the x axis, or of an unsigned one, turns into.
_SAME, _SIGNED, _UNSIGNED = (
    np.arange(BINS),
    (BINS // 2 - 1 - np.arange(BINS)) % BINS,
    np.arange(BINS)[::-1],
)


def hog(color: np.ndarray, blob: Blob) -> np.ndarray:
    """Dalal and Triggs's histograms (CVPR 2005), from an (H, W, 3) uint8 image."""
    masked = color[blob.window] * blob.mask[..., None]
    cells = [resize(cell, _HOG_CELL) for cell in _cells(masked)]
    mirrored = [cv2.flip(cells[index], 1) for index in _MIRRORED_CELLS]
    return np.array([[_HOG.compute(cell).ravel() for cell in some] for some in (cells, mirrored)])


def optical_flow(color: np.ndarray, following: np.ndarray, size: int) -> np.ndarray:
    """Farneback's (H, W, 2) flow (SCIA 2003) from `color` to `following`, both (H, W, 3).

    It is found at a long side of `size` at most, and not scaled back: only its directions count.
    """
    shape = fit_shape(color.shape, min(size, max(color.shape)))
    greys = (resize(as_grey(image), shape) for image in (color, following))
    flow = cv2.calcOpticalFlowFarneback(*greys, None, **_FARNEBACK, flags=0)
    return resize(flow, color.shape)


def hof(flow: np.ndarray, blob: Blob) -> np.ndarray:
    """The directions of an (H, W, 2) float32 flow, weighted by speed."""
    speed, angle = cv2.cartToPolar(*cv2.split(flow[blob.window]))
    return _histograms(angle / (2 * np.pi), speed * blob.mask, _SIGNED)


def hon(depth: np.ndarray, blob: Blob, camera: Camera) -> np.ndarray:
    """The normals of (H, W) depth in millimetres: inclination acos(nz), and then azimuth.

    Equation 8 is garbled as printed.
    """
    normals, known = surface_normals(depth, blob, camera)
    inclination = np.arccos(abs(normals[..., 2]).clip(max=1)) / (np.pi / 2)
    azimuth = np.arctan2(normals[..., 1], normals[..., 0]) / (2 * np.pi) % 1
    return np.dstack([_histograms(inclination, known, _SAME), _histograms(azimuth, known, _SIGNED)])


def hiog(thermal: np.ndarray, blob: Blob) -> np.ndarray:
    """The (H, W) thermal levels from 0 to 255, and then the directions of their gradients."""
    if not blob.mask.size:  # out of the thermal camera's sight
        return np.zeros((2, CELLS, LENGTHS["hiog"]))
    # With a margin, or the gradients along the window's edge would all be upright.
    margin = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in blob.window)
    inner = tuple(
        slice(min(side.start, 1), min(side.start, 1) + side.stop - side.start)
        for side in blob.window
    )
    around = thermal[margin].astype(np.float32)
    strength, angle = (values[inner] for values in cv2.cartToPolar(*slopes(around)))
    gradients = _histograms(angle / np.pi % 1, strength * blob.mask, _UNSIGNED)
    return np.dstack([_histograms(around[inner] / 256, blob.mask, _SAME), gradients])


def surface_normals(depth: np.ndarray, blob: Blob, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """Unit normals that face the camera, and where they are known.

    Each is the least eigenvector of the covariance of the region's points within 4 cm to either
    side, around their mean (equation 7).
    """
    step = max(int(np.sqrt(blob.mask.size) / _NORMALS_ACROSS), 1)
    distances = (depth[blob.window] * blob.mask)[::step, ::step]
    known = distances > 0
    normals = np.zeros((*known.shape, 3))
    if not known.any():
        return normals, known
    pixels = camera.undistorted_grid[blob.window][::step, ::step]
    points = camera.at_depth(pixels.reshape(-1, 2), distances).reshape(normals.shape)
    reach = _NORMAL_RADIUS_MM * camera.matrix[0, 0] / np.median(distances[known]) / step
    side = 2 * max(round(reach), 1) + 1

    def near(values: np.ndarray) -> np.ndarray:
        return cv2.boxFilter(values, -1, (side, side), borderType=cv2.BORDER_CONSTANT)[known]

    count = near(known.astype(np.float64))[:, None]
    mean = near(points) / count
    rows = [
        near(points * points[..., [axis]]) / count - mean * mean[:, [axis]] for axis in range(3)
    ]
    # The adjugate's greatest eigenvector is the covariance's least, and far quicker to find.
    adjugate = np.stack([np.cross(rows[i - 2], rows[i - 1]) for i in range(3)], axis=1)
    found = -points[known]
    for _ in range(4):
        found = np.einsum("nij,nj->ni", adjugate, found)
        found /= np.linalg.norm(found, axis=1, keepdims=True) + 1e-30
    normals[known] = found
    return normals, known & normals.any(axis=2)


def _cells(values: np.ndarray) -> Iterator[np.ndarray]:
    """An odd middle row or column is in both halves, so that mirroring only exchanges cells."""
    halves = [(slice((side + 1) // 2), slice(side // 2, None)) for side in values.shape[:2]]
    return (values[rows, columns] for rows in halves[0] for columns in halves[1])


def _histograms(shares: np.ndarray, weights: np.ndarray, mirrored_bins: np.ndarray) -> np.ndarray:
    """L1-normalised, of values from 0 to 1."""
    bins = (shares * BINS).astype(np.intp).clip(0, BINS - 1)
    cells = zip(_cells(bins), _cells(weights), strict=True)
    counts = np.array([np.bincount(b.ravel(), w.ravel(), BINS) for b, w in cells])
    counts = counts / (counts.sum(axis=1, keepdims=True) + 1e-12)
    return np.stack([counts, counts[_MIRRORED_CELLS][:, mirrored_bins]])
