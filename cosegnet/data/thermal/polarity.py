"""Telling white-hot footage from black-hot. No file says which it is, but people are warm."""

import logging
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from cosegnet.core.errors import UnreadableFileError
from cosegnet.core.views import PersonModel
from cosegnet.data.io.images import Frame, ImageSource, load_frame
from cosegnet.data.pairs import spread
from cosegnet.data.thermal.profile import CameraProfile
from cosegnet.method.ops.imaging import fit_shape, resize

logger = logging.getLogger(__name__)

_FRAMES, _FEW = 16, 5
_SURE = 0.9
# To turn a frame over, its people must cover this share of it, and this many times what they did.
_LEAST_EVIDENCE, _CLEARLY_MORE = 0.0005, 3.0
# One frame's own people are all the evidence that there is, so a smaller lead has to do.
_MORE_IN_ONE_FRAME = 1.5
_PLENTY, _CLEAR_LEAN = 0.001, 0.5
_SMALL, _GLANCE = 160, 320
# In a stream: the checks that count, and the frames from one check to the next.
_CHECKS, _OFTEN, _SELDOM = 4, 4, 50


type Look[T] = Callable[[T, CameraProfile], tuple[np.ndarray, PersonModel]]


def estimate_polarity[T](
    profile: CameraProfile, frames: Sequence[T], look: Look[T], footage: str | None = None
) -> CameraProfile:
    """Settle the polarity: `profile`'s, or its opposite if that shows clearly more warm people.

    `look` gives a frame's image, as read one way or the other, and the model to show it to. What
    is found is logged only if the `footage` is named.
    """
    frames, profile = spread(frames, _FRAMES), replace(profile, is_settled=True)
    opposite = replace(profile, black_hot=not profile.black_hot)

    @cache
    def warm(index: int, is_opposite: bool) -> float:
        with suppress(UnreadableFileError):  # named when its turn comes
            return _warm_people(*look(frames[index], opposite if is_opposite else profile))
        return 0.0

    def evidence(way: CameraProfile) -> float:
        return sum(warm(index, way is opposite) for index in range(len(frames))) / len(frames)

    # A teacher takes a second for each look, so a few frames settle what is plain.
    few = spread(range(len(frames)), _FEW) if len(frames) == _FRAMES else []
    if sum(warm(index, False) >= _LEAST_EVIDENCE for index in few) > _FEW / 2 and all(
        _CLEARLY_MORE * warm(index, True) <= max(warm(index, False), _LEAST_EVIDENCE)
        for index in few
    ):
        return profile
    if (against := evidence(opposite)) < _LEAST_EVIDENCE:
        return profile
    support, name = evidence(profile), "black" if opposite.black_hot else "white"
    if against > (_MORE_IN_ONE_FRAME if len(frames) == 1 else _CLEARLY_MORE) * support:
        if footage:
            logger.info("%s is %s-hot (thermal.polarity overrides this)", footage, name)
        return opposite
    if against > support and footage:
        advice = f"if it is {name}-hot, set thermal.polarity={name}_hot"
        logger.warning("%s shows people both as bright and as dark; %s", footage, advice)
    return profile


def profile_of_frame(
    profile: CameraProfile,
    source: ImageSource,
    frame: Frame,
    found: np.ndarray,
    model: PersonModel,
) -> CameraProfile:
    """The same for one frame, at little cost. `found` is what `profile` gave for it."""
    if _warm_share(frame.image, found) >= _PLENTY and brightness_lean(frame.image) > _CLEAR_LEAN:
        return profile

    def look(size: int, way: CameraProfile) -> tuple[np.ndarray, PersonModel]:
        return load_frame(source, "thermal", size, replace(way, scale=1)).image, model

    size = max(frame.image.shape)
    for trial in sorted({min(_GLANCE, size), size}):  # nearly all end at the first
        if (checked := estimate_polarity(profile, [trial], look)) == profile:
            break
    return checked


class RunningPolarity:
    """The polarity of frames that come one by one, going by the last few that showed people."""

    def __init__(self, profile: CameraProfile) -> None:
        self.profile = profile
        self._evidence: deque[tuple[float, float]] = deque(maxlen=_CHECKS)  # for it, and against
        self._wait, self._was_sure = 0, False

    def is_due(self) -> bool:
        """Counts a frame. Checks are frequent until several in a row have agreed."""
        self._wait -= 1
        return self._wait <= 0 and not self.profile.is_settled

    def check(
        self, source: ImageSource, size: int, frame: Frame, found: np.ndarray, model: PersonModel
    ) -> Frame | None:
        """The frame read the other way, if that is now the polarity.

        `found` is what `model` gave for `frame`.
        """
        opposite = replace(self.profile, black_hot=not self.profile.black_hot)
        turned = load_frame(source, "thermal", size, opposite)
        latest = _warm_share(frame.image, found), _warm_people(turned.image, model)
        if max(latest) >= _LEAST_EVIDENCE:
            self._evidence.append(latest)
        is_sure = sum(support > against for support, against in self._evidence) == _CHECKS
        self._wait = _SELDOM if is_sure else _OFTEN
        support, against = np.reshape(self._evidence, (-1, 2)).sum(axis=0)
        self._was_sure |= is_sure
        if against <= (_CLEARLY_MORE if self._was_sure else _MORE_IN_ONE_FRAME) * support:
            return None
        name = "black" if opposite.black_hot else "white"
        logger.info("the thermal footage is %s-hot (thermal.polarity overrides this)", name)
        self.profile, self._was_sure = opposite, False
        self._evidence = deque(((b, a) for a, b in self._evidence), _CHECKS)
        return turned


def _warm_people(image: np.ndarray, model: PersonModel) -> float:
    return _warm_share(image, model.person_probability(image, "thermal"))


def _warm_share(image: np.ndarray, probability: np.ndarray) -> float:
    """The share of the image that is surely a person, and brighter than its surroundings."""
    small = resize(image, fit_shape(image.shape, _SMALL))
    surroundings = resize(cv2.medianBlur(small, 81), image.shape)
    return (
        np.count_nonzero((resize(probability, image.shape) > _SURE) & (image > surroundings))
        / image.size
    )


def brightness_lean(image: np.ndarray) -> float:
    """From -1 to 1: negative if both the small and the large things that stand out are dark.

    It needs no model, and is only a hint: by night, a cold sky misleads it.
    """
    small = resize(image, fit_shape(image.shape, _SMALL))
    rises = ((small - np.float32(cv2.medianBlur(small, reach))) ** 3 for reach in (7, 41))
    return max(float(rise.sum() / (abs(rise).sum() + 1)) for rise in rises)
