"""`train`: check the input, take the run folder, and go through the rounds that it lacks."""

import logging
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from cosegnet.core.config import override_key, preset_name
from cosegnet.core.cost import announce, duration
from cosegnet.core.errors import InputError
from cosegnet.core.settings import RunSettings
from cosegnet.results.rounds import RoundRecord, failure_note, is_finished, kept_round
from cosegnet.results.scoring import score_table
from cosegnet.training.collapse import CollapseError
from cosegnet.training.distributed import World
from cosegnet.training.estimate import estimate_run, network_seconds
from cosegnet.training.inputs import gather_inputs
from cosegnet.training.labels import LabelStore
from cosegnet.training.loop import OuterLoop
from cosegnet.training.preview import write_preview
from cosegnet.training.runs import resume
from cosegnet.training.runs.folder import RunFolder
from cosegnet.training.runs.identity import Identity
from cosegnet.training.runs.tracking import Tracker, check_tracking
from cosegnet.training.start import adopt_checkpoint, starting_model

logger = logging.getLogger(__name__)


def train(settings: RunSettings, overrides: Sequence[str], world: World) -> list[str]:
    """Run the whole method. Returns a message for each file that had to be skipped."""
    if settings.data.split:
        raise InputError("data.split is a setting of evaluate, not of train")
    if settings.train.batch_size < world.size:
        raise InputError(f"train.batch_size must be at least the {world.size} processes sharing it")
    settings = world.on_leader(lambda: resume.with_earlier_defaults(settings, overrides))
    if {"rounds", "stop_early"} & {*map(override_key, overrides)} == {"rounds"}:
        settings = replace(settings, stop_early=False)
    settings, adopted = adopt_checkpoint(settings, overrides)
    named = world.on_leader(lambda: resume.named_folder(settings))
    world.on_leader(lambda: check_tracking(settings))
    if world.device.type == "cpu" and preset_name(overrides) == "vap_iter4":
        world.on_leader(lambda: _warn_of_cpu_time(settings, named))

    def prepare() -> OuterLoop:
        inputs = gather_inputs(settings, world.device, named.entries)
        return OuterLoop(inputs, starting_model(settings, adopted, world.device), world)

    loop = world.one_first(prepare)
    settings, identity = loop.settings, _shared_identity(loop)
    public_set = loop.inputs.dataset.public_set
    folder = world.on_leader(lambda: resume.chosen_folder(named, settings, identity, public_set))
    # Its trial also shows up a broken seed or matcher while any earlier run is still whole.
    cost = world.on_leader(lambda: estimate_run(loop, _rounds_done(settings, folder)))
    with folder.ledger.recording(folder.entries), ExitStack() as locks:
        identity = world.on_leader(lambda: resume.begin(folder, settings, identity, locks))
        # Listed, since a network file system may remember that the file was not there.
        if not all(world.gather(lambda: folder.config in folder.path.glob("*.yaml"))):
            raise InputError(f"run_dir: {folder.path} must be on storage that all machines share")
        records, _ = world.on_leader(folder.results)
        _announce(loop, folder, records, cost)
        if not records:
            world.on_leader(lambda: write_preview(loop, folder.round(0).preview))
        _finish_rounds(loop, folder, records, identity)
    if not world.leads:
        return []
    kept, last = kept_round(records).round, records[-1].round
    if last < settings.rounds:
        print(f"Round {last} added nothing, so it is the last. rounds={settings.rounds} goes on.")
    if kept != last:
        print(f"Round {kept} is kept, since later rounds match the teacher less well.")
    if note := failure_note(records):
        print(note)
    if settings.rounds:
        print(f"model: {folder.checkpoint}")
    print(f"masks: {folder.final_labels}")
    print(f"pictures: {folder.round(kept).overlays}")
    print(f"report: {folder.report}")
    return folder.results()[1]


def _rounds_done(settings: RunSettings, folder: RunFolder) -> int:
    return 0 if settings.overwrite else len(folder.results()[0])


def _warn_of_cpu_time(settings: RunSettings, folder: RunFolder) -> None:
    if seconds := network_seconds(settings, _rounds_done(settings, folder)):
        logger.warning(
            "vap_iter4 is meant for a GPU, and will take about %s on this CPU. For the same recipe "
            "at a size that suits a CPU, stop it with Ctrl-C and use +experiment=vap_demo",
            duration(seconds),
        )


def _shared_identity(loop: OuterLoop) -> Identity:
    first, *others = loop.world.gather(lambda: Identity.of(loop.settings, loop.inputs))
    for rank, other in enumerate(others, 1):
        if changes := other.changes_since(first):
            raise InputError(f"process {rank} sees other data than process 0: {changes[0]}")
    return first


def _check_no_outage(loop: OuterLoop, labelled: LabelStore, identity: Identity) -> None:
    """Skipping is for damaged files. A round that missed sound ones must not count."""
    missed = [pair for pair in loop.inputs.dataset.train if pair.name not in labelled]
    faults = [f"{pair.name} was out of reach" for pair, _ in loop.reader.readable(missed)]
    if any(loop.reader.skipped):
        faults += Identity.of(loop.settings, loop.inputs).changes_since(identity)
    if faults:
        raise InputError(
            f"the data changed during the run ({faults[0]}); restore it, and give the command again"
        )


def _announce(
    loop: OuterLoop, folder: RunFolder, records: list[RoundRecord], cost: tuple[float, float]
) -> None:
    if is_finished(records, loop.settings.rounds, loop.settings.stop_early):
        logger.info("%s is finished; raise rounds to extend it", folder.path)
        return
    if records:
        logger.info("continuing %s at round %d", folder.path, len(records))
    dataset = loop.inputs.dataset
    work = f"{len(dataset.train)} pairs to train on, {len(dataset.scored)} to score"
    announce(work, *cost, folder.path)


def _finish_rounds(
    loop: OuterLoop, folder: RunFolder, records: list[RoundRecord], identity: Identity
) -> None:
    settings, world, tracker = loop.settings, loop.world, Tracker(loop.settings, folder)

    def commit() -> None:
        last = records[-1]
        _check_no_outage(loop, folder.round(last.round).labels, identity)
        folder.commit(records, list(loop.reader.skipped))
        agreement = f"The two views agree at an IoU of {last.agreement:.1f}."
        print(f"round {last.round}:", agreement if len(loop.reader.profile.views) > 1 else "done")
        if last.teacher_match is not None:
            print(f"The model matches its teacher at an IoU of {last.teacher_match:.1f}.")
        if last.scores:
            print(score_table(last.scores), flush=True)
        tracker.log_round(last)

    loop.reader, failed = replace(loop.reader, frame_cache=folder.frame_cache), True
    try:
        world.on_leader(lambda: tracker.start(identity.run_id, records))
        while not is_finished(records, settings.rounds, settings.stop_early):
            number = len(records)
            records.append(loop.run_round(folder, number, partial(tracker.log_losses, number)))
            world.on_leader(commit)
        tracker.log_model(kept_round(records).round)
        failed = False
    except CollapseError as error:
        if world.leads:
            folder.round(len(records)).clear_results()
        kept = f"round {len(records) - 1}" if len(records) > 1 else "the seed's masks"
        raise CollapseError(
            f"round {len(records)} collapsed: {error}, in a new run_dir or with overwrite=true. "
            f"{folder.path} keeps {kept}"
        ) from None
    finally:
        if world.leads:
            shutil.rmtree(folder.frame_cache, ignore_errors=True)
        tracker.finish(failed)
