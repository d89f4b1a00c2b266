"""The method for one pair: network, then matching, then fusion."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from cosegnet.cli.memory import reuse_freed_memory
from cosegnet.core.arrays import Array, Shape
from cosegnet.core.config import STAGE_KEYS, refuse_other_keys, with_stage_overrides
from cosegnet.core.devices import pick_device
from cosegnet.core.errors import InputError
from cosegnet.core.settings import PipelineSettings
from cosegnet.core.threads import in_order, worker_count
from cosegnet.core.views import VIEWS, PersonModel, View, Views, each_view_at_once
from cosegnet.data.io.images import Frame, ImageSource, ThermalReading, load_frame
from cosegnet.data.thermal.polarity import reading_for, reading_of_frame
from cosegnet.fusion.fuser import Fuser
from cosegnet.fusion.trust import Trust
from cosegnet.inference.batching import run_batch
from cosegnet.inference.checkpoint import Checkpoint
from cosegnet.inference.outside_matcher import OutsideMatcher
from cosegnet.inference.segmentation import Result, Segmentation, full_size
from cosegnet.method.matching.descriptors import Describe, oriented_gradients, unit_descriptors
from cosegnet.method.matching.matcher import Matcher, MatchInput, SiftFlow
from cosegnet.method.matching.rig import Rig
from cosegnet.method.matching.rig_estimation import choose_rig
from cosegnet.method.matching.warping import consistent
from cosegnet.method.network.model import CoSegNet
from cosegnet.method.network.predictor import Predictor
from cosegnet.registration.as_rig import check_same_cameras, rig_of
from cosegnet.registration.storage import load_calibration


@dataclass(frozen=True)
class CoSegmenter:
    """Segments people in a colour image and a thermal image of the same moment.

    >>> segmenter = CoSegmenter.load("runs/street/model.ckpt")  # doctest: +SKIP
    >>> result = segmenter.predict("color.jpg", "thermal.png")  # doctest: +SKIP
    """

    settings: PipelineSettings
    model: Predictor
    describe: Describe
    matcher: Matcher
    fuser: Fuser
    rig: Rig | None = None
    # Where every stage runs, on batches of tensors. None is the CPU kernels, a pair at a time.
    batch_device: torch.device | None = None
    trained_black_hot: bool = False
    calibrated_shapes: Views[Shape] | None = None

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], overrides: Sequence[str] = (), device: str = "auto"
    ) -> CoSegmenter:
        """Open a checkpoint. `overrides` change stages, as in `["crf=pydensecrf"]`."""
        refuse_other_keys(overrides, STAGE_KEYS, "a trained model")
        return cls.from_checkpoint(Checkpoint.load(Path(path).expanduser()), overrides, device)

    @classmethod
    def from_checkpoint(
        cls, checkpoint: Checkpoint, overrides: Sequence[str], device: str
    ) -> CoSegmenter:
        settings = with_stage_overrides(checkpoint.settings, overrides)
        network = checkpoint.network.to(pick_device(device)).eval()
        segmenter = cls.assemble(settings, network, checkpoint.rig, checkpoint.trust)
        black_hot = bool(checkpoint.cameras and checkpoint.cameras.black_hot)
        return replace(segmenter, trained_black_hot=black_hot)

    @classmethod
    def assemble(
        cls,
        settings: PipelineSettings,
        network: CoSegNet,
        rig: Rig | None = None,
        trust: Trust | None = None,
    ) -> CoSegmenter:
        """Build each stage from its settings."""
        reuse_freed_memory()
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
        return cls(settings, model, describe, matcher, fuser, rig, batch_device)

    def with_calibration(self, path: str | os.PathLike[str] | None) -> CoSegmenter:
        """With the rig of a `calibVars.yml`, if one is given, in place of any estimate."""
        if path is None:
            return self
        if self.settings.matcher.rig == "resize":
            raise InputError(
                "a calibration is not used with matcher.rig=resize; set it to estimate"
            )
        calibration = load_calibration(Path(path).expanduser())
        shapes = calibration.cameras.map(lambda camera: camera.shape)
        return replace(self, rig=rig_of(calibration), calibrated_shapes=shapes)

    def predict(self, color: ImageSource | None, thermal: ImageSource | None) -> Result:
        """Segment two files or arrays (colour as RGB). Pass None for a missing camera."""
        result, frame = self._predict(color, thermal, reading := self.thermal_reading)
        if thermal is None or self.settings.thermal.polarity != "auto":
            return result
        assert result.thermal_probability is not None
        checked = reading_of_frame(reading, thermal, frame, result.thermal_probability, self.model)
        return result if checked == reading else self._predict(color, thermal, checked)[0]

    @property
    def thermal_reading(self) -> ThermalReading:
        return reading_for(self.settings.thermal, self.trained_black_hot)

    def fitted_to(self, images: Sequence[Views[np.ndarray]]) -> CoSegmenter:
        """A segmenter whose rig suits these working-size pairs. This one is left as it is."""
        if self.calibrated_shapes and images:
            check_same_cameras(self.calibrated_shapes, images[0])
        if self.settings.matcher.rig == "resize":
            return replace(self, rig=None)
        return replace(self, rig=choose_rig(images, self.rig)) if images else self

    def rig_for(self, frames: Views[Frame]) -> Rig:
        return self.fitted_to([frames.map(lambda frame: frame.image)]).rig or Rig()

    def segment(
        self, pairs: Sequence[Views[Frame]], rig: Rig, seeds: Sequence[PersonModel] = ()
    ) -> list[Segmentation]:
        """The pairs share their shapes and the `rig`. `seeds`, one a pair, replace the network."""
        images = [frames.map(lambda frame: frame.image) for frames in pairs]
        if seeds:
            seeded = list(zip(images, map(_guesses, seeds, images, strict=True), strict=True))
            stages = run_batch(
                lambda both: self._stages(both[0], both[1], rig, self.fuser.for_seed()),
                seeded,
                self.batch_device,
            )
        else:
            stages = run_batch(
                lambda both: self._stages(
                    both, _guesses(self.model, both, self._view_threads), rig, self.fuser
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

    def _predict(
        self, color: ImageSource | None, thermal: ImageSource | None, reading: ThermalReading
    ) -> tuple[Result, Frame]:
        """The result, and the thermal frame if there is one."""
        size = self.settings.size
        if color is not None and thermal is not None:
            sources = Views(color, thermal)
            frames = each_view_at_once(lambda view: load_frame(sources[view], view, size, reading))
            return self.segment([frames], self.rig_for(frames))[0].result(), frames.thermal
        if color is not None:
            (probability,) = self.segment_alone(
                [frame := load_frame(color, "color", size)], "color"
            )
            return Result(color_mask=probability > 0.5, color_probability=probability), frame
        if thermal is not None:
            frame = load_frame(thermal, "thermal", size, reading)
            (probability,) = self.segment_alone([frame], "thermal")
            return Result(thermal_mask=probability > 0.5, thermal_probability=probability), frame
        raise InputError("predict needs a colour image, a thermal image or both")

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
            valid = consistent(flows[view], flows.opposite(view), self.settings.fusion.tolerance)
            return fuser.fuse(view, images, unfused, flows[view], valid), valid

        fused, valid = map(Views, *each_view_at_once(fuse), strict=True)
        return unfused, fused, flows, valid


def _guesses(model: PersonModel, images: Views[Array], threads: int = 0) -> Views[Array]:
    """Each view's own person probability."""
    guesses = in_order(lambda view: model.person_probability(images[view], view), VIEWS, threads)
    return Views(*guesses)
