"""Times in file names, and pairing two cameras' frames by time."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np

_FRACTION = r"(?:[-_.,: ]?([0-9]{1,9}))?(?![0-9])"
_DATE = r"((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_T ]*| at )"
_CALENDAR = re.compile(rf"(?<!\d){_DATE}(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d){_FRACTION}", re.ASCII)
_CLOCK = re.compile(rf"(?<!\d)(\d\d)[-_.:h](\d\d)[-_.:m](\d\d){_FRACTION}", re.ASCII)
_UNIX = re.compile(rf"(?<!\d)([12]\d{{9}}){_FRACTION}", re.ASCII)
_SECONDS = re.compile(r"(?<![\d.])(\d+)\.(\d{2,9})(?![\d.])", re.ASCII)
_TAIL = re.compile(r"[-_ ](\d+)\D*$", re.ASCII)


def seconds_in(stem: str) -> float | None:
    """The time that a file name holds: a date and time, Unix time, a time of day, or seconds.

    >>> [seconds_in(s) for s in ("ir_2024-01-05_10-00-00-250", "1704448800250", "12.50", "0007")]
    [1704448800.25, 1704448800.25, 12.5, None]
    """
    if found := _CALENDAR.search(stem):
        with suppress(ValueError):
            year, month, day, hour, minute, second = map(int, found.groups()[:6])
            moment = datetime(year, month, day, hour, minute, second, tzinfo=UTC)
            return moment.timestamp() + float(f"0.{found[7] or 0}")
    found = _UNIX.search(stem)
    if not found and (clock := _CLOCK.search(stem)):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(f"{clock[3]}.{clock[4] or 0}")
    found = found or _SECONDS.search(stem)
    return float(f"{found[1]}.{found[2] or 0}") if found else None


def timed(stems: Sequence[str]) -> dict[str, float]:
    """The stems that hold a time, earliest first; or none, unless most hold a time of their own."""
    times = {stem: time for stem in stems if (time := seconds_in(stem)) is not None}
    tails = [found[1] for stem in times if (found := _TAIL.search(stem))]
    if len(tails) == len(times) > 1 and _are_frame_numbers(tails):
        times = {stem: time // 1 for stem, time in times.items()}
    if len(times) <= len(stems) / 2 or len(set(times.values())) < 0.9 * len(times):
        return {}
    return dict(sorted(times.items(), key=lambda item: item[1]))


def _are_frame_numbers(tails: list[str]) -> bool:
    """And not fractions of a second, which have one width and leave gaps."""
    return len(set(map(len, tails))) > 1 or np.median(np.diff(sorted(map(int, tails)))) == 1


def nearest(times: np.ndarray, others: np.ndarray, tolerance: float) -> np.ndarray:
    """For each of `times`, the index of the nearest of the ascending `others`; -1 if none is near.

    >>> nearest(np.array([0.0, 1.1, 5.0]), np.array([0.1, 1.0, 2.0]), 0.5).tolist()
    [0, 1, -1]
    """
    indices = np.searchsorted((others[1:] + others[:-1]) / 2, times)
    return np.where(abs(others[indices] - times) <= tolerance + 1e-6, indices, -1)


def is_closest(times: np.ndarray, others: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """Whether each of the ascending `times` is, in turn, the nearest to its partner."""
    return nearest(others[partners], times, np.inf) == np.arange(len(times))
