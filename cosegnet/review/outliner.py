"""What the page asks of SAM. Positions and sightings are in a view's own full-size pixels."""

from collections.abc import Sequence
from typing import Protocol

from cosegnet.core.people import Sighting
from cosegnet.core.views import View
from cosegnet.review.scene import Scene

type Click = tuple[float, float, bool]  # x, y, and whether it is on the person
type Box = tuple[float, float, float, float]  # left, top, right and bottom


class Outliner(Protocol):
    """Each method may be called from any thread, and gives None where it finds nobody."""

    def prepare(self, scene: Scene) -> None:
        """Returns at once, and does ahead what it can for this scene, in place of any earlier."""

    def outline(
        self,
        scene: Scene,
        view: View,
        clicks: Sequence[Click],
        box: Box | None,
        current: Sighting | None,
    ) -> Sighting | None:
        """From all the clicks so far, of which the last is new, and the outline before that one."""

    def mirror(
        self, scene: Scene, view: View, seen: Sighting, current: Sighting | None
    ) -> Sighting | None:
        """In the other view, the person who is `seen` in `view`. There they have `current`."""

    def follow(self, before: Scene, scene: Scene, view: View, seen: Sighting) -> Sighting | None:
        """In `scene`, the person who is `seen` in the neighbouring frame `before`."""
