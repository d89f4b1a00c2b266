"""The method for one pair: network, matching, fusion, and then telling people apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import torch

from cosegnet.core.arrays import WHOLE, Array, Window
from cosegnet.core.lazy import LazyViews
from cosegnet.core.people import IdMaps, People
from cosegnet.core.settings import PeopleSettings, PipelineSettings
from cosegnet.core.threads import sharing_cores
from cosegnet.core.views import VIEWS, View, Views, each_view, each_view_at_once
from cosegnet.data.io.images import Frame
from cosegnet.fusion.fuser import Fuser
from cosegnet.fusion.trust import Trust
from cosegnet.inference.batching import run_batch
from cosegnet.inference.memory import Memory
from cosegnet.inference.outside_matcher import OutsideMatcher
from cosegnet.inference.segmentation import LoneSegmentation, Segmentation, only_within
from cosegnet.inference.teachers.teacher import Teacher
from cosegnet.method.matching.descriptors import Describe, oriented_gradients, unit_descriptors
from cosegnet.method.matching.matcher import Matcher, MatchInput, SiftFlow
from cosegnet.method.matching.orientation import as_recorded, upright
from cosegnet.method.matching.rig_choice import Link
from cosegnet.method.matching.warping import consistent
from cosegnet.method.network.model import CoSegNet
from cosegnet.method.network.predictor import Predictor
from cosegnet.method.people.boxes import boxes_as_recorded
from cosegnet.method.people.grouping import OtherView, regions_as_people, voted_people
from cosegnet.method.people.id_maps import least_area, spread_ids, without_specks
from cosegnet.method.people.linking import linked

# Each view's own probability, its fused one, and its flow.
type Stages = tuple[Views[Array], Views[Array], Views[Array]]


@dataclass(frozen=True)
class Pipeline:
    """Runs the stages on frames that are already read. Training and prediction both use it."""

    model: Predictor
    describe: Describe
    matcher: Matcher
    fuser: Fuser
    people: PeopleSettings
    # Where every stage runs, on batches of tensors. None is the CPU kernels, a pair at a time.
    batch_device: torch.device | None

    @classmethod
    def build(
        cls, settings: PipelineSettings, network: CoSegNet, trust: Trust | None = None
    ) -> Pipeline:
        """Build each stage from its own group of settings."""
        # Having freed one large block, glibc reuses smaller ones and does not map them afresh.
        np.empty(31 << 20, np.uint8)
        model = Predictor(network, settings.people.focus)

        def trunk_descriptors(image: Array) -> Array:
            return unit_descriptors(model.activations(image), settings.descriptor.standardize)

        describe = trunk_descriptors if settings.descriptor.name == "trunk" else oriented_gradients
        matcher: Matcher = SiftFlow(settings.matcher)
        if settings.matcher._target_:
            matcher = OutsideMatcher(settings.matcher._target_, settings.matcher.options)
        fuser = Fuser(settings.fusion, settings.crf, trust, settings.people.focus)
        needs_host = settings.matcher._target_ or settings.crf.name == "pydensecrf"
        batch_device = None if needs_host or model.device.type == "cpu" else model.device
        return cls(model, describe, matcher, fuser, settings.people, batch_device)

    def segment(
        self, pairs: Sequence[Views[Frame]], link: Link, memory: Memory | None = None
    ) -> list[Segmentation]:
        """Segment pairs of one shape and `link` with the network.

        A video's pairs may come one at a time, each with the same `memory`.
        """
        memory = memory if self.people.focus and self._is_on_cpu else None

        def on_device(images: Views[Array]) -> tuple[Stages, Views[Array | None] | None]:
            def guess(view: View) -> tuple[Array, Array | None]:
                return self._guess(images[view], view, link.rig.orientation, memory)

            guesses = sharing_cores(guess, VIEWS) if self._is_on_cpu else map(guess, VIEWS)
            unfused, votes = map(Views, *guesses, strict=True)
            if self._is_empty(images, unfused, link):
                return self._lazy_stages(images, unfused, link), None
            return self._stages(images, unfused, link, self.fuser, memory), votes

        def finished(
            frames: Views[Frame], stages: Stages, cast: Views[Array] | None
        ) -> Segmentation:
            unfused, fused, flows = stages
            if cast is None:
                shapes = {view: unfused[view].shape for view in VIEWS}
                nobody = People(IdMaps({view: {} for view in VIEWS}, shapes), np.zeros(0))
                return Segmentation(frames, *stages, self._valid(flows, link), link, nobody)
            votes = each_view(lambda view: _as_recorded(cast[view], view, link.rig.orientation))

            def own_people(view: View) -> People:
                other = None
                if (theirs := votes.opposite(view)) is not None and link.is_fused[view]:
                    valid_in = partial(self._valid_in, flows, view)
                    other = OtherView(theirs, fused.opposite(view).shape, flows[view], valid_in)
                return self._people_in(fused[view], votes[view], view, other)

            return self._linked(frames, stages, link, each_view_at_once(own_people))

        found = run_batch(on_device, [_images(frames) for frames in pairs], self.batch_device)
        return [finished(frames, *one) for frames, one in zip(pairs, found, strict=True)]

    def segment_by(
        self, teacher: Teacher, frames: Views[Frame], link: Link, finds: People | None = None
    ) -> Segmentation:
        """The same with a teacher in place of the network. It passes judgement on `finds`."""
        seeds = teacher.seeds(_images(frames), link, finds)
        (stages,) = run_batch(
            lambda both: self._stages(both[0], both[1], link, self.fuser.for_seed()),
            [(_images(frames), seeds.map(lambda seed: seed.probability))],
            self.batch_device,
        )

        def own_people(view: View) -> People:
            fused, known = stages[1][view], seeds[view].people
            if known is None:
                return regions_as_people(fused, view)
            ids = without_specks(spread_ids(known.ids[view], fused > 0.5), least_area(fused.shape))
            return People({view: ids}, known.scores)

        found = self._linked(frames, stages, link, each_view(own_people))
        return replace(found, unsure=seeds.map(lambda seed: seed.unsure))

    def segment_alone(
        self,
        frames: Sequence[Frame],
        view: View,
        orientation: int = 0,
        memory: Memory | None = None,
    ) -> list[LoneSegmentation]:
        """Segment one camera's frames of one shape."""

        def finished(frame: Frame, probability: np.ndarray, votes: Array) -> LoneSegmentation:
            own = self._people_in(probability, _as_recorded(votes, view, orientation), view)
            people = linked({view: own}, None)
            return LoneSegmentation(
                view, frame, only_within(people.mask(view), probability), people
            )

        alone = partial(self.alone, view=view, orientation=orientation, memory=memory)
        found = run_batch(alone, [frame.image for frame in frames], self.batch_device)
        return [finished(frame, *one) for frame, one in zip(frames, found, strict=True)]

    def alone(
        self, image: Array, view: View, orientation: int = 0, memory: Memory | None = None
    ) -> tuple[Array, Array | None]:
        """One camera's refined probability at the working size, and its upright votes."""
        probability, votes = self._guess(image, view, orientation, memory)
        return self.fuser.alone(probability, image), votes

    def _guess(
        self, image: Array, view: View, orientation: int, memory: Memory | None
    ) -> tuple[Array, Array | None]:
        turn = orientation if view == "thermal" else 0
        search = memory.searches[view] if memory else None
        probability, votes = self.model.guess(upright(image, turn), view, search)
        return as_recorded(probability, turn), votes

    def _people_in(
        self,
        probability: np.ndarray,
        votes: np.ndarray | None,
        view: View,
        other: OtherView | None = None,
    ) -> People:
        if votes is None:
            return regions_as_people(probability, view)
        return voted_people(probability, votes, view, self.people, other)

    @property
    def _is_on_cpu(self) -> bool:
        return self.model.device.type == "cpu" and not self.batch_device

    def _is_empty(self, images: Views[Array], unfused: Views[Array], link: Link) -> bool:
        """Whether no flow could make a person of what the network found."""
        # A batch is matched whole, and somebody else's matcher is not kept waiting for a reader.
        if self.batch_device or not isinstance(self.matcher, SiftFlow):
            return False
        return self.fuser.finds_nobody(unfused) and all(
            link.is_fused[view] or self.fuser.alone(unfused[view], images[view]).max() <= 0.5
            for view in VIEWS
        )

    def _lazy_stages(self, images: Views[Array], unfused: Views[Array], link: Link) -> Stages:
        # The caller may have filled its arrays with the next frame by the time that these are read.
        stages = cache(partial(self._stages, images.map(np.copy), unfused, link, self.fuser))
        return unfused, LazyViews(lambda: stages()[1]), LazyViews(lambda: stages()[2])

    def _stages(
        self,
        images: Views[Array],
        unfused: Views[Array],
        link: Link,
        fuser: Fuser,
        memory: Memory | None = None,
    ) -> Stages:
        def solve() -> Views[Array]:
            return Views(*self.matcher(MatchInput(images, unfused, link.rig, self.describe)))

        if memory and isinstance(self.matcher, SiftFlow):
            flows = memory.flows((link, images.map(np.shape)), unfused.thermal, solve)
        else:
            flows = solve()

        def fuse(view: View) -> Array:
            if link.is_fused[view]:
                valid_in = partial(self._valid_in, flows, view)
                return fuser.fuse(view, images, unfused, flows[view], valid_in)
            return fuser.alone(unfused[view], images[view])

        return unfused, each_view_at_once(fuse), flows

    def _valid_in(self, flows: Views[Array], view: View, window: Window) -> Array:
        return consistent(flows[view], flows.opposite(view), self.fuser.settings.tolerance, window)

    def _valid(self, flows: Views[np.ndarray], link: Link) -> Views[np.ndarray]:
        def whole(view: View) -> np.ndarray:
            return self._valid_in(flows, view, WHOLE) & link.is_fused[view]

        return LazyViews(lambda: each_view(whole))

    def _linked(
        self, frames: Views[Frame], stages: Stages, link: Link, own: Views[People]
    ) -> Segmentation:
        unfused, fused, flows = stages
        people = linked({v: own[v] for v in VIEWS}, flows.thermal if any(link.is_fused) else None)
        kept = LazyViews(
            lambda: each_view(lambda view: only_within(people.mask(view), fused[view]))
        )
        return Segmentation(frames, unfused, kept, flows, self._valid(flows, link), link, people)


def _images(frames: Views[Frame]) -> Views[np.ndarray]:
    return frames.map(lambda frame: frame.image)


def _as_recorded(votes: np.ndarray | None, view: View, orientation: int) -> np.ndarray | None:
    if votes is None or view == "color" or not orientation:
        return votes
    votes = as_recorded(votes, orientation)
    return np.dstack([boxes_as_recorded(votes[..., :4], orientation), votes[..., 4]])
