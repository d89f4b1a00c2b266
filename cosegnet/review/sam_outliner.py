"""Outlines from SAM."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from statistics import median
from typing import TYPE_CHECKING

from cosegnet.core.config import run_settings
from cosegnet.core.devices import pick_device
from cosegnet.core.errors import InputError
from cosegnet.core.hub import model_folder
from cosegnet.core.people import Sighting
from cosegnet.core.settings import DetectorSamSettings, RunSettings
from cosegnet.core.views import View, opposite
from cosegnet.inference.teachers.detection.int8 import has_int8
from cosegnet.review.carrying import carried_across, carried_on, likeness
from cosegnet.review.clicking import outlined
from cosegnet.review.closeups import Closeups, iou
from cosegnet.review.fitting import fitted
from cosegnet.review.footage import Footage
from cosegnet.review.outliner import Box, Click, Outliner
from cosegnet.review.scene import Scene
from cosegnet.review.worker import Worker

if TYPE_CHECKING:
    from cosegnet.inference.teachers.detection.models import Sam

_AGREES = 0.85  # IoU
_LEAST_LIKENESS = 0.5
_LEAST_KEPT = 0.3  # of a person's area, from one frame to the next
_SAMPLED_FRAMES = 40


class SamOutliner:
    """`usual` is how long people are in each view, as a share of the image's long side."""

    def __init__(self, load: Callable[[], Sam], usual: Mapping[View, float]) -> None:
        self._worker, self._usual = Worker(), usual
        self._loading = self._worker.submit(lambda: Closeups(load()))
        self._touch_up: Click | None = None  # the first click, if it was on an earlier outline

    @classmethod
    def start(cls, settings: RunSettings, footage: Footage) -> Outliner:
        """Returns at once, and loads the model meanwhile."""
        return cls(sam_loader(settings), usual_lengths(footage))

    def prepare(self, scene: Scene) -> None:
        def embed(view: View) -> None:
            self._closeups().whole(scene, view)

        self._worker.when_idle([*(partial(embed, v) for v in scene.frames), lambda: scene.flows])

    def outline(
        self,
        scene: Scene,
        view: View,
        clicks: Sequence[Click],
        box: Box | None,
        current: Sighting | None,
    ) -> Sighting | None:
        usual = self._usual.get(view, 0) * max(scene.image(view).shape)
        if len(clicks) == 1:
            self._touch_up = clicks[0] if current and not box else None
        prompt = clicks, box, current, usual, bool(clicks) and clicks[0] == self._touch_up
        job = partial(outlined, self._closeups(), scene, view, *prompt)
        return self._worker.submit(job).result()

    def mirror(
        self, scene: Scene, view: View, seen: Sighting, current: Sighting | None
    ) -> Sighting | None:
        # On the worker, which may be busy with this very flow.
        if not (guess := self._worker.submit(partial(carried_across, scene, view, seen)).result()):
            return None
        if current and iou(current.mask, guess.mask) >= _AGREES:
            return current
        found = (self._has_sam() and self._fitted(scene, opposite(view), guess)) or guess
        return current if current and iou(current.mask, found.mask) >= _AGREES else found

    def follow(self, before: Scene, scene: Scene, view: View, seen: Sighting) -> Sighting | None:
        old, new = before.image(view), scene.image(view)
        if old.shape != new.shape or not (guess := carried_on(old, new, seen)):
            return None
        found = self._fitted(scene, view, guess)
        if not found or found.area < _LEAST_KEPT * seen.area:
            return None
        return found if likeness(old, seen, new, found) >= _LEAST_LIKENESS else None

    def _has_sam(self) -> bool:
        return not self._loading.exception()

    def _closeups(self) -> Closeups:
        if error := self._loading.exception():
            raise InputError(f"SAM cannot outline people: {error}. The brush still works.")
        return self._loading.result()

    def _fitted(self, scene: Scene, view: View, guess: Sighting) -> Sighting | None:
        return self._worker.submit(partial(fitted, self._closeups(), scene, view, guess)).result()


def sam_loader(settings: RunSettings) -> Callable[[], Sam]:
    """Where another teacher is named, it is the default teacher's SAM."""
    seed = settings.seed if isinstance(settings.seed, DetectorSamSettings) else run_settings().seed
    assert isinstance(seed, DetectorSamSettings)
    device = pick_device(settings.device)

    def load() -> Sam:
        folder, int8 = model_folder(seed.segmenter), seed.int8 and has_int8(device)
        from cosegnet.inference.teachers.detection.models import Sam  # it takes seconds

        return Sam(folder, seed.segmenter, seed.segmenter_size, device, int8)

    return load


def usual_lengths(footage: Footage) -> dict[View, float]:
    """For each view in which the job found somebody."""
    peopled = [index for index, entry in enumerate(footage.entries) if entry.highest_id]
    some = peopled[:: len(peopled) // _SAMPLED_FRAMES + 1]
    people = [person for index in some for person in footage.found(index).people]
    lengths = {
        view: [max(seen.box[2:]) / max(seen.shape) for one in people if (seen := one[view])]
        for view in footage.views
    }
    return {view: median(shares) for view, shares in lengths.items() if shares}
