"""The outer loop's rounds: seed and fuse, then train, match and fuse again in every later one."""

import time
from collections.abc import Callable
from dataclasses import replace

from cosegnet.core.settings import PretrainSettings, RunSettings
from cosegnet.data.pairs import Pair, spread
from cosegnet.fusion.fuser import Fuser
from cosegnet.fusion.trust import Trust
from cosegnet.inference.checkpoint import Checkpoint
from cosegnet.inference.pipeline import CoSegmenter
from cosegnet.inference.recordings import fitted_to_footage, segment_pairs
from cosegnet.results.gallery import Gallery
from cosegnet.results.rounds import RoundDetails, RoundRecord
from cosegnet.results.scoring import Scores, score
from cosegnet.training.distributed import Team
from cosegnet.training.fit.averaging import Learner, LearnerState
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


class OuterLoop:
    """A round takes all that it needs of earlier ones from the run folder, so any can be first."""

    def __init__(self, settings: RunSettings, inputs: Inputs, learner: Learner, team: Team) -> None:
        self.settings, self.inputs, self.learner, self.team = settings, inputs, learner, team
        self.reader = inputs.reader
        segmenter = CoSegmenter.assemble(settings, learner.network)
        segmenter = segmenter.with_calibration(settings.calibration)
        self.segmenter = fitted_to_footage(segmenter, self.reader, inputs.dataset.train)

    def run_round(
        self, folder: RunFolder, number: int, on_losses: Callable[[list[float]], None]
    ) -> RoundRecord:
        own, dataset, team = folder.round(number), self.inputs.dataset, self.team
        team.on_leader(own.clear_results)
        pairs, trained = dataset.train, Progress()
        if number:
            pairs = team.on_leader(lambda: folder.round(number - 1).labels.among(dataset.train))
            trained = self._learn(folder, number, pairs, on_losses)
        start = time.monotonic()
        scored = [item.pair for item in dataset.scored]
        gallery = Gallery(scored or dataset.train, own.overlays, _OVERLAYS_A_ROUND)
        signals = self._relabel(folder, number, pairs, None if scored else gallery)
        if number:
            signals.recall.check()
            team.on_leader(lambda: self._checkpoint(number).save(own.checkpoint))
        scores = self._score(number, scored, gallery)
        details = RoundDetails(trained.losses, *gallery.kept(team))
        team.on_leader(lambda: own.write_details(details))
        seconds = trained.seconds + time.monotonic() - start
        data_wait = 100 * trained.seconds_waited / trained.seconds if number else None
        return RoundRecord(
            number, seconds, signals.agreement, signals.valid_flow, scores, data_wait
        )

    def _learn(
        self,
        folder: RunFolder,
        number: int,
        pairs: list[Pair],
        on_losses: Callable[[list[float]], None],
    ) -> Progress:
        """Train the network and the trust, and leave them in `segmenter`."""
        settings, team = self.settings, self.team
        unseen = team.on_leader(
            lambda: pairs_for_trust(
                pairs, folder.round(0).guesses, self.inputs.own, settings.fusion
            )
        )
        held_out = set(unseen)
        trained = self._train(folder, number, [p for p in pairs if p not in held_out], on_losses)
        start, rig = time.monotonic(), self.segmenter.rig
        self.segmenter = CoSegmenter.assemble(settings, self.learner.network, rig)
        trust = team.on_leader(lambda: self._trust(folder, unseen))
        self.segmenter = replace(self.segmenter, fuser=Fuser(settings.fusion, settings.crf, trust))
        return replace(trained, seconds=trained.seconds + time.monotonic() - start)

    def _train(
        self,
        folder: RunFolder,
        number: int,
        pairs: list[Pair],
        on_losses: Callable[[list[float]], None],
    ) -> Progress:
        settings, team, before = self.settings.train, self.team, folder.round(number - 1)
        state, done = team.on_leader(lambda: latest_state(folder, number))
        if state:
            self.learner.load(state)
        elif self.settings.pretrain:
            done.seconds = self._pretrain(pairs, before.labels, self.settings.pretrain)
        if len(done.losses) == settings.passes:
            return done
        snapshots = Snapshots(folder.round(number).snapshot, self.learner)

        def after_step(progress: Progress) -> None:
            on_losses(progress.losses)
            if snapshots.is_due and len(progress.losses) < settings.passes:
                snapshots.save(progress)

        entropy = (self.settings.random_seed, number)
        crops = Crops(pairs, self.reader, before.labels, before.guesses, settings, entropy)
        done = fit(self.learner, crops, done, team, f"round {number}: training", after_step)
        team.on_leader(lambda: snapshots.save(done))
        # Each process has batch statistics of its own, and all must label with the same network.
        self.learner.load(team.on_leader(self.learner.state))
        return done

    def _pretrain(self, pairs: list[Pair], labels: LabelStore, settings: PretrainSettings) -> float:
        """Returns the seconds that it took."""
        start, learner = time.monotonic(), self.learner

        def fitted() -> LearnerState:
            pretrain(learner.student, pairs, self.reader, labels, settings)
            learner.network.load_state_dict(learner.student.state_dict())
            return learner.state()

        learner.load(self.team.on_leader(fitted))
        return time.monotonic() - start

    def _checkpoint(self, number: int) -> Checkpoint:
        dataset, network = self.inputs.dataset, self.learner.network
        tested = [item.pair.name for item in dataset.scored] if dataset.is_vap else []
        rig, trust = self.segmenter.rig, self.segmenter.fuser.trust
        return Checkpoint(self.settings, network, rig, trust, number, tested, self.inputs.cameras)

    def _trust(self, folder: RunFolder, unseen: list[Pair]) -> Trust | None:
        found = segment_pairs(self.segmenter, self.reader, spread(unseen, TRUST_PAIRS), None)
        return fit_trust(found, folder.round(0).labels, self.segmenter.fuser)

    def _relabel(
        self, folder: RunFolder, number: int, pairs: list[Pair], gallery: Gallery | None
    ) -> Signals:
        seed_for = None if number else self.inputs.training_seed
        description = f"round {number}: {'labelling' if number else 'seeding'}"
        found = segment_pairs(self.segmenter, self.reader, pairs, description, seed_for, self.team)
        relabeller = Relabeller(folder, number, self.inputs.own, self.settings.train.anchor)
        return relabeller.store_all(found, gallery, self.reader, self.team)

    def _score(self, number: int, pairs: list[Pair], gallery: Gallery) -> Scores:
        """Only ever reported: nothing in training depends on these scores."""
        seed_for = None if number else self.inputs.scoring_seed
        description = f"round {number}: scoring" if pairs else None
        found = segment_pairs(self.segmenter, self.reader, pairs, description, seed_for, self.team)
        return score(found, self.inputs.dataset.scored, self.reader, gallery, self.team)
