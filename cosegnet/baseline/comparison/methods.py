"""The methods that are compared. Each gives a mask for one view or both, for the same pairs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from cosegnet.baseline.buys.masks import buys_masks
from cosegnet.baseline.crf_rnn.model import CrfRnn
from cosegnet.baseline.crf_rnn.training import trained_crf_rnn
from cosegnet.baseline.hog_svm import hog_svm_grabcut
from cosegnet.baseline.protocol import out_of_fold
from cosegnet.baseline.published import CHOI, PALMERO
from cosegnet.baseline.regions import kept_regions
from cosegnet.baseline.run import build_store, folds_digest
from cosegnet.core.caching import cache_folder
from cosegnet.core.config import run_settings
from cosegnet.core.errors import InputError, attempt, unwrapped
from cosegnet.core.people import People
from cosegnet.core.settings import RunSettings
from cosegnet.core.threads import in_order, worker_count
from cosegnet.core.views import VIEWS, PersonModel, View, Views, each_view
from cosegnet.data.io.images import Frame, load_image
from cosegnet.data.io.reader import PairReader
from cosegnet.data.pairing.layouts import Root
from cosegnet.data.pairs import Pair
from cosegnet.fusion import dense_crf
from cosegnet.inference.pretrained import new_segmenter, segmenter_for_teachers
from cosegnet.inference.recordings import reader_for, segment_pairs
from cosegnet.inference.scored import ScoredFootage
from cosegnet.inference.segmentation import Segmentation, full_size
from cosegnet.inference.segmenter import CoSegmenter
from cosegnet.inference.teachers.factory import Teachers
from cosegnet.inference.teachers.teacher import TeacherForPair
from cosegnet.method.matching.orientation import Upright
from cosegnet.method.ops.imaging import as_rgb

CRF_RNN = "CRF-RNN"
_SEEDS_ARE_GIVEN = {
    "background": "a static camera",
    "detector_sam": "pretrained weights",
    "fcn": "VOC weights",
}


class Found(NamedTuple):
    pair: Pair
    masks: Views[np.ndarray | None]
    people: People | None = None  # from a method that tells them apart


Masks = Iterator[Found]


@dataclass(frozen=True)
class Method:
    name: str
    given: str
    masks: Callable[[], Masks] | None  # None where only published figures exist
    published_iou: tuple[float, ...] | None = None
    published_overlap: float | None = None


@dataclass(frozen=True)
class Comparison:
    settings: RunSettings
    root: Root
    pairs: Sequence[Pair]
    footage: Sequence[Pair]  # that they are part of
    # Each method settles the profile for itself, from what it is given.
    reader: PairReader
    trained: CoSegmenter | None

    def methods(self) -> list[Method]:
        seed, fusion = self.settings.seed.name, self.settings.baseline.fusions[0]
        alone = [
            Method(
                f"{name} seed + CRF" + " (FCN-CRF)" * (name == "fcn"),
                _SEEDS_ARE_GIVEN[name],
                partial(self._seed_alone, name),
                CHOI["fcn_crf"] if name == "fcn" else None,
            )
            for name in self.settings.compare_seeds
        ]
        rig = ", calibration" if self.settings.calibration else ""
        given, supervised = _SEEDS_ARE_GIVEN[seed] + rig, "masks, depth, calibration"
        wanted, taught = self.settings.compare_rivals, f"trained on the {seed} seed's labels"
        with_crf, without = (
            partial(self._crf_rnn, refined) if "crf_rnn" in wanted else None
            for refined in (True, False)
        )
        buys = self._buys if "buys" in wanted else None
        return [
            Method("HOG + SVM + GrabCut", "pretrained weights", self._hog_svm),
            *alone,
            Method(f"{seed} seed, fused (Choi's initial)", given, self.initial, CHOI["initial"]),
            Method("the checkpoint (Choi's final)", f"its seed{rig}", self.final, CHOI["final"]),
            Method(f"Palmero, {fusion}", supervised, self._baseline, None, PALMERO.get(fusion)),
            Method(CRF_RNN, taught if with_crf else "VOC weights", with_crf, CHOI["crf_rnn"]),
            *([Method("its network without the CRF", taught, without)] if without else []),
            Method("Buys et al.", "depth, rendered people", buys, None, PALMERO["buys"]),
        ]

    def _hog_svm(self) -> Masks:
        def detect(pair: Pair) -> Found:
            color, _ = load_image(pair.paths.color, "color", self.reader.profile)
            return Found(pair, Views(hog_svm_grabcut(color) > 0, None))

        return in_order(detect, self.pairs, worker_count())

    def _seed_alone(self, name: str) -> Masks:
        reader, teacher_for = self._seed(name)

        def mask(pair: Pair, frames: Views[Frame], view: View) -> np.ndarray:
            frame = frames[view]
            guess = teacher_for(pair).person_probability(frame.image, view)
            return full_size(dense_crf(guess, as_rgb(frame.image)), frame.full_shape) > 0.5

        for pair, frames in reader.readable(self.pairs):
            yield Found(pair, each_view(partial(mask, pair, frames)))

    def initial(self) -> Masks:
        segmenter = segmenter_for_teachers(self.settings)
        reader, teacher_for = self._seed(self.settings.seed.name)
        return _as_found(segment_pairs(segmenter, reader, self.pairs, None, teacher_for), reader)

    def final(self) -> Masks:
        if self.trained is None:
            raise InputError("add checkpoint=RUN/model.ckpt")
        return self.by_model(self.trained)

    def by_model(self, segmenter: CoSegmenter) -> Masks:
        reader = self._reader_for(segmenter, segmenter.views)
        footage = ScoredFootage.of(self.pairs, self.footage, reader)
        return _as_found(footage.segment(segmenter, reader, None), reader)

    def _reader_for(self, segmenter: CoSegmenter, views: Sequence[View]) -> PairReader:
        """A model that was trained on one camera is scored on that one."""
        return reader_for(segmenter, self.pairs, views[0] if len(views) == 1 else None)

    def _crf_rnn(self, refined: bool) -> Masks:
        rival, reader = unwrapped(self._trained_crf_rnn)
        model: PersonModel = rival if refined else rival.without_crf

        def mask(pair: Pair, frames: Views[Frame], view: View) -> np.ndarray | None:
            if view not in reader.profile.views:
                return None
            upright = Upright(model, reader.profile_of(pair.recording).orientation)
            guess = upright.person_probability(frames[view].image, view)
            return full_size(guess, frames[view].full_shape) > 0.5

        def found(read: tuple[Pair, Views[Frame]]) -> Found:
            return Found(read[0], each_view(partial(mask, *read)))

        return in_order(found, reader.readable(self.pairs), worker_count())

    @cached_property
    def _trained_crf_rnn(self) -> tuple[CrfRnn, PairReader] | InputError:
        def train() -> tuple[CrfRnn, PairReader]:
            model, inputs = trained_crf_rnn(self.settings, self.pairs)
            self.reader.skipped.add(*inputs.reader.skipped)
            segmenter = new_segmenter(inputs.settings, model.network)
            return model, self._reader_for(segmenter, inputs.cameras.views)

        return attempt(train, InputError)

    def _buys(self) -> Masks:
        found = buys_masks(self.settings, self.root, self.pairs, self.reader)
        return (Found(*one) for one in found)

    def _baseline(self) -> Masks:
        """Each frame is predicted by the fold that left its sequence out."""
        fusions, wanted = self.settings.baseline.fusions[:1], set(self.pairs)
        settings = replace(self.settings, baseline=replace(self.settings.baseline, fusions=fusions))
        # Folds go by their inputs' digest, so that a new table reuses them and never mixes them up.
        store = build_store(settings, self.root, self.reader)
        folds = cache_folder(settings.cache_dir) / "folds" / folds_digest(store, settings)
        decisions = out_of_fold(
            store.samples, settings.baseline, settings.random_seed, folds, worker_count()
        )
        for frame in (frame for frame in store.frames if frame.pair in wanted):
            is_person = decisions[fusions[0]][frame.regions]
            masks = (kept_regions(one, is_person) > 0 for one in frame.labels())
            yield Found(frame.pair, Views(*masks))

    def _seed(self, name: str) -> tuple[PairReader, TeacherForPair]:
        chosen = self.settings.seed
        seed = chosen if chosen.name == name else run_settings([f"seed={name}"]).seed
        teachers = Teachers(replace(self.settings, seed=seed))
        reader = teachers.settled(self.pairs, self.reader)
        return reader, teachers.for_pairs(self.pairs, reader)


def _as_found(results: Iterable[tuple[Pair, Segmentation]], reader: PairReader) -> Masks:
    for pair, one in results:
        masks = (one.full_mask(view) if view in reader.profile.views else None for view in VIEWS)
        yield Found(pair, Views(*masks), one.full_people)
