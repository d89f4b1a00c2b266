"""Finding stuck pixels, scale bars and spot markers in 8-bit levels that span a frame's range."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

# The eight pixels two steps away, so that a speck may be 2x2.
_RING = np.zeros((5, 5), np.uint8)
_RING[::2, ::2], _RING[2, 2] = 1, 0
# A scene has a few specks of its own, so it takes this many, and this share, to blame the sensor.
_LEAST_SPECKS, _LEAST_SPECK_SHARE, _LARGEST_SPECK = 24, 0.0002, 3
_LEAST_SPECK_PARTS = 8  # of 16
_BAR_SAMPLES = 64
# The rim of a lamp, or of a far head, is a smaller ring than this.
_SMALLEST_MARKER, _ALIKE = 9, 0.75


class Mark(NamedTuple):
    top: int
    left: int
    mask: np.ndarray

    def turned(self) -> Mark:
        return Mark(self.left, self.top, self.mask.T)


def square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def above(levels: np.ndarray, level: float) -> np.ndarray:
    return cv2.threshold(levels, level, 1, cv2.THRESH_BINARY)[1]


def boxes(mask: np.ndarray) -> list[cv2.typing.Rect]:
    """The left, top, width and height of each region."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [cv2.boundingRect(outline) for outline in outlines]


def middle(values: np.ndarray) -> float:
    """The upper median of bytes, in a fraction of `np.median`'s time."""
    counts = np.bincount(values.ravel()).cumsum()
    return float(counts.searchsorted(values.size // 2, "right"))


def grain(levels: np.ndarray) -> float:
    """The usual step from a pixel to the next."""
    return middle(cv2.absdiff(levels[::16, 1::8], levels[::16, :-1:8]))


def clear_step(levels: np.ndarray) -> float:
    """A step that neither the noise nor a soft edge makes."""
    return max(40, 8 * grain(levels))


def has_sharp_detail(levels: np.ndarray) -> bool:
    """Whether more than a few pixels are sharper than a lens leaves them, as every mark's are."""
    detail = cv2.absdiff(levels, cv2.blur(levels, (3, 3)))
    return cv2.countNonZero(above(detail, 0.6 * clear_step(levels))) >= _LEAST_SPECKS


def stuck_pixels(levels: np.ndarray) -> Iterator[Mark]:
    """Specks that differ from all around them, if there are too many to be the scene's."""
    high, low = cv2.dilate(levels, _RING), cv2.erode(levels, _RING)
    rise = cv2.max(cv2.subtract(levels, high), cv2.subtract(low, levels))
    sure = above(cv2.subtract(rise, cv2.subtract(high, low)), clear_step(levels) / 2)
    if cv2.countNonZero(sure) < max(_LEAST_SPECKS, _LEAST_SPECK_SHARE * levels.size):
        return
    # Those of small print, or of a far crowd, lie in one part of the frame.
    if len(np.unique(np.argwhere(sure) * 4 // levels.shape @ (4, 1))) < _LEAST_SPECK_PARTS:
        return
    usual = cv2.medianBlur(levels, 5)
    least = cv2.morphologyEx(usual, cv2.MORPH_GRADIENT, square(3)) + np.float32(4 * grain(levels))
    odd = cv2.absdiff(levels, usual)
    # A speck's faint rim, which compression makes, does not count towards its size.
    cores = (odd > least + 4) & (odd > cv2.dilate(odd, square(5)) // 3)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cores.view(np.uint8))
    is_speck = stats[:, 2:4].max(axis=1) <= _LARGEST_SPECK
    # Two specks that touch may be longer, but not as solid as a far person.
    is_speck |= stats[:, 4] <= _LARGEST_SPECK
    specks = is_speck[labels]
    rims = cv2.dilate(specks.view(np.uint8), square(3)).view(bool) & (odd > least + 2) & ~cores
    yield Mark(0, 0, specks | rims)


def stuck_lines(levels: np.ndarray) -> Iterator[Mark]:
    """Rows of one value from end to end, unlike those on either side."""
    columns = np.ascontiguousarray(levels[:, :: max(levels.shape[1] // 32, 1)].T, np.int16)
    is_level = np.ptp(columns, axis=0) <= 2
    stands_out = abs(2 * columns[:, 2:-2] - columns[:, 4:] - columns[:, :-4]).max(axis=0) > 16
    for row in np.flatnonzero(is_level[2:-2] & stands_out).tolist():
        rises = np.median(columns[:, [row + 2]] - columns[:, [row, row + 4]], axis=0)
        if rises.min() > 8 or rises.max() < -8:
            yield Mark(max(row + 1, 0), 0, np.ones((3, levels.shape[1]), bool))


def scale_bars(levels: np.ndarray) -> Iterator[Mark]:
    """Narrow upright strips that run evenly through most of the range."""
    height, width = levels.shape
    step = max(height // _BAR_SAMPLES, 1)
    rows = np.ascontiguousarray(levels[::step])
    length = np.ones((len(rows) // 6 | 1, 3), np.uint8)
    for rises in (cv2.subtract(rows[4:], rows[:-4]), cv2.subtract(rows[:-4], rows[4:])):
        ramps = cv2.morphologyEx(above(rises, 3) - above(rises, 90), cv2.MORPH_OPEN, length)
        for left, top, columns, count in boxes(ramps) if cv2.countNonZero(ramps) else ():
            if not width / 100 <= columns <= width / 10:
                continue
            centre = left + columns // 2
            ramp = rows[top + 2 : top + count + 2, centre].tolist()
            if abs(ramp[0] - ramp[-1]) < 32 or sorted(ramp) not in (ramp, ramp[::-1]):
                continue
            first, last = _ramp_ends(levels[:, centre], (top + 2 + count // 2) * step)
            if last - first > max(height / 5, 4 * columns) and _is_bar(
                levels[first:last], left, columns
            ):
                top, left, last = max(first - 3, 0), max(left - 3, 0), min(last + 3, height)
                yield Mark(top, left, np.ones_like(levels[top:last, left:][:, : columns + 6], bool))


def _ramp_ends(column: np.ndarray, inside: int) -> tuple[int, int]:
    """It ends at a jump, or else where it has reached its least and its greatest level."""
    jumps = np.flatnonzero(abs(np.diff(column.astype(int))) > 24) + 1
    first, last = (
        jumps[jumps <= inside].max(initial=0),
        jumps[jumps > inside].min(initial=len(column)),
    )
    ends = first + np.array([column[first:last].argmin(), column[first:last].argmax()])
    return int(ends.min()), int(ends.max()) + 1


def _is_bar(rows: np.ndarray, left: int, columns: int) -> bool:
    """It is even across, has sharp sides, and rises in a straight line."""
    bar = rows[:, left + columns // 4 : left + columns - columns // 4]
    if np.ptp(bar) <= 128 or np.ptp(bar, axis=1).mean() >= 6:
        return False
    wider = rows[:, max(left - 3, 0) : left + columns + 3].astype(int)
    has_sides = np.median(abs(wider[:, 2:] - wider[:, :-2]), axis=0).max() > 30
    return bool(has_sides and abs(np.corrcoef(bar[:, 0], np.arange(len(bar)))[0, 1]) > 0.97)


def spot_markers(levels: np.ndarray) -> Iterator[Mark]:
    """Crosses, rings and brackets: thin lines that look the same after a quarter turn."""
    step = 1.5 * clear_step(levels)
    for thin in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT):
        ink = above(cv2.morphologyEx(levels, thin, square(5)), step)
        if cv2.countNonZero(ink) < 2 * _SMALLEST_MARKER:
            continue
        near = cv2.dilate(ink, square(11))[::2, ::2]
        for box in boxes(near):
            left, top, width, height = (2 * one for one in box)
            if abs(width - height) > 4 or width < _SMALLEST_MARKER + 9:
                continue
            part = ink[top : top + height, left : left + width]
            if _is_marker(part):
                yield Mark(top, left, cv2.dilate(part, square(5)) > 0)


def _is_marker(part: np.ndarray) -> bool:
    x, y, width, height = cv2.boundingRect(part)
    ink = part[y : y + height, x : x + width]
    if min(width, height) < _SMALLEST_MARKER or abs(width - height) > 2:
        return False
    turned = cv2.resize(cv2.rotate(ink, cv2.ROTATE_90_CLOCKWISE), (width, height))
    return bool(2 * height - 4 <= ink.sum() < 0.65 * ink.size and turned[ink > 0].mean() > _ALIKE)
