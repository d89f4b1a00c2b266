"""The default teacher: it gathers candidates from all the looks, has them judged, and outlines."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from cosegnet.core.arrays import from_log_odds
from cosegnet.core.people import People
from cosegnet.core.settings import DetectorSamSettings
from cosegnet.core.views import VIEWS, View, Views, each_view
from cosegnet.inference.teachers.detection.candidates import (
    Candidate,
    link_detections,
)
from cosegnet.inference.teachers.detection.evidence import Finding, Weights
from cosegnet.inference.teachers.detection.judging import Verdict, judge
from cosegnet.inference.teachers.detection.looks import (
    Detect,
    look_at_whole,
    look_turned,
)
from cosegnet.inference.teachers.detection.motion import movers
from cosegnet.inference.teachers.detection.outlines import Segment, outline_boxes, painted
from cosegnet.inference.teachers.detection.scene import Scene
from cosegnet.inference.teachers.detection.seeding import as_seeds
from cosegnet.inference.teachers.detection.timeline import Around, Notes, along_tracks, notes_on
from cosegnet.inference.teachers.teacher import Seed
from cosegnet.method.matching.descriptors import oriented_gradients
from cosegnet.method.matching.matcher import Matcher, MatchInput
from cosegnet.method.matching.orientation import as_recorded, turning_matrix, upright
from cosegnet.method.matching.rig_choice import Link, is_alive
from cosegnet.method.people.boxes import extent

_GLANCE_SCORE = 0.85
_FAINTEST = 0.15


@dataclass(frozen=True)
class DetectionTeacher:
    settings: DetectorSamSettings
    detect: Detect
    segment: Segment
    matcher: Matcher
    weights: Weights = field(default_factory=Weights)
    orientation: int = 0  # of a thermal image that comes without its pair
    around: Callable[[], Around] = Around  # the pair's neighbours in time
    # For people who lie down. The models are so unsure of them that 8 bits spoil their outlines.
    exact_detect: Detect | None = None
    exact_segment: Segment | None = None

    def findings(self, images: Views[np.ndarray], link: Link) -> list[Finding]:
        """What a pair adds to the `Weights` that suit its footage."""
        scenes = self._scenes(images, link)
        return [(c, scene.conditions(c)) for scene in scenes for c in self._candidates(scene)]

    def seeds(
        self, images: Views[np.ndarray], link: Link, finds: People | None = None
    ) -> Views[Seed]:
        turns = Views(0, link.rig.orientation)
        if finds:
            finds = replace(finds, ids={v: upright(finds.ids[v], turns[v]) for v in VIEWS})
        seeds: dict[View, Seed] = {}
        around = self.around()
        for scene in self._scenes(images, link):
            verdicts = along_tracks(scene, self._verdicts(scene, around, finds), around)
            seeds |= as_seeds(scene, verdicts, self.segment, self.exact_segment)

        def recorded(view: View) -> Seed:
            if view not in seeds:
                return Seed(np.zeros(images[view].shape[:2], np.float32))
            return seeds[view].changed(view, lambda array: as_recorded(array, turns[view]))

        return each_view(recorded)

    def notes(self, images: Views[np.ndarray], link: Link, around: Around) -> Notes:
        """Its verdicts on a pair, for the pair's neighbours to go by."""
        return {
            scene.main_view: notes_on(scene, self._verdicts(scene, around, None))
            for scene in self._scenes(images, link)
        }

    def person_probability(self, image: np.ndarray, view: View) -> np.ndarray:
        """From one look at one view, which is enough to tell white-hot from black-hot."""
        turn = self.orientation if view == "thermal" else 0
        shown = upright(image if view == "color" else 255 - image, turn)
        rows = look_at_whole(self.detect, shown)
        shares = rows[rows[:, 4] >= _GLANCE_SCORE, :4] / extent(shown.shape)
        return as_recorded(self.outline_boxes(shown, shares), turn)

    def outline_boxes(self, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """(H, W) from 0 to 1, for (N, 4) boxes as shares of the image."""
        outlines = outline_boxes(self.segment, image, boxes * extent(image.shape))
        return from_log_odds(4 * painted(dict(enumerate(outlines, 1)), image.shape)[0])

    def _verdicts(self, scene: Scene, around: Around, finds: People | None) -> list[Verdict]:
        moving = movers(scene.images[view := scene.main_view], around.backgrounds.get(view, ()))
        candidates = [
            c for c in self._candidates(scene) if c.surest.score >= self.settings.min_score
        ]
        return list(judge(scene, candidates, self.weights, self.detect, finds, moving))

    def _scenes(self, images: Views[np.ndarray], link: Link) -> list[Scene]:
        """One for both views, or one for each where no rig joins them."""
        turn = link.rig.orientation
        images = Views(images.color, upright(images.thermal, turn))
        if not any(link.is_fused):
            return [Scene({view: images[view]}) for view in VIEWS if is_alive(images[view])]
        rig = link.rig.with_thermal_turned(turning_matrix(turn).T) if turn else link.rig
        flows = self.matcher(MatchInput(images, Views(None, None), rig, oriented_gradients))
        return [Scene({view: images[view] for view in VIEWS}, Views(*flows))]

    def _candidates(self, scene: Scene) -> list[Candidate]:
        found = []
        for look in scene.looks:
            image = scene.image(look)
            rows = look_at_whole(self.detect, image)
            found += scene.detections(look, rows[rows[:, 4] > _FAINTEST])
            for turns in (1, 3) if self.settings.lying and look != "thermal" else ():
                if len(rows := look_turned(self.detect, image, turns)) and self.exact_detect:
                    rows = look_turned(self.exact_detect, image, turns)
                found += scene.detections(look, rows, turns)
        return link_detections(found)
