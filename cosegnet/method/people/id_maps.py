"""Id maps: (H, W) int32, with 0 for nobody and 1 to n for each of n people."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from math import ceil, gcd

import cv2
import numpy as np

from cosegnet.core.arrays import Shape, Window
from cosegnet.core.people import Sighting, id_map, sightings
from cosegnet.method.matching.warping import landing_points
from cosegnet.method.ops.imaging import resize

LEAST_AREA = 20  # pixels; a pedestrian 25 px tall covers about 150
_USUAL_SIZE = 640
_CRUMB = 0.05  # of the person's largest part


def region_ids(mask: np.ndarray) -> np.ndarray:
    """One id for each connected region, where nothing else tells people apart.

    >>> region_ids(np.array([[9, 0, 9, 7]])).tolist()
    [[1, 0, 2, 2]]
    """
    return cv2.connectedComponents((mask > 0).view(np.uint8), connectivity=8)[1]


def regions_of(seen: Sighting) -> list[Sighting]:
    """Its connected regions."""
    count, ids = cv2.connectedComponents(seen.in_box.view(np.uint8), connectivity=8)
    return [seen] if count == 2 else list(seen.split(ids).values())


def regions_in(mask: np.ndarray) -> list[Sighting]:
    """The connected regions of a whole image's bool mask."""
    everybody = Sighting.of(mask)
    return regions_of(everybody) if everybody else []


def value_ids(values: np.ndarray) -> np.ndarray:
    """One id for each value but 0, in their order.

    >>> value_ids(np.array([[9, 0, 9, 7]])).tolist()
    [[2, 0, 2, 1]]
    """
    ids, is_person = np.zeros(values.shape, np.int32), values > 0
    ids[is_person] = np.unique(values[is_person], return_inverse=True)[1] + 1
    return ids


def resize_ids(ids: np.ndarray, shape: Shape) -> np.ndarray:
    """Together the people keep the smooth edge of a resized mask. The smallest may vanish."""
    if ids.shape == shape:
        return ids
    covered = resize((ids > 0) * np.uint8(255), shape) > 127
    return _nearest(_grown(ids, _reach(ids.shape, shape)), shape) * covered


def resize_people(
    seen: Mapping[int, Sighting], probability: np.ndarray, shape: Shape
) -> dict[int, Sighting]:
    """`resize_ids` around each person only, with the edge of their resized `probability`."""
    if not seen:
        return {}
    ids, reach = id_map(seen, probability.shape), _reach(probability.shape, shape)
    sources = [_nearest_sources(*lengths) for lengths in zip(ids.shape, shape, strict=True)]
    resized_in, found = _resizer(probability, shape), {}
    for id, one in seen.items():
        rows, columns = (slice(max(s.start - 2 * reach, 0), s.stop + 2 * reach) for s in one.window)
        top, bottom = sources[0].searchsorted([rows.start, rows.stop]).tolist()
        left, right = sources[1].searchsorted([columns.start, columns.stop]).tolist()
        if top == bottom or left == right:
            continue
        own = _grown(ids[rows, columns], reach) == id
        own = own.take(sources[1][left:right] - columns.start, axis=1)
        own = own.take(sources[0][top:bottom] - rows.start, axis=0)
        around = Sighting((left, top, right - left, bottom - top), own, shape)
        if part := around.part(resized_in(around.window) > 0.5):
            found[id] = part
    return found


def warp_ids(ids_b: np.ndarray, flow_a_to_b: np.ndarray) -> np.ndarray:
    """The ids of image b, as seen on a's grid, with nobody where b does not reach."""
    points = landing_points(flow_a_to_b)
    return cv2.remap(ids_b.astype(np.float32), points, None, cv2.INTER_NEAREST).astype(np.int32)


def spread_ids(seeds: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Give each pixel of `mask` the nearest id in its region. A region with none is left out.

    >>> spread_ids(np.array([[5, 0, 0, 7, 0, 0]]), np.array([[1, 1, 1, 1, 0, 1]]) > 0).tolist()
    [[5, 5, 7, 7, 0, 0]]
    """
    regions = regions_in(mask)
    return id_map(by_id(shared_out(one, seeds[one.window]) for one in regions), mask.shape)


def shared_out(region: Sighting, seeds: np.ndarray) -> dict[int, Sighting]:
    """By id, the parts of `region` that are nearest to each of the `seeds` in its box."""
    is_known = (seeds > 0) & region.in_box
    if not (values := seeds[is_known]).size:
        return {}
    if values.min() == values.max():
        return {int(values[0]): region}
    _, labels = cv2.distanceTransformWithLabels(
        (~is_known).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    ids, is_open = seeds * is_known, region.in_box > is_known
    ids[is_open] = values[labels[is_open] - 1]  # OpenCV numbers the known pixels row by row
    return region.split(ids)


def by_id(pieces: Iterable[Mapping[int, Sighting]]) -> dict[int, Sighting]:
    """The pieces of each id, joined."""
    lists: dict[int, list[Sighting]] = {}
    for found in pieces:
        for id, piece in found.items():
            lists.setdefault(id, []).append(piece)
    return {id: Sighting.joined(*parts) for id, parts in lists.items()}


def least_area(shape: Shape) -> float:
    """At the working size. On a small one, a person's size is judged later, at full size."""
    return LEAST_AREA * min(max(shape) / _USUAL_SIZE, 1) ** 2


def without_specks(ids: np.ndarray, least: float = LEAST_AREA) -> np.ndarray:
    """Drops whoever is too small to be known for a person, and crumbs that lie apart."""
    return id_map(large_parts(sightings(ids), least), ids.shape)


def large_parts[K](seen: Mapping[K, Sighting], least: float = LEAST_AREA) -> dict[K, Sighting]:
    """`without_specks` for sightings. One that loses nothing stays the same object."""
    found = {}
    for key, person in seen.items():
        count, parts = cv2.connectedComponents(person.in_box.view(np.uint8), connectivity=8)
        if count == 2:
            kept = person if person.area >= least else None
        else:
            areas = np.bincount(parts[person.in_box])
            is_kept = areas >= max(_CRUMB * areas.max(), least)
            kept = person if is_kept[1:].all() else person.part(is_kept.take(parts))
        if kept:
            found[key] = kept
    return found


def _reach(old: Shape, new: Shape) -> int:
    """A resized edge may lie outside the nearest pixel's person, by one pixel of either size."""
    return ceil(max(old[0] / new[0], old[1] / new[1]))


def _grown(ids: np.ndarray, reach: int) -> np.ndarray:
    square = np.ones((2 * reach + 1,) * 2, np.uint8)
    return np.where(ids > 0, ids, cv2.dilate(ids.astype(np.float32), square).astype(np.int32))


def _nearest(ids: np.ndarray, shape: Shape) -> np.ndarray:
    return cv2.resize(ids, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def _nearest_sources(old: int, new: int) -> np.ndarray:
    """Along one side, the old pixel that each new one takes its id from."""
    return _nearest(np.arange(old, dtype=np.int32)[None], (1, new))[0]


def _resizer(image: np.ndarray, shape: Shape) -> Callable[[Window], np.ndarray]:
    """Gives windows of the resized image, without resizing all of it.

    It cuts only where the pixels of both sizes have an edge in common, which makes a grid of tiles.
    """
    counts = [gcd(old, new) for old, new in zip(image.shape, shape, strict=True)]
    old_tile, new_tile = (
        [side // count for side, count in zip(one, counts, strict=True)]
        for one in (image.shape, shape)
    )

    @cache  # where the sides have no common divisor, the one tile is the whole image
    def tiles(top: int, bottom: int, left: int, right: int) -> np.ndarray:
        height, width = old_tile
        part = image[top * height : bottom * height, left * width : right * width]
        size = (bottom - top) * new_tile[0], (right - left) * new_tile[1]
        return resize(part.astype(np.float32, copy=False), size)

    def resized_in(window: Window) -> np.ndarray:
        (top, bottom), (left, right) = (
            (max(span.start // tile - 1, 0), min(ceil(span.stop / tile) + 1, count))
            for span, tile, count in zip(window, new_tile, counts, strict=True)
        )
        (rows, columns), y, x = window, top * new_tile[0], left * new_tile[1]
        part = tiles(top, bottom, left, right)
        return part[rows.start - y : rows.stop - y, columns.start - x : columns.stop - x]

    return resized_in
