"""One frame's label, in whatever format it came."""

from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np

from cosegnet.core.arrays import Shape
from cosegnet.core.errors import InputError
from cosegnet.core.people import People
from cosegnet.core.settings import PersonValues
from cosegnet.data.io.masks import named_values
from cosegnet.method.ops.imaging import same_aspect
from cosegnet.method.people.id_maps import resize_ids, value_ids

PERSON_WORDS = ("person", "people", "pedestrian", "human", "persons", "pedestrians")


@dataclass(frozen=True)
class Label:
    """An id map or outlines, and boxes. Positions are shares of the image, from its corner."""

    origin: str  # for messages
    read_ids: Callable[[], np.ndarray] | None = None  # at the size that it was drawn at
    outlines: list[np.ndarray] = field(default_factory=list)  # each (N, 2)
    boxes: list[np.ndarray] = field(default_factory=list)  # each left, top, right, bottom
    shape: Shape | None = None  # of the image that was labelled, where the format says
    is_plain_mask: bool = False  # and not from an annotation tool's format
    is_stretched: bool = False  # the tool gave the image other proportions
    is_own_export: bool = False  # of `predict`, whose splits are all of the same footage
    read_people: Callable[[], People] | None = None  # where it says who is who in both views

    def ids(self, shape: Shape) -> np.ndarray:
        """The people drawn exactly, as an id map for a frame of this `shape`.

        Where two overlap, the smaller is in front, so that nobody is lost. Boxes are left out.
        """
        if self.read_ids:
            drawn = self.read_ids()
            self._check_aspect(drawn.shape, shape)
            return value_ids(resize_ids(drawn, shape))
        self._check_aspect(self.shape or shape, shape)
        corners = [
            np.rint(16 * (one * shape[::-1] - 0.5)).astype(np.int32) for one in self.outlines
        ]
        ids = np.zeros(shape, np.int32)
        for index in np.argsort([-cv2.contourArea(one) for one in corners], stable=True):
            cv2.fillPoly(ids, [corners[index]], int(index) + 1, shift=4)
        return value_ids(ids)

    def box_ids(self, shape: Shape) -> np.ndarray:
        """The people who have only a box: `boxes[i]` is filled with i + 1, the smaller in front."""
        ids, windows = np.zeros(shape, np.int32), box_windows(np.array(self.boxes), shape)
        for index in np.argsort([-ids[window].size for window in windows], stable=True):
            ids[windows[index]] = index + 1
        return ids

    def mask(self, shape: Shape) -> np.ndarray:
        return self.ids(shape) > 0

    def in_boxes(self, shape: Shape) -> np.ndarray:
        return self.box_ids(shape) > 0

    def _check_aspect(self, own: Shape, frame: Shape) -> None:
        if not self.is_stretched and not same_aspect(own, frame):
            raise InputError(
                f"seed.path: {self.origin} is for a {own[1]}x{own[0]} image, and its frame is "
                f"{frame[1]}x{frame[0]}"
            )


type Labels = dict[str, Label]  # by the name of the image


def box_windows(boxes: np.ndarray, shape: Shape) -> list[tuple[slice, slice]]:
    """The rows and columns that each box touches."""
    corners = boxes.reshape(-1, 4) * np.tile(shape[1::-1], 2)
    whole = np.hstack([np.floor(corners[:, :2] + 0.01), np.ceil(corners[:, 2:] - 0.01)]).astype(int)
    return [np.s_[top:bottom, left:right] for left, top, right, bottom in whole.tolist()]


def person_classes[Key](names: dict[Key, str], origin: object, person: PersonValues) -> set[Key]:
    """The keys of the classes that are people; of only one class, that one."""
    people = {key for key, name in names.items() if name.strip().lower() in PERSON_WORDS}
    if numbers := named_values(person):
        chosen: set[Key] = {key for key in names if key in numbers}
        # The numbers may be meant for the other camera's masks.
        if chosen and (not people or chosen & people):
            return chosen
        problem = f"seed.person={person} does not fit {origin}"
    elif people or person == "all" or len(names) == 1:
        return people or set(names)
    else:
        problem = f"no class in {origin} is named person"
    listed = ", ".join(f"{key} ({name})" for key, name in list(names.items())[:10]) or "none"
    raise InputError(f"seed.path: {problem}; it has {listed}; set seed.person to people's number")
