"""The outer loop: seed and fuse, then train, match and fuse again in every round."""

import shutil
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import torch

from cosegnet.checkpoint import Checkpoint
from cosegnet.config import run_settings
from cosegnet.data.decoding import write_image, write_mask
from cosegnet.data.pairs import Pair, spread
from cosegnet.devices import pick_device
from cosegnet.errors import InputError
from cosegnet.evaluation.pictures import pair_picture
from cosegnet.evaluation.report import signals_sentence
from cosegnet.evaluation.review import Review
from cosegnet.evaluation.scoring import Scores, score, score_table
from cosegnet.footage import fitted_to_footage, segment_pairs
from cosegnet.forecast import announce
from cosegnet.fusion.fuser import Fuser
from cosegnet.pipeline import CoSegmenter
from cosegnet.pretrained import starting_network
from cosegnet.segmentation import Segmentation
from cosegnet.settings import RunSettings
from cosegnet.training.averaging import Learner
from cosegnet.training.crops import Crops
from cosegnet.training.estimate import estimate_run
from cosegnet.training.inputs import gather_inputs
from cosegnet.training.labels import anchored_label, seed_label, votes
from cosegnet.training.module import Fit, fit
from cosegnet.training.run_folder import RunFolder
from cosegnet.training.signals import Signals
from cosegnet.training.tracking import Tracker, check_tracking
from cosegnet.training.trust_fit import TRUST_PAIRS, fit_trust, held_out
from cosegnet.views import VIEWS, Views, each_view

_OVERLAYS_A_ROUND = 12


def train(overrides: Sequence[str]) -> list[str]:
    """Run the whole method. Returns a message for each file that had to be skipped."""
    settings = run_settings(overrides)
    if settings.checkpoint or settings.data.split:
        raise InputError("checkpoint and data.split are settings of evaluate, not of train")
    return OuterLoop(settings).run()


class OuterLoop:
    def __init__(self, settings: RunSettings) -> None:
        """Check the input and fetch the weights. Nothing is written to the run folder yet."""
        self.settings = settings
        self.folder = RunFolder(Path(settings.run_dir or f"runs/{datetime.now():%Y-%m-%d_%H%M%S}"))
        self.folder.check_free(settings.overwrite)
        self.device = pick_device(settings.device)
        check_tracking(settings)
        self.inputs = inputs = gather_inputs(settings, self.device, self.folder.entries)
        self.dataset, self.reader, self.own = inputs.dataset, inputs.reader, inputs.own
        self.pairs = self.dataset.train
        self.held_out: set[Pair] = set()
        torch.manual_seed(settings.random_seed)
        self.network = starting_network(settings.network).to(self.device).eval()
        self.learner = Learner(self.network, settings.train.average)
        segmenter = CoSegmenter.assemble(settings, self.network).with_calibration(
            settings.calibration
        )
        self.segmenter = fitted_to_footage(segmenter, self.reader, self.pairs)
        # The trial also shows up a broken seed or matcher while any earlier run is still whole.
        self.cost = estimate_run(
            settings, self.dataset, self.reader, self.segmenter, inputs.training_seed, self.network
        )

    def run(self) -> list[str]:
        self.folder.start(self.settings, self.dataset)
        work = f"{len(self.pairs)} pairs to train on, {len(self.dataset.scored)} to score"
        announce(work, *self.cost, self.folder.path)
        tracker = Tracker(self.settings, self.folder.path)
        records: list[dict[str, Any]] = []
        self.reader.spool = self.folder.spool
        try:
            for number in range(self.settings.rounds + 1):
                record = self._round(number, tracker)
                records.append(record)
                tracker.log_round(record)
                self.folder.write_results(records, self.reader.skipped)
        finally:
            shutil.rmtree(self.folder.spool, ignore_errors=True)
            tracker.finish(failed=len(records) <= self.settings.rounds)
        if self.settings.rounds:
            print(f"model: {self.folder.checkpoint}")
        print(f"masks: {self.folder.final_labels}")
        print(f"pictures: {self.folder.round_overlays(self.settings.rounds)}")
        print(f"report: {self.folder.report}")
        return self.reader.skipped

    def _round(self, number: int, tracker: Tracker) -> dict[str, Any]:
        start = time.monotonic()
        record: dict[str, Any] = {"round": number, "data_wait": None}
        if number:
            trained = self._train(number)
            tracker.log_losses(trained.losses)
            record["data_wait"] = trained.data_wait
        signals = self._relabel(number).summary()
        scores = self._score(number)
        print(f"round {number}: {signals_sentence(signals)}")
        if scores:
            print(score_table(scores), flush=True)
        return {**record, "seconds": time.monotonic() - start, **signals, "scores": scores}

    def _train(self, number: int) -> Fit:
        stores = self.folder.round_labels(number - 1), self.folder.round_guesses(number - 1)
        entropy = (self.settings.random_seed, number)
        taught = [pair for pair in self.pairs if pair not in self.held_out]
        crops = Crops(taught, self.reader, *stores, self.settings.train, entropy)
        trained = fit(self.learner, crops, self.device, f"round {number}: training")
        self.segmenter = CoSegmenter.assemble(self.settings, self.network, self.segmenter.rig)
        if self.settings.fusion.learns_trust:
            self._learn_trust()
        self._save(number)
        return trained

    def _learn_trust(self) -> None:
        unseen = spread([pair for pair in self.pairs if pair in self.held_out], TRUST_PAIRS)
        segmentations = segment_pairs(self.segmenter, self.reader, unseen, None)
        trust = fit_trust(segmentations, self.folder.round_labels(0), self.segmenter.fuser)
        fuser = Fuser(self.settings.fusion, self.settings.crf, trust)
        self.segmenter = replace(self.segmenter, fuser=fuser)

    def _save(self, number: int) -> None:
        tested = [item.pair.name for item in self.dataset.scored] if self.dataset.is_vap else []
        learned = self.network, self.segmenter.rig, self.segmenter.fuser.trust
        checkpoint = Checkpoint(self.settings, *learned, number, tested, self.inputs.cameras)
        checkpoint.save(self.folder.round_checkpoint(number))
        checkpoint.save(self.folder.checkpoint)

    def _relabel(self, number: int) -> Signals:
        seed_for = None if number else self.inputs.training_seed
        pictured = [] if self.dataset.scored else spread(self.pairs, _OVERLAYS_A_ROUND)
        signals, review, shows_people = Signals(), Review(), {}
        description = f"round {number}: {'seeding' if seed_for else 'labelling'}"
        for pair, segmentation in segment_pairs(
            self.segmenter, self.reader, self.pairs, description, seed_for
        ):
            shows_people[pair] = any((guess > 0.5).any() for guess in segmentation.unfused)
            self._write(number, pair, self.own.imposed(pair, segmentation), pair in pictured)
            signals.add(segmentation)
            review.add(pair, segmentation)
        review.write(self.folder.review)
        self.pairs = list(shows_people)
        if number == 0 < self.settings.rounds:
            self._hold_out({pair for pair in self.pairs if shows_people[pair]})
        return signals

    def _hold_out(self, with_people: set[Pair]) -> None:
        if not with_people:
            raise InputError(f"the seed found nobody to learn from in {len(self.pairs)} pairs")
        candidates = {pair for pair in held_out(self.pairs) if pair not in self.own}
        # Where people are that rare, training needs them more.
        can_spare = len(with_people & candidates) < len(with_people) / 2
        if self.settings.fusion.learns_trust and can_spare:
            self.held_out = candidates

    def _write(self, number: int, pair: Pair, segmentation: Segmentation, picture: bool) -> None:
        name = pair.name
        labels = self.own.limited(pair, self._labels(number, name, segmentation))
        self.folder.round_labels(number).write(name, labels)
        self.folder.round_guesses(number).write(name, segmentation.unfused)
        for view in VIEWS if number == self.settings.rounds else ():
            write_mask(
                self.folder.final_labels / view / f"{name}.png", segmentation.full_mask(view)
            )
        if picture:
            path = self.folder.round_overlays(number) / f"{name}.jpg"
            write_image(path, pair_picture(segmentation, Views(None, None)))

    def _labels(self, number: int, name: str, segmentation: Segmentation) -> Views[np.ndarray]:
        fused = segmentation.fused
        if not self.settings.train.anchor:
            return fused
        if number == 0:
            return each_view(lambda view: seed_label(fused[view], votes(segmentation, view)))
        seed = self.folder.round_labels(0).read(name)
        return each_view(
            lambda view: anchored_label(seed[view], fused[view], votes(segmentation, view))
        )

    def _score(self, number: int) -> Scores:
        """Only ever reported: nothing in training depends on these scores."""
        scored = self.dataset.scored
        if not scored:
            return {}
        seed_for = None if number else self.inputs.scoring_seed
        pairs, description = [item.pair for item in scored], f"round {number}: scoring"
        segmentations = segment_pairs(self.segmenter, self.reader, pairs, description, seed_for)
        overlays = self.folder.round_overlays(number)
        return score(segmentations, scored, self.reader, overlays, _OVERLAYS_A_ROUND)
