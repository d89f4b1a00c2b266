"""Telling the user what long work will cost."""

import logging
import shutil
import time
from pathlib import Path

logger = logging.getLogger(__name__)

_WARM_UP_ITEMS, _MEASURED_ITEMS = 4, 32


def announce(work: str, seconds: float, size: float, folder: Path) -> None:
    """`size` is the bytes that will be written under `folder`."""
    time_needed, free = duration(seconds), _amount(shutil.disk_usage(folder).free)
    logger.info("%s: about %s and %s of disk (%s free)", work, time_needed, _amount(size), free)


def duration(seconds: float) -> str:
    """
    >>> [duration(seconds) for seconds in (5, 3000, 9000, 300_000)]
    ['1 min', '50 min', '2.5 h', '3.5 days']
    """
    if seconds > 48 * 3600:
        return f"{seconds / 86400:.1f} days"
    return f"{seconds / 3600:.1f} h" if seconds > 5400 else f"{max(seconds / 60, 1):.0f} min"


def _amount(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"


class CostEstimate:
    """Announces the cost of `total` like items, once the first few have shown it."""

    def __init__(self, total: int, folder: Path) -> None:
        self._total, self._folder = total, folder
        self._done, self._size, self._start = 0, 0, 0.0

    def wrote(self, files: list[Path]) -> None:
        self._done += 1
        if self._done <= _WARM_UP_ITEMS:
            self._start = time.monotonic()
        elif self._done <= _WARM_UP_ITEMS + _MEASURED_ITEMS:
            self._size += sum(file.stat().st_size for file in files)
        if self._done == _WARM_UP_ITEMS + _MEASURED_ITEMS and self._total > 2 * self._done:
            scale = self._total / _MEASURED_ITEMS
            seconds = (time.monotonic() - self._start) * scale
            announce(f"{self._total} frames", seconds, self._size * scale, self._folder)
