"""Estimating the rig from unlabelled pairs, by lining up the directions of their edges.

A global search finds zoom, roll and shift. Local matches, summed over the pairs so that parallax
and noise cancel, then fit the stretch, the perspective and the lens bend.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from cosegnet.core.arrays import Shape, pixel_grid
from cosegnet.core.views import Views
from cosegnet.method.matching.descriptors import STRIDE, descriptor_shape, oriented_gradients
from cosegnet.method.matching.rig import Rig, monomials, to_pixels, to_unit
from cosegnet.method.matching.solver import cost_volume
from cosegnet.method.matching.warping import inside
from cosegnet.method.ops.imaging import as_grey, blur, fit_shape, resize, sample

Images = Views[np.ndarray]

RIG_PAIRS = 32  # more add little
# Thermal's long side as a share of colour's: 2.5x either way, with room for unequal aspects.
_ZOOMS = np.geomspace(0.3, 3.3, 37)
_ROLLS = np.radians([-8, -4, 0, 4, 8])
_SEARCH_SIZE = 320
_SEARCH_PAIRS = 8
_CANDIDATES = 3
_REFINE_RADIUS = 4
_BLOCK_CELLS = 4
# An alignment score that a rig does not reach by chance, unless it was searched for on one pair.
CONVINCING = 10.0


def estimate_rig(pairs: Sequence[Images]) -> Rig:
    """The rig that best lines up the pairs: (H, W, 3) RGB and (H, W) thermal, both uint8."""
    pairs = [pair.map(as_grey) for pair in pairs]
    rig = rough_rig(pairs[:: -(-len(pairs) // _SEARCH_PAIRS)])
    for size in (_SEARCH_SIZE, 2 * _SEARCH_SIZE):
        rig = _refine(rig, pairs, size)
    return replace(rig, score=alignment(rig, pairs))


def rough_rig(pairs: Sequence[Images]) -> Rig:
    """The search alone, which is enough to compare scores by."""
    pairs = [pair.map(as_grey) for pair in pairs]
    candidates = (_refine(rig, pairs, _SEARCH_SIZE) for rig in _search(pairs))
    scored = (replace(rig, score=alignment(rig, pairs)) for rig in candidates)
    return max(scored, key=lambda rig: rig.score)


def alignment(rig: Rig, pairs: Sequence[Images]) -> float:
    """How far the agreement of edge directions stands above chance, like a z-score."""
    products = np.stack([(a * b).sum(axis=2) for a, b in _aligned_edges(rig, pairs, _SEARCH_SIZE)])
    # Dividing by the number of pairs too keeps repeats of one static scene from adding up.
    return float(products.sum() / np.sqrt(len(pairs) * np.square(products).sum() + 1e-6))


def _edges(image: np.ndarray, shape: Shape) -> np.ndarray:
    """Edge directions less their local mean: upright structure alone is no evidence."""
    # Averaging by any other factor is slow, and the descriptor blurs what is left.
    while image.shape[0] >= 2 * shape[0] and image.shape[1] >= 2 * shape[1]:
        image = resize(image, (image.shape[0] // 2, image.shape[1] // 2))
    image = cv2.resize(image, shape[::-1], interpolation=cv2.INTER_LINEAR)
    edges = oriented_gradients(image, harmonics=1)
    return edges - blur(edges, 3.0)


def _aligned_edges(rig: Rig, pairs: Sequence[Images], size: int) -> list[Images]:
    """Both views' edges on the thermal grid, and zero where the views do not overlap."""
    color_shape = fit_shape(pairs[0].color.shape, size)
    shape = _common_shape(rig, pairs[0].thermal.shape, size)
    points, overlap = _color_under_thermal(rig, color_shape, shape)
    aligned = []
    for pair in pairs:
        color = sample(resize(as_grey(pair.color), color_shape), points)
        aligned.append(Views(color, pair.thermal).map(lambda image: _edges(image, shape) * overlap))
    return aligned


@lru_cache(maxsize=16)  # a weak pair is tried in all eight orientations
def _color_under_thermal(rig: Rig, color: Shape, thermal: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Each thermal pixel's colour position, and the cells in which all of them have one."""
    points = to_pixels(rig.thermal_to_color(to_unit(pixel_grid(thermal), thermal)), color)
    overlap = resize(inside(points, color).astype(np.float32), descriptor_shape(thermal)) > 0.99
    return points, overlap[..., None]


def _common_shape(rig: Rig, thermal: Shape, size: int) -> Shape:
    """A thermal grid with pixels about as large as those of a colour image `size` long."""
    zoom = np.sqrt(abs(np.linalg.det(rig.matrix[1:3])))
    cell = STRIDE * _BLOCK_CELLS
    height, width = fit_shape(thermal, size * np.clip(zoom, 0.6, 1.6))
    return max(round(height / cell), 1) * cell, max(round(width / cell), 1) * cell


def _search(pairs: Sequence[Images]) -> list[Rig]:
    """The best few combinations of zoom, roll and shift, no two of them at neighbouring zooms."""
    found = [_search_zoom(pairs, zoom) for zoom in _ZOOMS]
    scores = np.pad([score for score, _ in found], 1, constant_values=-np.inf)
    peaks = np.flatnonzero((scores[1:-1] >= scores[:-2]) & (scores[1:-1] >= scores[2:]))
    return [found[i][1] for i in sorted(peaks, key=lambda i: -found[i][0])[:_CANDIDATES]]


def _search_zoom(pairs: Sequence[Images], zoom: float) -> tuple[float, Rig]:
    from scipy import fft  # slow to import, and not needed while a stored rig fits

    color_side = _SEARCH_SIZE / np.sqrt(zoom)
    color_shape = fit_shape(pairs[0].color.shape, min(color_side, 1.3 * _SEARCH_SIZE))
    thermal_shape = fit_shape(pairs[0].thermal.shape, max(color_shape) * zoom)
    color_shape, thermal_shape = (
        tuple(STRIDE * cells for cells in descriptor_shape(shape))
        for shape in (color_shape, thermal_shape)
    )
    colors = np.stack([_edges(pair.color, color_shape) for pair in pairs])
    thermals = [_edges(pair.thermal, thermal_shape) for pair in pairs]
    color_cells, thermal_cells = np.array(colors.shape[1:3]), np.array(thermals[0].shape[:2])
    # Shifts that leave less than half of the narrower view inside the wider one are left out.
    reach = np.maximum(color_cells, thermal_cells) / 2
    period = tuple(fft.next_fast_len(int(n)) for n in reach + (color_cells + thermal_cells) / 2)
    centring = (color_cells - thermal_cells) / 2
    shifts = [(np.arange(n) - c + n / 2) % n - n / 2 for n, c in zip(period, centring, strict=True)]
    allowed = (abs(shifts[0])[:, None] <= reach[0]) & (abs(shifts[1]) <= reach[1])

    def spectra(edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        energy = np.square(abs(edges)).mean(axis=0)
        return fft.fft2(edges, period), fft.fft2(energy, period)

    color_spectrum, color_energy = spectra(colors.view(np.complex64)[..., 0])
    best = (-np.inf, Rig())
    for roll in _ROLLS:
        spectrum, energy = spectra(np.stack([_rolled(edges, roll) for edges in thermals]))
        agreement = fft.ifft2((color_spectrum * spectrum.conj()).sum(axis=0)).real
        chance = np.maximum(fft.ifft2(color_energy * energy.conj()).real, 0)
        scores = np.where(allowed, agreement / np.sqrt(chance + 0.1 * chance.max() + 1e-6), -np.inf)
        row, column = np.unravel_index(scores.argmax(), scores.shape)
        if scores[row, column] > best[0]:
            turn = np.array([[np.cos(roll), np.sin(roll)], [-np.sin(roll), np.cos(roll)]])
            matrix = np.zeros((10, 2))
            matrix[0] = shifts[1][column], shifts[0][row]
            matrix[1:3] = thermal_cells[::-1, None] * turn
            best = (scores[row, column], Rig.from_matrix(matrix / color_cells[::-1]))
    return best


def _rolled(edges: np.ndarray, roll: float) -> np.ndarray:
    """Turn an (h, w, 2) edge field about its centre, as complex numbers of twice the angle."""
    height, width = edges.shape[:2]
    turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), -np.degrees(roll), 1.0)
    turned = cv2.warpAffine(edges, turn, (width, height))
    return turned.view(np.complex64)[..., 0] * np.complex64(np.exp(2j * roll))


def _refine(rig: Rig, pairs: Sequence[Images], size: int) -> Rig:
    """Move the rig uphill on the blocks' summed correlation, by mean shift."""
    aligned = _aligned_edges(rig, pairs, size)
    costs = sum(cost_volume(p.thermal, p.color, _REFINE_RADIUS, _BLOCK_CELLS) for p in aligned)
    support = np.square(np.minimum(costs, 0)).transpose(0, 3, 1, 2)
    if not support.any():
        return rig
    blocks, cells = support.shape[:2], np.array(aligned[0].thermal.shape[1::-1])
    support = support.reshape(-1, *support.shape[2:])
    centres = to_unit(pixel_grid(blocks), blocks).reshape(-1, 2)
    terms = monomials(centres)
    modes = _rig_modes(rig, cells[1] / cells[0])
    # How many cells each mode moves each block's match.
    motion = np.einsum("bt,mtc->bcm", terms, modes)
    motion = np.einsum("bcm,cd->bdm", motion, np.linalg.inv(rig.matrix[1:3]) * cells)
    curvature_prior = np.diag([1e-9] * 6 + [1e-4] * 3) * cells.max() ** 2
    steps = np.arange(-_REFINE_RADIUS, _REFINE_RADIUS + 1)
    amounts = np.zeros(len(modes))
    for spread in np.geomspace(2.0, 0.7, 40):
        near = np.exp(-0.5 * np.square((steps - (motion @ amounts)[..., None]) / spread))
        votes = support * near[:, 1, :, None] * near[:, 0, None, :]
        pull = np.stack([votes.sum(axis=1) @ steps, votes.sum(axis=2) @ steps], axis=1)
        weights, total = votes.sum(axis=(1, 2)), votes.sum() + 1e-12
        normal = np.einsum("b,bcm,bcn->mn", weights / total, motion, motion, optimize=True)
        target = np.einsum("bcm,bc->m", motion, pull / total)
        amounts = np.linalg.solve(normal + curvature_prior, target)
    return Rig.from_matrix(rig.matrix + np.einsum("m,mtc->tc", amounts, modes))


def _rig_modes(rig: Rig, aspect: float) -> np.ndarray:
    """(9, 10, 2): six affine changes, two of perspective and one of radial lens bend."""
    modes = np.zeros((9, 10, 2))
    for index in range(6):
        modes[index, index // 2, index % 2] = 1
    modes[6, 3, 0] = modes[6, 4, 1] = 1
    modes[7, 4, 0] = modes[7, 5, 1] = 1
    modes[8, 6, 0] = modes[8, 7, 1] = 1
    modes[8, 8, 0] = modes[8, 9, 1] = aspect**2
    return modes @ rig.matrix[1:3]
