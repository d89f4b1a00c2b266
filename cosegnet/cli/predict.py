"""`predict`: masks and other outputs for images, videos or folders, from two cameras or one."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from cosegnet.core.config import STAGE_KEYS, override_key, refuse_other_keys, run_settings
from cosegnet.core.cost import CostEstimate
from cosegnet.core.errors import InputError, UnreadableFileError
from cosegnet.core.files import replacing
from cosegnet.core.settings import RunSettings
from cosegnet.core.views import VIEWS, Views
from cosegnet.data.io.images import Frame
from cosegnet.data.io.reader import PairReader
from cosegnet.data.io.video import file_of
from cosegnet.data.pairing.lone import LoneCamera, as_pairs
from cosegnet.data.pairing.pairer import Pairer
from cosegnet.data.pairs import Pair
from cosegnet.inference.checkpoint import Checkpoint
from cosegnet.inference.pretrained import segmenter_for_teachers
from cosegnet.inference.recordings import (
    reader_for,
    segment_images,
    segment_pairs,
    settled_by_network,
)
from cosegnet.inference.segmentation import LoneSegmentation, Segmentation
from cosegnet.inference.segmenter import CoSegmenter
from cosegnet.inference.teachers.factory import Teachers
from cosegnet.inference.teachers.teacher import TeacherForPair
from cosegnet.inference.teachers.user.labels import LoneLabels, UserLabels
from cosegnet.inference.teachers.user.reviewed import CorrectionStore
from cosegnet.inference.tracking import tracked, tracked_pairs
from cosegnet.results import review
from cosegnet.results.counts import Counts, summary
from cosegnet.results.export.outputs import CameraFrame, Destination, Outputs, Plan, writing
from cosegnet.results.frame_index import frame_line, index_path, index_writer

logger = logging.getLogger(__name__)

_KEYS = ("device", "sync", "calibration", "cache_dir", *STAGE_KEYS)
_LABEL_KEYS = ("seed.path", "seed.view", "seed.person")
_SEED_KEYS = ("seed", "network", "experiment")


def predict(
    inputs: Views[Path | None],
    listed: Path | None,
    to: Destination,
    checkpoint: Path | None,
    overrides: Sequence[str],
) -> list[str]:
    """Returns a message for each file that had to be skipped."""
    if not any(inputs) and not listed:
        raise InputError("give --color, --thermal or both, or --pairs")
    if absent := [path for path in (*inputs, listed) if path and not path.exists()]:
        raise InputError(f"{absent[0]} does not exist")
    if checkpoint:
        others = [one for one in overrides if override_key(one) not in _LABEL_KEYS]
        refuse_other_keys(others, (*_KEYS, *_LABEL_KEYS), "predict with a checkpoint")
    else:
        refuse_other_keys(overrides, (*_KEYS, *_SEED_KEYS), "predict")
    settings = run_settings(overrides)
    to.check_apart_from([*inputs, listed, settings.seed.path])
    trained = None
    if checkpoint:
        stored = Checkpoint.load(checkpoint)
        trained = CoSegmenter.from_checkpoint(stored, overrides, settings.device)
        trained = trained.with_calibration(settings.calibration)
        settings = replace(settings, size=trained.settings.size, thermal=trained.settings.thermal)
    settings = _with_inputs(settings, inputs, listed, checkpoint)
    if store := CorrectionStore.at(to.folder):
        advice = "for other footage, use another --out"
        logger.warning("%s will apply to any frames of the same names; %s", store.folder, advice)
    if listed:
        skipped = _predict_pairs(listed, to, trained, settings)
    elif inputs.color and inputs.thermal:
        skipped = _predict_pairs(Views(inputs.color, inputs.thermal), to, trained, settings)
    elif "flow" in to.extras:
        raise InputError("one camera alone has no flow to save")
    else:
        camera = next(LoneCamera(view, path) for view in VIEWS if (path := inputs[view]))
        skipped = _predict_alone(camera, to, trained, settings)
    print(f"masks: {to.folder}")
    return skipped


def _with_inputs(
    settings: RunSettings, inputs: Views[Path | None], listed: Path | None, checkpoint: Path | None
) -> RunSettings:
    """As `train` would name them, so that a review can say how to train on the same footage."""
    color, thermal, pairs, model = (
        str(path) if path else None for path in (*inputs, listed, checkpoint)
    )
    data = replace(settings.data, color=color, thermal=thermal, pairs=pairs)
    return replace(settings, data=data, checkpoint=model)


@contextmanager
def _writing(
    to: Destination, plan: Plan, settings: RunSettings, reader: PairReader
) -> Iterator[tuple[Outputs, Callable[[str], object]]]:
    with (
        writing(to, plan) as outputs,
        index_writer(index_path(to.folder), settings, reader) as index,
    ):
        yield outputs, index


def _predict_pairs(
    inputs: Views[Path] | Path, to: Destination, trained: CoSegmenter | None, settings: RunSettings
) -> list[str]:
    pairer = Pairer.for_run(settings, (trained.settings if trained else settings).thermal.palette)
    pairs = pairer.pair_list(inputs) if isinstance(inputs, Path) else pairer.pair_paths(inputs)
    if isinstance(inputs, Path):
        to.check_apart_from({file_of(source) for pair in pairs for source in pair.paths})
    plan = to.check_free_for(pairs, to.review)
    teacher_for = None
    if trained:
        segmenter, reader = trained, reader_for(trained, pairs)
        user_labels = UserLabels.find(settings.seed, pairs, reader)
    else:
        reader, user_labels, teacher_for = _taught(pairs, PairReader.for_run(settings), settings)
        segmenter = segmenter_for_teachers(settings)
    user_labels = user_labels.repeated_in(pairs)
    reader.skipped.add(*pairer.unreadable)
    reader = replace(reader, keeps_full_size=bool(to.formats))
    ranking, cost = review.Review(), CostEstimate(len(pairs), to.folder)
    with _writing(to, plan, settings, reader) as (outputs, index):
        found = segment_pairs(segmenter, reader, pairs, "predicting", teacher_for)
        for pair, segmentation in tracked_pairs(found, pairs, reader, user_labels.imposed):
            frames = list(
                map(CameraFrame, VIEWS, pair.names, pair.paths, segmentation.frames, strict=True)
            )
            files = outputs.write(pair.name, segmentation.full_people, frames)
            if "flow" in to.extras:
                files.append(to.flow(pair.name))
                _write_flow(files[-1], segmentation)
            ranking.add(pair, segmentation)
            index(frame_line(pair, segmentation, VIEWS))
            cost.wrote(files)
        ranking.write(to.review)
    _print_tracks(to, outputs.tracks.counts)
    return list(reader.skipped)


def _predict_alone(
    camera: LoneCamera, to: Destination, trained: CoSegmenter | None, settings: RunSettings
) -> list[str]:
    view, unreadable = camera.view, list[UnreadableFileError]()
    sources = camera.frames(unreadable)
    pairs, plan = as_pairs(sources), to.check_free(view, sources)
    found: Iterable[tuple[Pair, Frame, Segmentation | LoneSegmentation]]
    if trained:
        trained.check_knows([view])
        reader = PairReader(
            trained.settings.size, trained.profile.with_only(view), bool(to.formats)
        )
        labels = LoneLabels.find(settings.seed, view, sources, reader)
        if view == "thermal":
            reader = settled_by_network(trained, reader, sources)
        images = segment_images(trained, reader, sources, view)
        by_name = {pair.name: pair for pair in pairs}
        followed = tracked(images, by_name, reader, labels.imposed)
        found = ((by_name[name], one.frame, one) for name, one in followed)
    else:
        reader = PairReader.for_run(settings, only=view)
        reader, user_labels, teacher_for = _taught(pairs, reader, settings)
        reader = replace(reader, keeps_full_size=bool(to.formats))
        segmenter = segmenter_for_teachers(settings)
        taught = segment_pairs(segmenter, reader, pairs, "predicting", teacher_for)
        found = (
            (pair, one.frames[view], one)
            for pair, one in tracked_pairs(taught, pairs, reader, user_labels.imposed)
        )
    reader.skipped.add(*unreadable)
    cost, count = CostEstimate(len(sources), to.folder), 0
    with _writing(to, plan, settings, reader) as (outputs, index):
        for pair, frame, one in found:
            own = [CameraFrame(view, pair.name, sources[pair.name], frame)]
            cost.wrote(outputs.write(pair.name, one.full_people.seen_by(view), own))
            index(frame_line(pair, one, [view]))
            count += 1
        if not count:
            raise InputError(f"no readable image among {len(sources)}")
    _print_tracks(to, outputs.tracks.counts)
    return list(reader.skipped)


def _print_tracks(to: Destination, counts: Sequence[Counts]) -> None:
    if counts:
        print(*summary(counts), f"tracks: {to.tracks}", sep="\n")
    elif "mot" in to.extras:
        print("These images are stills, so there are no tracks, and --save-mot wrote nothing.")


def _taught(
    pairs: Sequence[Pair], reader: PairReader, settings: RunSettings
) -> tuple[PairReader, UserLabels, TeacherForPair]:
    """What it takes to predict with no trained model."""
    reader.require_readable(pairs)
    user_labels, teachers = UserLabels.find(settings.seed, pairs, reader), Teachers(settings)
    reader = teachers.settled(pairs, reader, user_labels)
    return reader, user_labels, teachers.for_pairs(pairs, reader, user_labels)


def _write_flow(path: Path, segmentation: Segmentation) -> None:
    with replacing(path) as unfinished:
        np.savez(
            unfinished,
            flow_color_to_thermal=segmentation.full_flow("color"),
            flow_thermal_to_color=segmentation.full_flow("thermal"),
            color_valid=segmentation.full_valid("color"),
            thermal_valid=segmentation.full_valid("thermal"),
        )
