"""The rig of footage that comes one pair at a time."""

import logging
from collections import deque
from concurrent.futures import Executor, Future
from typing import Any

import numpy as np

from cosegnet.core.views import Views
from cosegnet.data.io.images import Frame
from cosegnet.data.thermal.profile import CameraProfile
from cosegnet.inference.rigs import RigChooser
from cosegnet.method.matching.orientation import orientation_name
from cosegnet.method.matching.rig import Rig
from cosegnet.method.matching.rig_choice import Link, choose_rig, is_alive

logger = logging.getLogger(__name__)

_KEPT_PAIRS = 8
_LONGEST_WAIT, _CHECKED_EVERY = 256, 4  # pairs


class RunningRig:
    """Chosen from the first usable pair, again from the first few, and then only now and then.

    Pairs that the rig does not fit bring the next choice forward, but less so each time.
    With an executor, choosing happens in the `background`, and pairs do not wait for it.
    """

    def __init__(self, rigs: RigChooser, background: Executor | None = None) -> None:
        self.rig = rigs.rig
        self._rigs, self._background = rigs, background
        self._pairs: deque[Views[np.ndarray]] = deque(maxlen=_KEPT_PAIRS)
        self._fits: deque[bool] = deque(maxlen=_KEPT_PAIRS)
        self._choice: Future[Rig | None] | None = None
        self._last: Link | None = None
        self._unchecked = 0
        self._count, self._chosen_at, self._wait = 0, 0, _KEPT_PAIRS

    def link(self, sources: Views[Any], frames: Views[Frame]) -> Link:
        if self._choice and self._choice.done():
            self._adopt(self._choice.result())
        images = frames.map(lambda frame: frame.image)
        if trusted := self._trusted(images):
            return trusted
        self._last = link = self._link(sources, frames)
        is_dark = link.is_fused == Views(True, False)
        if not self._rigs.estimates_for(sources) or is_dark or not all(map(is_alive, images)):
            return link
        if self._pairs and self._pairs[-1].map(np.shape) != images.map(np.shape):
            self._pairs.clear()
        self._pairs.append(images)
        self._fits.append(all(link.is_fused))
        self._count += 1
        if self._choice or not self._is_due():
            return link
        # One pair gives only a rough rig, which must not be the one to beat.
        known = self._rigs.rig if self._chosen_at < _KEPT_PAIRS else self.rig
        self._wait = _KEPT_PAIRS if all(self._fits) else min(2 * self._wait, _LONGEST_WAIT)
        self._chosen_at = self._count
        if self._background:
            self._choice = self._background.submit(choose_rig, list(self._pairs), known)
            return link
        self._adopt(choose_rig(list(self._pairs), known))
        return self._link(sources, frames)

    def _trusted(self, images: Views[np.ndarray]) -> Link | None:
        """Once the rig has fitted many pairs in a row, few of them need to bear it out."""
        self._unchecked = (self._unchecked + 1) % _CHECKED_EVERY
        is_proven = sum(self._fits) == _KEPT_PAIRS and self._last == Link(self.rig or Rig())
        if not (self._unchecked and is_proven) or self._is_due():
            return None
        if self._pairs[-1].map(np.shape) != images.map(np.shape) or not all(map(is_alive, images)):
            return None
        self._count += 1
        return self._last

    def _is_due(self) -> bool:
        if self._chosen_at < _KEPT_PAIRS:
            return not self._chosen_at or self._count >= _KEPT_PAIRS
        is_in_doubt = 2 * sum(self._fits) < len(self._fits)
        return self._count - self._chosen_at >= (self._wait if is_in_doubt else _LONGEST_WAIT)

    def _adopt(self, rig: Rig | None) -> None:
        if rig and rig.orientation != (self.rig or Rig()).orientation:
            logger.info("the thermal view is %s", orientation_name(rig.orientation))
        self.rig, self._choice = rig, None

    def _link(self, sources: Views[Any], frames: Views[Frame]) -> Link:
        return self._rigs.link(sources, frames, CameraProfile(rig=self.rig), may_search=False)
