"""Telling white-hot footage from black-hot. No file says which it is, but people are warm."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np

from cosegnet.core.errors import UnreadableFileError
from cosegnet.core.settings import ThermalSettings
from cosegnet.core.views import PersonModel
from cosegnet.data.io.images import Frame, ImageSource, ThermalReading, load_frame
from cosegnet.data.pairs import spread
from cosegnet.method.ops.imaging import fit_shape, resize

logger = logging.getLogger(__name__)

_FRAMES = 16
_SURE = 0.9
# To turn a frame over, its people must cover this share of it, and this many times what they did.
_LEAST_EVIDENCE, _CLEARLY_MORE = 0.0005, 3.0
_LEAST_IN_ONE_FRAME = 0.001
_SMALL, _GLANCE = 160, 320


def reading_for(settings: ThermalSettings, black_hot_before: bool = False) -> ThermalReading:
    """How to read thermal frames until they have been looked at."""
    black_hot = {"auto": black_hot_before, "black_hot": True, "white_hot": False}[settings.polarity]
    may_turn = settings.polarity == "auto"
    return ThermalReading(settings.palette, black_hot, settings.scale or 1.0, may_turn)


def checked_reading[T](
    reading: ThermalReading,
    frames: Sequence[T],
    look: Callable[[T, ThermalReading], tuple[np.ndarray, PersonModel]],
    is_quiet: bool = False,
) -> ThermalReading:
    """`reading`, or its opposite if that shows clearly more warm people.

    `look` gives a frame's image, as read one way or the other, and the model to show it to.
    """
    frames, opposite = spread(frames, _FRAMES), replace(reading, black_hot=not reading.black_hot)

    def evidence(way: ThermalReading) -> float:
        total = 0.0
        for frame in frames:
            with suppress(UnreadableFileError):  # named when its turn comes
                total += _warm_people(*look(frame, way))
        return total / len(frames)

    least = _LEAST_IN_ONE_FRAME if len(frames) == 1 else _LEAST_EVIDENCE
    if (against := evidence(opposite)) < least:
        return reading
    support, name = evidence(reading), "black" if opposite.black_hot else "white"
    if against > _CLEARLY_MORE * support:
        if not is_quiet:
            logger.info("the thermal footage is %s-hot (thermal.polarity overrides this)", name)
        return opposite
    if against > support and not is_quiet:
        logger.warning(
            "the thermal footage shows people both as bright and as dark; if it is %s-hot, set "
            "thermal.polarity=%s_hot",
            *[name] * 2,
        )
    return reading


def reading_of_frame(
    reading: ThermalReading,
    source: ImageSource,
    frame: Frame,
    found: np.ndarray,
    model: PersonModel,
) -> ThermalReading:
    """The same for one frame, at little cost. `found` is what `reading` gave for it."""
    if _warm_share(frame.image, found) >= _LEAST_IN_ONE_FRAME and brightness_lean(frame.image) > 0:
        return reading

    def look(size: int, way: ThermalReading) -> tuple[np.ndarray, PersonModel]:
        return load_frame(source, "thermal", size, replace(way, scale=1)).image, model

    size = max(frame.image.shape)
    for trial in sorted({min(_GLANCE, size), size}):  # nearly all end at the first
        if (checked := checked_reading(reading, [trial], look, is_quiet=True)) == reading:
            break
    return checked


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
