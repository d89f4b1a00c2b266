"""Builds the teacher that `seed` names, behind the disk cache and under the user's own labels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from tqdm import tqdm

from cosegnet.core.caching import cache_folder, digest
from cosegnet.core.devices import pick_device
from cosegnet.core.errors import InputError
from cosegnet.core.hub import model_folder
from cosegnet.core.settings import BackgroundSettings, DetectorSamSettings, FcnSettings, RunSettings
from cosegnet.core.threads import in_order, worker_count
from cosegnet.core.views import PersonModel, Views
from cosegnet.data.io.images import Frame, load_frame
from cosegnet.data.io.reader import PairReader
from cosegnet.data.io.video import file_of
from cosegnet.data.pairs import Pair, by_recording, spread
from cosegnet.data.thermal.profile import CameraProfile
from cosegnet.inference.rigs import RigChooser
from cosegnet.inference.teachers import fcn
from cosegnet.inference.teachers.background import MIN_FRAMES, BackgroundTeacher
from cosegnet.inference.teachers.cache import CachedModel, in_memory, on_disk
from cosegnet.inference.teachers.detection.evidence import Finding, Weights
from cosegnet.inference.teachers.detection.int8 import has_int8
from cosegnet.inference.teachers.detection.looks import Detect
from cosegnet.inference.teachers.detection.neighbours import Neighbours
from cosegnet.inference.teachers.detection.outlines import Segment, sized_to_fit
from cosegnet.inference.teachers.detection.teacher import DetectionTeacher
from cosegnet.inference.teachers.teacher import PixelTeacher, Teacher, TeacherForPair
from cosegnet.inference.teachers.user.grabcut import grabcut_outlines
from cosegnet.inference.teachers.user.labels import UserLabels
from cosegnet.method.matching.matcher import SiftFlow
from cosegnet.method.matching.rig_choice import Link

_PAIRS_TO_LEARN_FROM = 32


class Teachers:
    """Weights are fetched when a frame first needs them."""

    def __init__(self, run: RunSettings, device: torch.device | None = None) -> None:
        self._settings, self._device = run.seed, device or pick_device(run.device)
        self._folder = cache_folder(run.cache_dir) / "seeds"
        self._rigs = RigChooser.for_run(run)
        self._matcher = SiftFlow(run.matcher)
        self._workers = worker_count()  # a worker that asks would be told only of its own share
        self._fcn, self._detection = in_memory(self._new_fcn), in_memory(self._new_detection)

    def for_pairs(
        self,
        pairs: Sequence[Pair],
        reader: PairReader,
        user_labels: UserLabels | None = None,
        asked: Sequence[Pair] | None = None,
    ) -> TeacherForPair:
        """A function that gives the teacher for each of `pairs`, or for those that are `asked`."""
        automatic = self._automatic(pairs, reader, learns=True)
        if isinstance(self._settings, DetectorSamSettings) and self._settings.time:
            detection = cast(Callable[[Pair], DetectionTeacher], automatic)
            link = partial(self._link, reader)
            automatic = Neighbours(detection, asked or pairs, reader, link).teacher
        return (user_labels or UserLabels()).over(automatic, self._outline)

    def quick(
        self, pairs: Sequence[Pair], reader: PairReader, user_labels: UserLabels | None = None
    ) -> TeacherForPair:
        """The same, with a detector that goes by no other pair than the one it is asked about."""
        automatic = self._automatic(pairs, reader, learns=False)
        return (user_labels or UserLabels()).over(automatic, self._outline)

    def settled(
        self, pairs: Sequence[Pair], reader: PairReader, user_labels: UserLabels | None = None
    ) -> PairReader:
        """`reader`, with each recording's rig, and turned over if the teacher finds people dark."""
        reader = self._rigs.settled(reader, pairs)

        @cache
        def teacher(black_hot: bool) -> TeacherForPair:
            return self.quick(pairs, reader.with_polarity(black_hot), user_labels)

        def look(pair: Pair, way: CameraProfile) -> tuple[np.ndarray, PersonModel]:
            image = load_frame(pair.paths.thermal, "thermal", reader.size, way).image
            return image, teacher(way.black_hot)(pair)

        return reader.settled(by_recording(pairs), look)

    def _automatic(self, pairs: Sequence[Pair], reader: PairReader, learns: bool) -> TeacherForPair:
        def orientation(pair: Pair) -> int:
            return reader.profile_of(pair.recording).orientation

        def findings(read: tuple[Pair, Views[Frame]]) -> list[Finding]:
            images = read[1].map(lambda frame: frame.image)
            return self._detection().findings(images, self._link(reader, *read))

        @in_memory
        def detection() -> DetectionTeacher:
            some = spread(pairs, _PAIRS_TO_LEARN_FROM) if learns else []
            found = in_order(findings, reader.readable(some), self._workers)
            shown = tqdm(found, "weighing the looks", len(some), delay=5, leave=False)
            return replace(self._detection(), weights=Weights.learn(chain.from_iterable(shown)))

        match self._settings:
            case BackgroundSettings() as settings:
                return self._backgrounds(settings, pairs, reader)
            case FcnSettings():
                return lambda pair: PixelTeacher(self._fcn(), orientation(pair))
            case _:
                return lambda pair: replace(detection(), orientation=orientation(pair))

    def _link(self, reader: PairReader, pair: Pair, frames: Views[Frame]) -> Link:
        return self._rigs.link(pair.paths, frames, reader.profile_of(pair.recording))

    def _backgrounds(
        self, settings: BackgroundSettings, pairs: Sequence[Pair], reader: PairReader
    ) -> TeacherForPair:
        recordings = by_recording(pairs)
        for recording in recordings.values():
            if len(recording) < MIN_FRAMES:
                raise InputError(
                    f"seed=background needs at least {MIN_FRAMES} pairs from each folder, and has "
                    f"{len(recording)} from {file_of(recording[0].paths.color).parent}"
                )

        @partial(in_memory, size=2)
        def background(recording: str) -> Teacher:
            frames = reader.sample(recordings[recording], settings.frames)
            images = (image for frame in frames for image in frame)
            fingerprint = digest([f"background {settings.threshold}", *images])
            build = partial(BackgroundTeacher, frames, settings.threshold)
            return PixelTeacher(CachedModel(build, fingerprint, self._folder))

        return lambda pair: background(pair.recording)

    def _outline(self, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        if isinstance(self._settings, DetectorSamSettings):
            return self._detection().outline_boxes(image, boxes)
        return grabcut_outlines(image, boxes)

    def _new_fcn(self) -> PersonModel:
        settings = self._settings
        assert isinstance(settings, FcnSettings)
        weights = fcn.weights_file(settings)
        build = partial(fcn.FcnTeacher, settings.architecture, weights, self._device)
        return CachedModel(build, digest([settings.architecture, weights]), self._folder)

    def _new_detection(self) -> DetectionTeacher:
        settings = self._settings
        assert isinstance(settings, DetectorSamSettings)
        detector, segmenter = model_folder(settings.detector), model_folder(settings.segmenter)

        def models() -> Any:  # transformers takes seconds to import
            return import_module("cosegnet.inference.teachers.detection.models")

        device, digests = self._device, (_digest_of(detector), _digest_of(segmenter))

        def detect(int8: bool) -> Detect:
            return on_disk(
                lambda: models().Detector(detector, settings.detector, device, int8),
                digests[0] + " int8" * int8,
                self._folder,
            )

        def segment_at(size: int, int8: bool) -> Segment:
            return on_disk(
                lambda: models().Sam(segmenter, settings.segmenter, size, device, int8),
                f"{size} {digests[1]}" + " int8" * int8,
                self._folder,
            )

        def segment(int8: bool) -> Segment:
            return sized_to_fit(partial(segment_at, int8=int8), settings.segmenter_size)

        teacher = DetectionTeacher(settings, detect(False), segment(False), self._matcher)
        if not (settings.int8 and has_int8(device)):
            return teacher
        exact = replace(teacher, exact_detect=teacher.detect, exact_segment=teacher.segment)
        return replace(exact, detect=detect(True), segment=segment(True))


def _digest_of(model: Path) -> str:
    kinds = (".json", ".safetensors", ".bin")
    return digest(file for file in sorted(model.iterdir()) if file.suffix in kinds)
