"""The paper's measure: overlap for each person, then for each frame, with a don't-care band."""

import cv2
import numpy as np
from scipy import ndimage

# A width of 1 leaves nothing out. Each step takes one more pixel from both sides of every outline.
WIDTHS = tuple(range(1, 18, 2))
_SPECK_SHARE = 0.001  # the baseline itself keeps no smaller region

ByWidth = list[float | None]


def frame_overlap(predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each of `WIDTHS`, from 0 to 1; NaN where neither has anybody.

    Both are (H, W) integers: 0, or one value for each region or person. A person is compared with
    the region that covers most of them, and with all that lie on them more than on anybody else.
    A region that touches nobody counts as one more person, with an overlap of 0.

    >>> truth = np.uint8([[1, 1, 1, 1, 0, 0]])
    >>> float(frame_overlap(np.uint8([[1, 1, 0, 0, 0, 2]]), truth)[0])
    0.25
    """
    if not (predicted.any() or truth.any()):
        return np.full(len(WIDTHS), np.nan)
    counts = _joint_counts(predicted, truth)  # (width, person, region), with background first
    shared = counts[0, 1:, 1:]
    is_own = (shared > 0) & (
        (shared == shared.max(axis=0, initial=0))
        | (shared == shared.max(axis=1, keepdims=True, initial=0))
    )
    intersections = (counts[:, 1:, 1:] * is_own).sum(axis=2)
    areas = counts[:, :, 1:].sum(axis=1)
    unions = counts[:, 1:].sum(axis=2) + areas @ is_own.T - intersections
    # What lies wholly in the band is not counted.
    items = (unions > 0).sum(axis=1) + (areas[:, ~is_own.any(axis=0)] > 0).sum(axis=1)
    total = (intersections / np.maximum(unions, 1)).sum(axis=1)
    return np.where(items > 0, total / np.maximum(items, 1), np.nan)


def as_regions(mask: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Regions for a method that does not tell people apart, so that it is not blamed for that.

    What touches anybody is shared out to the nearest person. The rest stays, but for specks.
    """
    count, parts, boxes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    numbers = np.arange(count) + int(truth.max())
    numbers[boxes[:, cv2.CC_STAT_AREA] < _SPECK_SHARE * mask.size] = 0
    touches = np.bincount(parts[truth > 0], minlength=count) > 0
    nearest = ndimage.distance_transform_edt(
        truth == 0, return_distances=False, return_indices=True
    )
    return np.where(touches[parts], truth[tuple(nearest)], numbers[parts]) * mask


def mean_overlap(frames: np.ndarray) -> ByWidth:
    """In percent, over the (frames, widths) that have anybody; None where none has."""
    counts = np.isfinite(frames).sum(axis=0)
    totals = zip(np.nansum(frames, axis=0).tolist(), counts.tolist(), strict=True)
    return [100 * total / count if count else None for total, count in totals]


def _joint_counts(predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    occupied = (predicted > 0) | (truth > 0)
    x, y, width, height = cv2.boundingRect(occupied.view(np.uint8))
    window = np.s_[max(y - 1, 0) : y + height + 1, max(x - 1, 0) : x + width + 1]
    inside = occupied[window]
    clearance = np.minimum(
        *(_clearance(labels[window] > 0)[inside] for labels in (predicted, truth))
    )
    people, regions = (_renumbered(labels[window][inside]) for labels in (truth, predicted))
    shape = len(WIDTHS), people.max() + 1, regions.max() + 1
    cells = np.ravel_multi_index((clearance, people, regions), shape)
    counts = np.bincount(cells, minlength=int(np.prod(shape))).reshape(shape)
    return counts[::-1].cumsum(axis=0)[::-1]


def _clearance(mask: np.ndarray) -> np.ndarray:
    """The index of the widest band that leaves each pixel in."""
    inner, outer = (
        cv2.distanceTransform(side.view(np.uint8), cv2.DIST_C, 3) for side in (mask, ~mask)
    )
    return np.minimum(np.where(mask, inner, outer), len(WIDTHS)).astype(np.intp) - 1


def _renumbered(labels: np.ndarray) -> np.ndarray:
    used = np.bincount(labels) > 0
    used[0] = True
    return (used.cumsum() - 1)[labels]
