"""From a foreground mask to one region for each person or object (section 4.1.2)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.sparse import csgraph

from cosegnet.core.settings import RegionSettings
from cosegnet.fusion.regions import connected_regions

MOST_REGIONS = 255
_SPECK = 8  # pixels
_GAP = 2  # pixels, across which a step in depth is measured
_SMALL_SHARE = 0.001
_EDGE_SHARE_OF_AREA = 0.5


@dataclass(frozen=True)
class Blob:
    window: tuple[slice, ...]
    mask: np.ndarray  # bool, within the window

    @classmethod
    def of(cls, mask: np.ndarray) -> Blob:
        """Without the empty margin."""
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        window = np.s_[y : y + height, x : x + width]
        return cls(window, mask[window])

    def moved_by(self, outer: Blob) -> Blob:
        """In the image's pixels, for a blob that was found within `outer`'s window."""
        rows, columns = (
            slice(own.start + base.start, own.stop + base.start)
            for own, base in zip(self.window, outer.window, strict=True)
        )
        return Blob((rows, columns), self.mask)

    def whole(self, shape: tuple[int, ...]) -> np.ndarray:
        image = np.zeros(shape, bool)
        image[self.window] = self.mask
        return image


def find_regions(foreground: np.ndarray, depth: np.ndarray, settings: RegionSettings) -> list[Blob]:
    """From an (H, W) bool mask and (H, W) uint16 depth in millimetres; the largest first."""
    side = 2 * round(max(depth.shape) / 400) + 1
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    mask = cv2.morphologyEx(foreground.view(np.uint8), cv2.MORPH_OPEN, kernel)
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, kernel)
    blobs = _components(mask > 0)
    items = (
        item
        for blob in blobs
        for item in _rejoined(blob, _split(blob, depth, settings), depth, settings.step)
    )
    large = [item for item in items if _is_large(item, depth.shape, settings.min_area)]
    return sorted(large, key=lambda item: -item.mask.sum())[:MOST_REGIONS]


def kept_regions(labels: np.ndarray, is_person: np.ndarray) -> np.ndarray:
    """(H, W) `labels`, numbered from 1, with 0 for each region that the (N,) flags reject."""
    return labels * np.append(False, is_person).take(labels)


def otsu_threshold(depths: np.ndarray) -> float:
    """The depth up to which values form the nearer class."""
    return float(cv2.threshold(depths[None], 0, 1, cv2.THRESH_OTSU)[0])


def box_overlap(a: Blob, b: Blob) -> float:
    """The IoU of the two bounding boxes."""
    spans = zip(a.window, b.window, strict=True)
    shared = np.prod([max(min(p.stop, q.stop) - max(p.start, q.start), 0) for p, q in spans])
    return float(shared / (a.mask.size + b.mask.size - shared))


def _is_large(blob: Blob, shape: tuple[int, ...], least_share: float) -> bool:
    """Somebody who is just coming in is small."""
    at_side = blob.window[1].start == 0 or blob.window[1].stop == shape[1]
    least = least_share * (_EDGE_SHARE_OF_AREA if at_side else 1) * shape[0] * shape[1]
    return bool(np.count_nonzero(blob.mask) >= least)


def _split(blob: Blob, depth: np.ndarray, settings: RegionSettings) -> Iterator[Blob]:
    """Otsu's method, again and again, until each part's depths lie close together."""
    near = depth[blob.window]
    values = near[blob.mask & (near > 0)]
    if len(values) < _SPECK:
        return
    is_small = len(values) < _SMALL_SHARE * depth.size
    if values.std() <= (settings.small_otsu_mm if is_small else settings.otsu_mm):
        yield blob
        return
    # A hole with no reading goes with the nearest reading beside it.
    filled = np.where(near > 0, near, cv2.erode(np.where(near > 0, near, np.uint16(65535)), None))
    is_nearer = filled <= otsu_threshold(values)
    for side in (blob.mask & is_nearer, blob.mask & ~is_nearer):
        for part in _components(side):
            yield from _split(part.moved_by(blob), depth, settings)


def _rejoined(whole: Blob, parts: Iterable[Blob], depth: np.ndarray, step: float) -> list[Blob]:
    """Put back together the parts with no step in depth between them.

    To a camera that looks down, a person's feet are much farther than their head, and Otsu's method
    cuts them in two at the waist.
    """
    labels, count = np.zeros(depth.shape, np.int32), 0
    for count, part in enumerate(parts, 1):
        labels[part.window][part.mask] = count
    near, labels = depth[whole.window].astype(np.float32), labels[whole.window]
    votes = np.zeros((count + 1, count + 1))
    for a, b in ((np.s_[_GAP:], np.s_[:-_GAP]), (np.s_[:, _GAP:], np.s_[:, :-_GAP])):
        border = (labels[a] != labels[b]) & (labels[a] * labels[b] > 0) & (near[a] * near[b] > 0)
        is_smooth = abs(near[a][border] - near[b][border]) < step * near[a][border]
        np.add.at(votes, (labels[a][border], labels[b][border]), np.where(is_smooth, 1, -1))
    _, groups = csgraph.connected_components(votes + votes.T > 0, directed=False)
    joined = groups[labels]
    return [Blob.of(joined == group).moved_by(whole) for group in np.unique(groups[1:])]


def _components(mask: np.ndarray) -> Iterator[Blob]:
    labels, regions = connected_regions(mask)
    for region in regions:
        if region.area >= _SPECK:
            yield Blob(region.window(0), labels[region.window(0)] == region.label)
