"""Finding burnt-in text in 8-bit levels that span a frame's range.

Text is a row of sharp shapes that share their top and their bottom. A row of people may be that
too, but a vertical line meets a person once, and most digits and letters two or three times.
"""

from collections.abc import Iterator

import cv2
import numba
import numpy as np

from cosegnet.data.thermal.marks import Mark, above, boxes, clear_step, middle, square

type _Line = tuple[slice, slice]

_CELL, _LEAST_HEIGHT, _LEAST_GLYPHS = 8, 5, 3
# Ink is sought at these shares of the way from the background to the extreme.
_INK_LEVELS = (0.3, 0.55, 0.85)
# The columns that meet ink more than once: their share, and their number over the text's height.
_LAYERED_SHARE, _LAYERED_LENGTH = 0.4, 0.9
_WIDEST_GAP = 1.6  # in heights
# No lens has blurred the text: its rim makes this share of its contrast within three pixels.
_SHARP, _LEAST_RIM = 0.7, 40
_CALM = 0.1  # the most that the scene beside it varies, as a share of its contrast


def text_lines(levels: np.ndarray) -> Iterator[Mark]:
    step = clear_step(levels)
    busy = _busy_cells(levels, step)
    yield from _level_lines(levels, busy, step)
    if busy.any():
        turned = _level_lines(cv2.transpose(levels), busy.T, step)
        yield from (mark.turned() for mark in turned)


def _busy_cells(levels: np.ndarray, step: float) -> np.ndarray:
    """The cells that are dense in sharp edges of both directions."""
    rows, columns = ((side - 2) // _CELL * _CELL for side in levels.shape)
    here, shares = levels[:rows, :columns], []
    for after in (levels[:rows, 2 : columns + 2], levels[2 : rows + 2, :columns]):
        edges = cv2.threshold(cv2.absdiff(here, after), step, 255, cv2.THRESH_BINARY)[1]
        while len(edges) > rows // _CELL:  # halving is the fast case
            edges = cv2.resize(edges, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        shares.append(edges)
    return above(np.minimum(*shares), 12)


def _level_lines(levels: np.ndarray, busy: np.ndarray, step: float) -> Iterator[Mark]:
    for x, y, width, height in boxes(cv2.dilate(busy, np.ones((1, 7), np.uint8))):
        if busy[y : y + height, x : x + width].sum(axis=1).max() < max(3, height / 2):
            continue
        margin = 1 + min(height // 3, 2)
        top, left = max(y - margin, 0) * _CELL, max(x - margin, 0) * _CELL
        bottom, right = (y + height + margin) * _CELL, (x + width + margin) * _CELL
        part = np.ascontiguousarray(levels[top:bottom, left:right])
        usual, edges = middle(part[::3, ::3]), cv2.morphologyEx(part, cv2.MORPH_GRADIENT, square(3))
        for shades, background in ((part, usual), (~part, 255 - usual)):
            contrast = int(shades.max()) - background
            for share in _INK_LEVELS if contrast > step else ():
                ink = above(shades, background + share * contrast)
                rim = above(edges, max(step, _SHARP * share * contrast))
                rim &= ink
                if cv2.countNonZero(rim) < _LEAST_RIM:
                    break
                for rows, columns in _lines(ink, shades, step):
                    # Over a bright part of the scene, the line goes on with little contrast.
                    band = np.ascontiguousarray(levels[top:bottom])
                    band = band if shades is part else 255 - band
                    line = rows, slice(left + columns.start, left + columns.stop)
                    whole = _whole_line(band, background + share * contrast, line)
                    yield Mark(top, 0, _with_outline(whole, band, rows.stop - rows.start))


def _lines(ink: np.ndarray, shades: np.ndarray, step: float) -> Iterator[_Line]:
    if len(shapes := [box for box in boxes(ink) if box[3] >= _LEAST_HEIGHT]) < _LEAST_GLYPHS:
        return
    ordered = np.array(sorted(shapes))
    numbers = np.empty(len(ordered), np.intp)
    _number_rows(ordered, numbers, np.empty_like(ordered))
    for row in np.flatnonzero(np.bincount(numbers) >= _LEAST_GLYPHS):
        glyphs = ordered[numbers == row]
        left, top = glyphs[:, :2].min(axis=0)
        right, bottom = (glyphs[:, :2] + glyphs[:, 2:]).max(axis=0)
        line = np.s_[top:bottom, left:right]
        spans = glyphs[:, ::2] - (left, 0)
        if _is_text(ink[line], shades[line], spans, step) and _stands_alone(ink, shades, line):
            yield line


@numba.njit(cache=True, nogil=True)
def _number_rows(shapes: np.ndarray, numbers: np.ndarray, bands: np.ndarray) -> None:
    """Give one number to boxes that follow each other with the same top and bottom.

    `shapes` runs from left to right. `bands` is room for each top and bottom, and its last box.
    """
    band_count = 0
    for index in range(len(shapes)):
        left, top, height = shapes[index, 0], shapes[index, 1], shapes[index, 3]
        slack, own = 1 + height // 16, -1
        for band in range(band_count):
            up, down = bands[band, 0], bands[band, 1]
            is_near = abs(up - top) <= slack and abs(down - top - height) <= slack
            if is_near and (own < 0 or (up, down) < (bands[own, 0], bands[own, 1])):
                own = band
        numbers[index] = index
        if own < 0:
            own, band_count = band_count, band_count + 1
            bands[own, 0], bands[own, 1] = top, top + height
        else:
            last = bands[own, 2]
            if left - shapes[last, 0] - shapes[last, 2] <= 2 * _WIDEST_GAP * height:
                numbers[index] = numbers[last]
        bands[own, 2] = index


def _is_text(ink: np.ndarray, shades: np.ndarray, spans: np.ndarray, step: float) -> bool:
    # The gap at a neck is narrower than those in a glyph.
    solid = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, np.ones((len(ink) // 8 | 1, 1), np.uint8))
    strokes = solid[0] + (solid[1:] > solid[:-1]).sum(axis=0)
    glyphs = [np.s_[left : left + width] for left, width in spans]
    layered = sum((strokes[glyph] > 1).sum() for glyph in glyphs)
    if layered < max(_LAYERED_SHARE * spans[:, 1].sum(), _LAYERED_LENGTH * len(ink)):
        return False
    # A waist or a raised arm is met twice, but not along a person's middle.
    if (strokes[spans[:, 0] + spans[:, 1] // 2] > 1).mean() < _LAYERED_SHARE / 2:
        return False
    # All glyphs have one ink.
    peaks = np.array([shades[:, glyph].max() for glyph in glyphs], int)
    contrast = np.median(peaks) - np.median(shades[ink == 0])
    steps = cv2.morphologyEx(shades, cv2.MORPH_GRADIENT, square(3))
    rim = ink > cv2.erode(ink, square(3))
    is_even = np.median(abs(peaks - np.median(peaks))) <= 0.08 * contrast
    return bool(contrast > step and is_even and np.median(steps[rim]) > _SHARP * contrast)


def _stands_alone(ink: np.ndarray, shades: np.ndarray, line: _Line) -> bool:
    """Noise and leaves have chance rows too, but go on above and below them."""
    rows, columns = line
    gap = 3 + (rows.stop - rows.start) // 8  # for an outline
    sides = shades[: max(rows.start - gap, 0)][-4:, columns], shades[rows.stop + gap :][:4, columns]
    steps = [abs(np.diff(side.astype(int))).mean() for side in sides if side.size]
    contrast = middle(shades[line][ink[line] > 0]) - middle(shades[line][ink[line] == 0])
    return bool(min(steps, default=0) < _CALM * contrast)


def _whole_line(shades: np.ndarray, level: float, line: _Line) -> np.ndarray:
    """With its dots, its small letters, and the glyphs that touch something bright."""
    peak = np.percentile(shades[line][shades[line] > level], 75)
    cores = above(shades, max(peak - 12, level))
    whole = _in_line(above(shades, level), line) | _in_line(cores, line)
    left, _, width, _ = cv2.boundingRect(whole)
    span = line[0], slice(left, left + width)
    whole[span] |= cores[span]
    return whole


def _in_line(ink: np.ndarray, line: _Line) -> np.ndarray:
    """The shapes that fit between the line's top and bottom, and follow on from it."""
    rows, columns = line
    height = rows.stop - rows.start
    _, labels, stats, _ = cv2.connectedComponentsWithStats(ink)
    left, top, width, tall = stats[:, :4].T
    fits = (top >= rows.start - 1 - height // 6) & (top + tall <= rows.stop + 1 + height // 3)
    fits[0] = False
    start, stop, gap = columns.start, columns.stop, _WIDEST_GAP * height
    for index in sorted(np.flatnonzero(fits), key=lambda one: abs(left[one] - columns.start)):
        fits[index] = start - gap < left[index] + width[index] and left[index] < stop + gap
        if fits[index]:
            start, stop = min(start, left[index]), max(stop, left[index] + width[index])
    return fits[labels].view(np.uint8)


def _with_outline(ink: np.ndarray, shades: np.ndarray, height: int) -> np.ndarray:
    """Grown over its soft edge, and over an outline or a shadow if it has one."""
    distance = cv2.distanceTransform(1 - ink, cv2.DIST_C, 3).astype(np.intp)
    most = 4 + height // 6
    near = distance <= most
    rings = np.bincount(distance[near], shades[near], most + 1)
    rings /= np.bincount(distance[near], minlength=most + 1).clip(min=1)
    reach = np.flatnonzero(abs(np.diff(rings)) > 6).max(initial=1)
    return distance <= reach
