"""The outer loop's rounds: seed and fuse, then train, match and fuse again in every later one."""

import time
from collections.abc import Callable
from dataclasses import replace

from cosegnet.core.settings import DetectorSamSettings, PretrainSettings
from cosegnet.data.pairs import Pair, spread
from cosegnet.data.sequences import sequences
from cosegnet.fusion.fuser import Fuser
from cosegnet.fusion.trust import Trust
from cosegnet.inference.checkpoint import Checkpoint
from cosegnet.inference.pipeline import Pipeline
from cosegnet.inference.pretrained import new_segmenter
from cosegnet.inference.recordings import segment_pairs, segmenting_threads
from cosegnet.inference.scored import ScoredFootage
from cosegnet.inference.segmentation import Segmentation
from cosegnet.results.counts import timelines
from cosegnet.results.frame_index import index_path, index_writer
from cosegnet.results.gallery import Gallery
from cosegnet.results.rounds import RoundDetails, RoundRecord
from cosegnet.results.scoring import Scores, score
from cosegnet.training.distributed import World
from cosegnet.training.fit.averaging import AveragedModel, ModelState
from cosegnet.training.fit.crops import Crops
from cosegnet.training.fit.pretraining import pretrain
from cosegnet.training.fit.trainer import fit
from cosegnet.training.fit.trust import TRUST_PAIRS, fit_trust, pairs_for_trust
from cosegnet.training.inputs import Inputs
from cosegnet.training.labels import LabelStore
from cosegnet.training.relabelling import Relabeller, Signals
from cosegnet.training.runs.folder import RunFolder
from cosegnet.training.runs.snapshot import Progress, Snapshots, latest_state

_OVERLAYS_A_ROUND = 12
_MOST_UNSCORED = 500  # frames that a round segments only to follow people between true masks


class OuterLoop:
    """A round takes all that it needs of earlier ones from the run folder, so any can be first."""

    def __init__(self, inputs: Inputs, averaged: AveragedModel, world: World) -> None:
        self.inputs, self.averaged, self.world = inputs, averaged, world
        self.settings, self.reader = inputs.settings, inputs.reader
        self.segmenter = new_segmenter(self.settings, averaged.network)

    def run_round(
        self, folder: RunFolder, number: int, on_losses: Callable[[list[float]], None]
    ) -> RoundRecord:
        current, dataset, world = folder.round(number), self.inputs.dataset, self.world
        world.on_leader(current.clear_results)
        pairs, unseen, trained = dataset.train, [], Progress()
        if number:
            pairs = world.on_leader(lambda: folder.round(number - 1).labels.among(dataset.train))
            seed, user_labels = folder.round(0).unfused, self.inputs.user_labels
            unseen = world.on_leader(
                lambda: pairs_for_trust(pairs, seed, user_labels, self.settings.fusion)
            )
            trained = self._learn(folder, number, pairs, unseen, on_losses)
        start = time.monotonic()
        scored = [item.pair for item in dataset.scored]
        gallery = Gallery(scored or dataset.train, current.overlays, _OVERLAYS_A_ROUND)
        signals = self._relabel(folder, number, pairs, unseen, None if scored else gallery)
        if number:
            signals.recall.check()
            world.on_leader(lambda: self._checkpoint(number).save(current.checkpoint))
        scores = self._score(number, scored, gallery)
        world.pool(self.reader.skipped)
        shown = world.merged(lambda: gallery)
        counts = world.on_leader(lambda: timelines(sequences(pairs, self.reader), signals.people))
        details = RoundDetails(trained.losses, shown.regular, shown.worst, counts)
        world.on_leader(lambda: current.write_details(details))
        seconds = trained.seconds + time.monotonic() - start
        data_wait = 100 * trained.seconds_waited / trained.seconds if number else None
        return RoundRecord(
            number,
            seconds,
            signals.agreement,
            signals.valid_flow,
            scores,
            data_wait,
            signals.teacher_match,
        )

    def _learn(
        self,
        folder: RunFolder,
        number: int,
        pairs: list[Pair],
        unseen: list[Pair],
        on_losses: Callable[[list[float]], None],
    ) -> Progress:
        """Train the network, fit the trust on the `unseen` pairs, and keep both in `segmenter`."""
        settings, world = self.settings, self.world
        held_out = set(unseen)
        trained = self._train(folder, number, [p for p in pairs if p not in held_out], on_losses)
        start = time.monotonic()
        pipeline = Pipeline.build(settings, self.averaged.network)
        self.segmenter = replace(self.segmenter, pipeline=pipeline)
        fitted_on = unseen if settings.fusion.learns_trust else []
        trust = world.on_leader(lambda: self._trust(folder, fitted_on))
        pipeline = replace(
            pipeline, fuser=Fuser(settings.fusion, settings.crf, trust, settings.people.focus)
        )
        self.segmenter = replace(self.segmenter, pipeline=pipeline)
        return replace(trained, seconds=trained.seconds + time.monotonic() - start)

    def _train(
        self,
        folder: RunFolder,
        number: int,
        pairs: list[Pair],
        on_losses: Callable[[list[float]], None],
    ) -> Progress:
        settings, world, before = self.settings.train, self.world, folder.round(number - 1)
        state, done = world.on_leader(lambda: latest_state(folder, number))
        if state:
            self.averaged.load(state)
        elif self.settings.pretrain:
            done.seconds = self._pretrain(pairs, before.labels, self.settings.pretrain)
        if len(done.losses) == settings.passes:
            return done
        snapshots = Snapshots(folder.round(number).snapshot, self.averaged)

        def after_step(progress: Progress) -> None:
            on_losses(progress.losses)
            if snapshots.is_due and len(progress.losses) < settings.passes:
                snapshots.save(progress)

        entropy = (self.settings.random_seed, number)
        crops = Crops(
            pairs, self.reader, before.labels, before.ids, before.unfused, settings, entropy
        )
        done = fit(self.averaged, crops, done, world, f"round {number}: training", after_step)
        world.on_leader(lambda: snapshots.save(done))
        # Each process has batch statistics of its own, and all must label with the same network.
        self.averaged.load(world.on_leader(self.averaged.state))
        return done

    def _pretrain(self, pairs: list[Pair], labels: LabelStore, settings: PretrainSettings) -> float:
        """Returns the seconds that it took."""
        start, averaged = time.monotonic(), self.averaged

        def fitted() -> ModelState:
            pretrain(averaged.student, pairs, self.reader, labels, settings)
            averaged.network.load_state_dict(averaged.student.state_dict())
            return averaged.state()

        averaged.load(self.world.on_leader(fitted))
        return time.monotonic() - start

    def _checkpoint(self, number: int) -> Checkpoint:
        dataset, network = self.inputs.dataset, self.averaged.network
        tested = [item.pair.name for item in dataset.scored] if dataset.is_vap else []
        rig, trust = self.reader.profile.rig, self.segmenter.pipeline.fuser.trust
        return Checkpoint(self.settings, network, rig, trust, number, tested, self.inputs.cameras)

    def _trust(self, folder: RunFolder, unseen: list[Pair]) -> Trust | None:
        found = segment_pairs(self.segmenter, self.reader, spread(unseen, TRUST_PAIRS), None)
        return fit_trust(found, folder.round(0).labels, self.segmenter.pipeline.fuser)

    def _relabel(
        self,
        folder: RunFolder,
        number: int,
        pairs: list[Pair],
        unseen: list[Pair],
        gallery: Gallery | None,
    ) -> Signals:
        teacher_for = None if number else self.inputs.training_teacher
        description = f"round {number}: {'labelling' if number else 'seeding'}"
        found = segment_pairs(
            self.segmenter, self.reader, self.world.share(pairs), description, teacher_for
        )
        can_check = isinstance(self.settings.seed, DetectorSamSettings)
        relabeller = Relabeller(
            folder,
            number,
            self.inputs.user_labels,
            self.settings.train.anchor,
            self._checked if can_check else None,
            set(unseen or pairs),
            self.reader.profile.views,
        )
        threads = segmenting_threads(self.segmenter) if number and can_check else 0
        signals = self.world.merged(lambda: relabeller.store_all(found, gallery, threads))

        def write_lists() -> None:
            signals.review.write(folder.round(number).review)
            with index_writer(index_path(folder.path, number), self.settings, self.reader) as add:
                add("".join(signals.index.get(pair.name, "") for pair in pairs))

        self.world.on_leader(write_lists)
        return signals

    def _checked(self, pair: Pair, found: Segmentation) -> Segmentation:
        teacher = self.inputs.training_teacher(pair)
        return self.segmenter.pipeline.segment_by(teacher, found.frames, found.link, found.people)

    def _score(self, number: int, pairs: list[Pair], gallery: Gallery) -> Scores:
        """Only ever reported: nothing in training depends on these scores."""
        description = f"round {number}: scoring" if pairs else None
        reader = replace(self.inputs.scoring_reader, frame_cache=self.reader.frame_cache)
        dataset, world, names = self.inputs.dataset, self.world, {}
        if number:
            footage = ScoredFootage.of(pairs, dataset.scored_footage, reader, _MOST_UNSCORED)
            found = footage.shared(world.share).segment(self.segmenter, reader, description)
            names = footage.sequence_names
        else:  # the teacher is too slow for frames that are not scored
            teacher = self.inputs.scoring_teacher
            found = segment_pairs(self.segmenter, reader, world.share(pairs), description, teacher)
        scored = dataset.scored
        return world.merged(lambda: score(found, scored, self.reader, gallery, names)).scores()
