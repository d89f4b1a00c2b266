"""Windows of a scene as SAM has seen them. Its masks are coarse, so a person must fill one well."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from cosegnet.core.arrays import Shape
from cosegnet.core.people import Sighting
from cosegnet.core.views import View
from cosegnet.inference.teachers.detection.looks import cut_out, window_around
from cosegnet.method.matching.orientation import as_recorded, turning_matrix, upright
from cosegnet.method.ops.imaging import resize
from cosegnet.method.people.boxes import sides
from cosegnet.review.outliner import Click
from cosegnet.review.scene import Scene

if TYPE_CHECKING:  # transformers takes seconds to import
    from cosegnet.inference.teachers.detection.models import Embedding, Sam

GRID = 128, 128  # on which masks are compared, whatever the window's size
_SURROUNDINGS = 1.5
_LOOSEST = 1.4  # times the best window's length, up to which one that is at hand will do
_MARGIN = 0.04  # of a window
_HINT = 8.0  # log-odds
# Points reach farther at a low zoom, while a box's edges need a high one to be told apart.
_POINTS_ZOOM, _BOX_ZOOM = 1.2, 2.2
_KEPT = 8  # for each image


@dataclass(frozen=True, eq=False)
class Proposal:
    """One of SAM's masks."""

    log_odds: np.ndarray  # on the `GRID`
    score: float  # the IoU that SAM expects
    is_whole: bool  # the one of several that SAM 2 gives to a whole object

    @property
    def mask(self) -> np.ndarray:
        return self.log_odds > 0


@dataclass(frozen=True, eq=False)
class Closeup:
    sam: Sam
    embedding: Embedding
    window: np.ndarray  # two corners
    shape: Shape  # of the image
    orientation: int

    def proposals(
        self,
        clicks: Sequence[Click] = (),
        box: np.ndarray | None = None,
        hint: np.ndarray | None = None,
    ) -> list[Proposal]:
        """`hint` is a rough mask on the `GRID`."""
        points = boxes = None
        if len(rows := np.array(clicks, float).reshape(-1, 3)):
            rows[:, :2] = self._upright(rows[:, :2])
            rows = rows[(abs(rows[:, :2] - 0.5) <= 0.5).all(axis=1)]
            points = rows[None] if len(rows) else None
        if box is not None:
            boxes = np.sort(self._upright(box.reshape(2, 2)), axis=0).reshape(1, 4).clip(0, 1)
        if hint is not None:
            hint = upright(np.where(hint, _HINT, -_HINT).astype(np.float32), self.orientation)
        zoom = _POINTS_ZOOM if box is None else _BOX_ZOOM
        (masks,), (scores,) = self.sam.decode(self.embedding, points, boxes, hint, True, zoom)
        grids = [resize(as_recorded(mask, self.orientation), GRID) for mask in masks]
        return [
            Proposal(grid, float(scores[index]), index == 0 and not self.sam.keeps_aspect)
            for index, grid in enumerate(grids)
        ]

    def sighting(self, log_odds: np.ndarray) -> Sighting | None:
        """From the `GRID` to the image."""
        left, top, right, bottom = self.window.tolist()
        seen = Sighting.of(resize(log_odds, (bottom - top, right - left)) > 0)
        return seen and seen.moved(left, top, self.shape)

    def on_grid(self, seen: Sighting) -> np.ndarray:
        return resize(cut_out(seen.mask, self.window)[0] * np.uint8(255), GRID) > 127

    def cell(self, x: float, y: float) -> tuple[int, int]:
        """The row and column of the `GRID`."""
        column, row = (self._shares(np.array([x, y])) * GRID).astype(int).clip(0, GRID[0] - 1)
        return row, column

    def box_of(self, mask: np.ndarray) -> np.ndarray:
        """In the image's pixels, of a mask on the `GRID` that is not empty."""
        rows, columns = (np.flatnonzero(mask.any(axis))[[0, -1]] + [0, 1] for axis in (1, 0))
        shares = np.column_stack([columns, rows]) / GRID
        return (self.window[:2] + shares * sides(self.window)).ravel()

    def holds(self, box: np.ndarray, is_clear: bool = True) -> bool:
        """Whether `box` stays off the edges, but for the image's own; if `is_clear`, well off."""
        room = (box - self.window) * [1, 1, -1, -1] / np.tile(sides(self.window), 2)
        return bool(((room > _MARGIN * is_clear) | (self.window == whole(self.shape))).all())

    def _shares(self, points: np.ndarray) -> np.ndarray:
        return (points - self.window[:2]) / sides(self.window)

    def _upright(self, points: np.ndarray) -> np.ndarray:
        return (self._shares(points) - 0.5) @ turning_matrix(self.orientation) + 0.5


class Closeups:
    """Keeps each scene's latest windows for as long as the scene is kept."""

    def __init__(self, sam: Sam) -> None:
        sam.take_images_as_parts()
        self._sam = sam
        self._kept = WeakKeyDictionary[Scene, dict[View, deque[Closeup]]]()

    def whole(self, scene: Scene, view: View) -> Closeup:
        return self._of(scene, view, whole(scene.image(view).shape))

    def around(self, scene: Scene, view: View, box: np.ndarray) -> Closeup:
        """One that suits a person in `box`."""
        window = window_around(box, scene.image(view).shape, _SURROUNDINGS)
        longest = _LOOSEST * sides(window).max()
        at_hand = [
            one
            for one in self._at_hand(scene, view)
            if one.holds(box) and sides(one.window).max() <= longest
        ]
        if at_hand:
            return min(at_hand, key=lambda one: sides(one.window).prod())
        return self._of(scene, view, window)

    def _at_hand(self, scene: Scene, view: View) -> deque[Closeup]:
        return self._kept.setdefault(scene, {}).setdefault(view, deque(maxlen=_KEPT))

    def _of(self, scene: Scene, view: View, window: np.ndarray) -> Closeup:
        kept = self._at_hand(scene, view)
        if closeup := next((one for one in kept if (one.window == window).all()), None):
            kept.remove(closeup)
        else:
            image = scene.image(view)
            orientation = scene.rig.orientation if scene.rig and view == "thermal" else 0
            embedding = self._sam.embed(upright(cut_out(image, window)[0], orientation))
            closeup = Closeup(self._sam, embedding, window, image.shape[:2], orientation)
        kept.append(closeup)
        return closeup


def whole(shape: Shape) -> np.ndarray:
    return np.array([0, 0, shape[1], shape[0]])


def iou(a: np.ndarray, b: np.ndarray) -> float:
    return int(np.count_nonzero(a & b)) / max(int(np.count_nonzero(a | b)), 1)
