"""From each pixel's probability to whole people."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from cosegnet.baseline.buys.features import DepthImage

_STEEPEST = 5  # in pixel widths; a larger change in depth parts two surfaces
_REACH = 0.02  # of the smoothing, in radians
_LIKELY, _SURE = 0.36, 0.58
_SURE_AREA = 0.02  # square metres, about that of a face


def people_mask(probability: np.ndarray, image: DepthImage) -> np.ndarray:
    """(H, W) bool: the clusters of likely pixels that hold enough sure ones."""
    links = _links(*image)
    smooth, counts = probability.ravel(), links.sum(axis=1)
    for _ in range(round((_REACH * image.focal) ** 2)):  # it spreads as the steps' root
        smooth = links @ smooth / counts
    likely = np.flatnonzero(smooth > _LIKELY)
    _, clusters = csgraph.connected_components(links[likely][:, likely], directed=False)
    areas = (image.metres.ravel()[likely] / image.focal) ** 2
    is_person = np.bincount(clusters, areas * (smooth[likely] > _SURE)) >= _SURE_AREA
    mask = np.zeros(probability.shape, bool)
    mask.flat[likely] = is_person[clusters]
    return mask


def _links(metres: np.ndarray, focal: float) -> sparse.csr_array:
    """(pixels, pixels): 1 for each pixel with itself and its neighbours on the same surface."""
    numbers = np.arange(metres.size).reshape(metres.shape)
    first = np.append(numbers[1:], numbers[:, 1:])
    second = np.append(numbers[:-1], numbers[:, :-1])
    a, b = metres.take(first), metres.take(second)
    joined = abs(a - b) < _STEEPEST * np.minimum(a, b) / focal
    ones = np.ones(joined.sum(), np.float32)
    links = sparse.csr_array((ones, (first[joined], second[joined])), (metres.size,) * 2)
    return links + links.T + sparse.eye_array(metres.size, dtype=np.float32)
