"""One frame's label, in whatever format it came."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from cosegnet.core.arrays import Shape
from cosegnet.core.errors import InputError
from cosegnet.method.ops.imaging import resize, same_aspect

PERSON_WORDS = ("person", "people", "pedestrian", "human", "persons", "pedestrians")


@dataclass(frozen=True)
class Label:
    """Any mix of a mask, outlines and boxes. Positions are shares of the image, from its corner."""

    origin: str  # for messages
    read_mask: Callable[[], np.ndarray] | None = None
    outlines: list[np.ndarray] = field(default_factory=list)  # each (N, 2)
    boxes: list[np.ndarray] = field(default_factory=list)  # each left, top, right, bottom
    shape: Shape | None = None  # of the image that was labelled, where the format says
    is_plain_mask: bool = False  # and not from an annotation tool's format

    def mask(self, shape: Shape) -> np.ndarray:
        """The people drawn exactly, on a frame of this `shape`."""
        drawn = np.zeros(shape, np.uint8)
        for outline in self.outlines:
            corners = np.rint(16 * (outline * shape[::-1] - 0.5)).astype(np.int32)
            cv2.fillPoly(drawn, [corners], 1, shift=4)
        if self.read_mask is None:
            self._check_aspect(self.shape or shape, shape)
            return drawn > 0
        mask = self.read_mask()
        self._check_aspect(mask.shape, shape)
        return (drawn > 0) | (resize(mask * np.uint8(255), shape) > 127)

    def in_boxes(self, shape: Shape) -> np.ndarray:
        inside = np.zeros(shape, bool)
        for window in box_windows(np.array(self.boxes), shape):
            inside[window] = True
        return inside

    def _check_aspect(self, own: Shape, frame: Shape) -> None:
        if not same_aspect(own, frame):
            raise InputError(
                f"seed.path: {self.origin} is for a {own[1]}x{own[0]} image, and its frame is "
                f"{frame[1]}x{frame[0]}"
            )


def box_windows(boxes: np.ndarray, shape: Shape) -> list[tuple[slice, slice]]:
    """The rows and columns that each box touches."""
    corners = boxes.reshape(-1, 4) * np.tile(shape[1::-1], 2)
    whole = np.hstack([np.floor(corners[:, :2] + 0.01), np.ceil(corners[:, 2:] - 0.01)]).astype(int)
    return [np.s_[top:bottom, left:right] for left, top, right, bottom in whole.tolist()]


def person_classes[Key](names: dict[Key, str], origin: Path) -> set[Key]:
    """The keys of the classes that are people; of only one class, that one."""
    people = {key for key, name in names.items() if name.strip().lower() in PERSON_WORDS}
    if not people and len(names) != 1:
        listed = ", ".join(list(names.values())[:10]) or "none"
        raise InputError(f"seed.path: no class in {origin} is named person; it has {listed}")
    return people or set(names)
