"""The method for one pair: network, then matching, then fusion."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from cosegnet.core.arrays import Array
from cosegnet.core.settings import PipelineSettings
from cosegnet.core.threads import in_order, worker_count
from cosegnet.core.views import VIEWS, PersonModel, View, Views, each_view_at_once
from cosegnet.data.io.images import Frame
from cosegnet.fusion.fuser import Fuser
from cosegnet.fusion.trust import Trust
from cosegnet.inference.batching import run_batch
from cosegnet.inference.outside_matcher import OutsideMatcher
from cosegnet.inference.segmentation import Segmentation, full_size
from cosegnet.method.matching.descriptors import Describe, oriented_gradients, unit_descriptors
from cosegnet.method.matching.matcher import Matcher, MatchInput, SiftFlow
from cosegnet.method.matching.rig import Rig
from cosegnet.method.matching.warping import consistent
from cosegnet.method.network.model import CoSegNet
from cosegnet.method.network.predictor import Predictor


@dataclass(frozen=True)
class Pipeline:
    """Runs the stages on frames that are already read. Training and prediction both use it."""

    model: Predictor
    describe: Describe
    matcher: Matcher
    fuser: Fuser
    # Where every stage runs, on batches of tensors. None is the CPU kernels, a pair at a time.
    batch_device: torch.device | None

    @classmethod
    def build(
        cls, settings: PipelineSettings, network: CoSegNet, trust: Trust | None = None
    ) -> Pipeline:
        """Build each stage from its own group of settings."""
        # Having freed one large block, glibc reuses smaller ones and does not map them afresh.
        np.empty(31 << 20, np.uint8)
        model = Predictor(network)

        def trunk_descriptors(image: Array) -> Array:
            return unit_descriptors(model.activations(image), settings.descriptor.standardize)

        describe = trunk_descriptors if settings.descriptor.name == "trunk" else oriented_gradients
        matcher: Matcher = SiftFlow(settings.matcher)
        if settings.matcher._target_:
            matcher = OutsideMatcher(settings.matcher._target_, settings.matcher.options)
        fuser = Fuser(settings.fusion, settings.crf, trust)
        needs_host = settings.matcher._target_ or settings.crf.name == "pydensecrf"
        batch_device = None if needs_host or model.device.type == "cpu" else model.device
        return cls(model, describe, matcher, fuser, batch_device)

    def segment(
        self, pairs: Sequence[Views[Frame]], rig: Rig, teachers: Sequence[PersonModel] = ()
    ) -> list[Segmentation]:
        """Segment pairs of one shape and `rig`. `teachers`, one a pair, replace the network."""
        images = [frames.map(lambda frame: frame.image) for frames in pairs]
        if teachers:
            seeded = list(zip(images, map(_unfused, teachers, images, strict=True), strict=True))
            stages = run_batch(
                lambda both: self._stages(both[0], both[1], rig, self.fuser.for_seed()),
                seeded,
                self.batch_device,
            )
        else:
            stages = run_batch(
                lambda both: self._stages(
                    both, _unfused(self.model, both, self._view_threads), rig, self.fuser
                ),
                images,
                self.batch_device,
            )
        return [Segmentation(frames, *arrays) for frames, arrays in zip(pairs, stages, strict=True)]

    def segment_alone(self, frames: Sequence[Frame], view: View) -> list[np.ndarray]:
        """Full-size person probabilities for one camera's frames of one shape."""
        images = [frame.image for frame in frames]
        results = run_batch(lambda image: self.alone(image, view), images, self.batch_device)
        return [full_size(p, frame.full_shape) for p, frame in zip(results, frames, strict=True)]

    def alone(self, image: Array, view: View) -> Array:
        """One camera's final probability, at the working size."""
        return self.fuser.alone(self.model.person_probability(image, view), image)

    @property
    def _view_threads(self) -> int:
        """One for each view where the CPU runs the network, and has the cores to spare."""
        on_cpu = self.model.device.type == "cpu"
        return len(VIEWS) if on_cpu and not self.batch_device and worker_count() > 1 else 0

    def _stages(
        self, images: Views[Array], unfused: Views[Array], rig: Rig, fuser: Fuser
    ) -> tuple[Views[Array], ...]:
        """The fields of a `Segmentation`, after its frames."""
        flows = Views(*self.matcher(MatchInput(images, unfused, rig, self.describe)))

        def fuse(view: View) -> tuple[Array, Array]:
            valid = consistent(flows[view], flows.opposite(view), fuser.settings.tolerance)
            return fuser.fuse(view, images, unfused, flows[view], valid), valid

        fused, valid = map(Views, *each_view_at_once(fuse), strict=True)
        return unfused, fused, flows, valid


def _unfused(model: PersonModel, images: Views[Array], threads: int = 0) -> Views[Array]:
    """Each view's own person probability."""
    found = in_order(lambda view: model.person_probability(images[view], view), VIEWS, threads)
    return Views(*found)
