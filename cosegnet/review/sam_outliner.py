"""Outlines from SAM."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from cosegnet.core.config import run_settings
from cosegnet.core.devices import pick_device
from cosegnet.core.errors import InputError
from cosegnet.core.hub import model_folder
from cosegnet.core.people import Sighting
from cosegnet.core.settings import DetectorSamSettings, RunSettings
from cosegnet.core.views import View, opposite
from cosegnet.inference.teachers.detection.int8 import has_int8
from cosegnet.review import carrying, clicking
from cosegnet.review.closeups import Closeups
from cosegnet.review.footage import Footage
from cosegnet.review.outliner import Box, Click, Outliner
from cosegnet.review.scene import Scene
from cosegnet.review.worker import Worker

if TYPE_CHECKING:
    from cosegnet.inference.teachers.detection.models import Sam


class SamOutliner:
    def __init__(self, load: Callable[[], Sam]) -> None:
        self._worker = Worker()
        self._loading = self._worker.submit(lambda: Closeups(load()))

    @classmethod
    def start(cls, settings: RunSettings, footage: Footage) -> Outliner:
        """Returns at once, and loads the model meanwhile."""
        return cls(sam_loader(settings))

    def prepare(self, scene: Scene) -> None:
        looks = [lambda view=view: self._closeups.whole(scene, view) for view in scene.frames]
        self._worker.when_idle([*looks, lambda: scene.flows])

    def outline(
        self,
        scene: Scene,
        view: View,
        clicks: Sequence[Click],
        box: Box | None,
        current: Sighting | None,
    ) -> Sighting | None:
        return self._run(clicking.outlined, scene, view, clicks, box, current, None)

    def mirror(
        self, scene: Scene, view: View, seen: Sighting, current: Sighting | None
    ) -> Sighting | None:
        guess = carrying.carried_across(scene, view, seen)
        if not guess or self._loading.exception():
            return guess
        return self._run(carrying.fitted, scene, opposite(view), guess) or guess

    def follow(self, before: Scene, scene: Scene, view: View, seen: Sighting) -> Sighting | None:
        return self._run(carrying.fitted, scene, view, seen)

    @property
    def _closeups(self) -> Closeups:
        if error := self._loading.exception():
            raise InputError(f"SAM cannot outline people: {error}. The brush still works.")
        return self._loading.result()

    def _run(self, job: Callable[..., Sighting | None], *arguments: object) -> Sighting | None:
        return self._worker.submit(partial(job, self._closeups, *arguments)).result()


def sam_loader(settings: RunSettings) -> Callable[[], Sam]:
    """A job that another teacher seeded is outlined by the default one's SAM."""
    seed = settings.seed if isinstance(settings.seed, DetectorSamSettings) else run_settings().seed
    assert isinstance(seed, DetectorSamSettings)
    device = pick_device(settings.device)

    def load() -> Sam:
        from cosegnet.inference.teachers.detection.models import Sam  # it takes seconds

        folder, int8 = model_folder(seed.segmenter), seed.int8 and has_int8(device)
        return Sam(folder, seed.segmenter, seed.segmenter_size, device, int8)

    return load
