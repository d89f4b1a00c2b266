"""The method for one pair: network, then matching, then fusion."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cosegnet.checkpoint import Checkpoint
from cosegnet.config import STAGE_KEYS, refuse_other_keys, with_stage_overrides
from cosegnet.data.images import Frame, ImageSource, load_frame
from cosegnet.devices import pick_device
from cosegnet.errors import InputError
from cosegnet.fusion.fuser import Fuser
from cosegnet.fusion.trust import Trust
from cosegnet.imaging import Shape, resize
from cosegnet.matching.descriptors import Describe, oriented_gradients, unit_descriptors
from cosegnet.matching.matcher import Matcher, MatchInput, SiftFlow
from cosegnet.matching.plugin import OutsideMatcher
from cosegnet.matching.rig import Rig
from cosegnet.matching.rig_estimation import choose_rig
from cosegnet.matching.warping import consistent, rescale_flow
from cosegnet.network.model import CoSegNet
from cosegnet.settings import PipelineSettings
from cosegnet.views import PersonModel, View, Views, each_view, each_view_at_once


@dataclass(frozen=True)
class Result:
    """Every array is in its own camera's full-size pixels. Without a camera, its fields are None.

    `(x, y) + flow_a_to_b[y, x]` is the position in image b that matches (x, y) in image a.
    """

    color_mask: np.ndarray | None = None  # bool (H, W)
    thermal_mask: np.ndarray | None = None
    color_probability: np.ndarray | None = None  # float32 (H, W)
    thermal_probability: np.ndarray | None = None
    flow_color_to_thermal: np.ndarray | None = None  # float32 (H, W, 2)
    flow_thermal_to_color: np.ndarray | None = None
    color_valid: np.ndarray | None = None  # bool (H, W): passed the consistency check
    thermal_valid: np.ndarray | None = None


@dataclass(frozen=True)
class Segmentation:
    """One pair's stages at the working size; the methods give them at full size."""

    frames: Views[Frame]
    unfused: Views[np.ndarray]
    fused: Views[np.ndarray]
    flows: Views[np.ndarray]  # each leads from its view to the other
    valid: Views[np.ndarray]

    def full_probability(self, view: View) -> np.ndarray:
        return full_size(self.fused[view], self.frames[view].full_shape)

    def full_mask(self, view: View) -> np.ndarray:
        return self.full_probability(view) > 0.5

    def full_flow(self, view: View) -> np.ndarray:
        own, other = self.frames[view], self.frames.opposite(view)
        return rescale_flow(self.flows[view], other.image.shape, own.full_shape, other.full_shape)

    def full_valid(self, view: View) -> np.ndarray:
        return full_size(self.valid[view], self.frames[view].full_shape) > 0.5

    def result(self) -> Result:
        probabilities = each_view(self.full_probability)
        masks = probabilities.map(lambda probability: probability > 0.5)
        return Result(
            *masks, *probabilities, *each_view(self.full_flow), *each_view(self.full_valid)
        )


def full_size(probability: np.ndarray, shape: Shape) -> np.ndarray:
    return resize(probability.astype(np.float32, copy=False), shape).clip(0, 1)


@dataclass(frozen=True)
class CoSegmenter:
    """Segments people in a colour image and a thermal image of the same moment.

    >>> segmenter = CoSegmenter.load("runs/street/model.ckpt")  # doctest: +SKIP
    >>> result = segmenter.predict("color.jpg", "thermal.png")  # doctest: +SKIP
    """

    settings: PipelineSettings
    model: PersonModel
    describe: Describe
    matcher: Matcher
    fuser: Fuser
    rig: Rig | None = None

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], overrides: Sequence[str] = (), device: str = "auto"
    ) -> "CoSegmenter":
        """Open a checkpoint. `overrides` change stages, as in `["crf=pydensecrf"]`."""
        refuse_other_keys(overrides, STAGE_KEYS, "a trained model")
        return cls.from_checkpoint(Checkpoint.load(Path(path).expanduser()), overrides, device)

    @classmethod
    def from_checkpoint(
        cls, checkpoint: Checkpoint, overrides: Sequence[str], device: str
    ) -> "CoSegmenter":
        settings = with_stage_overrides(checkpoint.settings, overrides)
        network = checkpoint.network.to(pick_device(device)).eval()
        return cls.assemble(settings, network, checkpoint.rig, checkpoint.trust)

    @classmethod
    def assemble(
        cls,
        settings: PipelineSettings,
        network: CoSegNet,
        rig: Rig | None = None,
        trust: Trust | None = None,
    ) -> "CoSegmenter":
        """Build each stage from its settings."""

        def trunk_descriptors(image: np.ndarray) -> np.ndarray:
            return unit_descriptors(network.activations(image), settings.descriptor.standardize)

        describe = trunk_descriptors if settings.descriptor.name == "trunk" else oriented_gradients
        matcher: Matcher = SiftFlow(settings.matcher)
        if settings.matcher._target_:
            matcher = OutsideMatcher(settings.matcher._target_, settings.matcher.options)
        fuser = Fuser(settings.fusion, settings.crf, trust)
        return cls(settings, network, describe, matcher, fuser, rig)

    def predict(self, color: ImageSource | None, thermal: ImageSource | None) -> Result:
        """Segment two files or arrays (colour as RGB). Pass None for a missing camera."""
        if color is not None and thermal is not None:
            sources = Views(color, thermal)
            frames = each_view(lambda view: load_frame(sources[view], view, self.settings.size))
            return self.segment(frames).result()
        if color is not None:
            probability = self.segment_alone(color, "color")
            return Result(color_mask=probability > 0.5, color_probability=probability)
        if thermal is not None:
            probability = self.segment_alone(thermal, "thermal")
            return Result(thermal_mask=probability > 0.5, thermal_probability=probability)
        raise InputError("predict needs a colour image, a thermal image or both")

    def fitted_to(self, images: Sequence[Views[np.ndarray]]) -> "CoSegmenter":
        """A segmenter whose rig suits these working-size pairs. This one is left as it is."""
        if self.settings.matcher.rig == "resize":
            return replace(self, rig=None)
        return replace(self, rig=choose_rig(images, self.rig)) if images else self

    def segment(self, frames: Views[Frame]) -> Segmentation:
        images = frames.map(lambda frame: frame.image)
        unfused = each_view(lambda view: self.model.person_probability(images[view], view))
        rig = self.fitted_to([images]).rig or Rig()
        flows = Views(*self.matcher(MatchInput(images, unfused, rig, self.describe)))
        tolerance = self.settings.fusion.tolerance
        valid = each_view(lambda view: consistent(flows[view], flows.opposite(view), tolerance))
        fused = each_view_at_once(
            lambda view: self.fuser.fuse(view, images, unfused, flows[view], valid[view])
        )
        return Segmentation(frames, unfused, fused, flows, valid)

    def segment_alone(self, source: ImageSource, view: View) -> np.ndarray:
        """One camera's full-size person probability, with no help from the other."""
        frame = load_frame(source, view, self.settings.size)
        probability = self.model.person_probability(frame.image, view)
        return full_size(self.fuser.refine(probability, frame.image), frame.full_shape)
