"""The order in which a look at the frames helps most."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from cosegnet.review.footage import Entry

_CHANGE = 12  # levels, in a cell of the thumbnail
_COMPARED = 256  # the latest frames of the order, so that the time does not grow as a square
_NEAREST = 0.6  # seconds, within which a moving camera still shows the same people


def helpful_order(entries: Sequence[Entry]) -> list[int]:
    """The most doubtful first, leaving out each frame that is nearly a copy of an earlier one."""
    order: list[int] = []
    taken = np.zeros(len(entries), bool)
    recent = deque[np.ndarray](maxlen=_COMPARED)
    for index in sorted(range(len(entries)), key=lambda i: -entries[i].doubt):
        entry = entries[index]
        if taken[index] or (recent and _is_copy(entry.thumbnail, np.array(recent)).any()):
            continue
        order.append(index)
        recent.append(entry.thumbnail)
        for step in (-1, 1):
            taken[_neighbours(entries, index, step)] = True
    return order


def _neighbours(entries: Sequence[Entry], index: int, step: int) -> list[int]:
    """The frames on one side in time that show the same moment."""
    entry, found = entries[index], []
    for other in range(index + step, len(entries) if step > 0 else -1, step):
        own, theirs = entry.seconds, entries[other].seconds
        is_near = own is not None and theirs is not None and abs(own - theirs) <= _NEAREST
        is_alike = is_near or _is_copy(entry.thumbnail, entries[other].thumbnail)
        if entries[other].pair.recording != entry.pair.recording or not is_alike:
            break
        found.append(other)
    return found


def _is_copy(thumbnail: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.abs(others.astype(np.int16) - thumbnail).max(axis=-1) <= _CHANGE
