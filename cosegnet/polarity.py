"""Telling white-hot footage from black-hot. No file says which it is, but people are warm."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import cv2
import numpy as np

from cosegnet.data.images import Frame, ImageSource, ThermalReading, load_frame
from cosegnet.data.pairs import spread
from cosegnet.errors import UnreadableFileError
from cosegnet.imaging import fit_shape, resize
from cosegnet.settings import ThermalSettings
from cosegnet.views import PersonModel

logger = logging.getLogger(__name__)
T = TypeVar("T")

_FRAMES = 16
_SURE = 0.9
# To turn a frame over, its people must cover this share of it, and this many times what they did.
_LEAST_EVIDENCE, _CLEARLY_MORE = 0.0005, 3.0
# From this brightness lean up, a single frame is not worth another pass of the network.
_PLAINLY_WHITE_HOT = 0.3
_SMALL, _GLANCE = 160, 320


def reading_for(settings: ThermalSettings, black_hot_before: bool = False) -> ThermalReading:
    """How to read thermal frames until they have been looked at."""
    black_hot = {"auto": black_hot_before, "black_hot": True, "white_hot": False}[settings.polarity]
    return ThermalReading(settings.palette, black_hot, settings.scale or 1.0)


def checked_reading(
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

    # One frame is little to go by.
    if (against := evidence(opposite)) < _LEAST_EVIDENCE * (5 if len(frames) == 1 else 1):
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
    reading: ThermalReading, source: ImageSource, frame: Frame, model: PersonModel
) -> ThermalReading:
    """The same for one frame, already read with `reading`, at little cost."""
    if min(brightness_leans(frame.image)) >= _PLAINLY_WHITE_HOT:
        return reading
    turned = 255 - resize(frame.image, fit_shape(frame.image.shape, _GLANCE))
    if not _warm_people(turned, model):
        return reading

    def look(_: ImageSource, way: ThermalReading) -> tuple[np.ndarray, PersonModel]:
        size = max(frame.image.shape)
        return load_frame(source, "thermal", size, replace(way, scale=1)).image, model

    return checked_reading(reading, [source], look, is_quiet=True)


def brightness_leans(image: np.ndarray) -> list[float]:
    """From -1 to 1: whether the small things that stand out, and the large, are dark or bright.

    It needs no model, and is wrong for about a third of frames by night, when the sky is cold.
    """
    small = resize(image, fit_shape(image.shape, _SMALL))
    rises = ((small - np.float32(cv2.medianBlur(small, reach))) ** 3 for reach in (7, 41))
    return [float(rise.sum() / (abs(rise).sum() + 1)) for rise in rises]


def _warm_people(image: np.ndarray, model: PersonModel) -> float:
    """The share of the image that is surely a person, and brighter than its surroundings."""
    small = resize(image, fit_shape(image.shape, _SMALL))
    surroundings = resize(cv2.medianBlur(small, 81), image.shape)
    is_person = model.person_probability(image, "thermal") > _SURE
    return float((is_person & (image > surroundings)).mean())
