"""What a run trains on: its pairs, how they are read, the user's labels and the seeds."""

import logging
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from cosegnet.core.arrays import Shape
from cosegnet.core.files import check_apart
from cosegnet.core.settings import RunSettings
from cosegnet.core.views import Views
from cosegnet.data.io.reader import PairReader
from cosegnet.data.pairing.layouts import training_set
from cosegnet.data.pairing.lone import as_pairs
from cosegnet.data.pairing.pairer import Pairer
from cosegnet.data.pairs import Dataset, Pair, spread
from cosegnet.data.public.finding import warn_of_held_out
from cosegnet.data.selection import training_pairs
from cosegnet.data.sources import data_root, lone_camera
from cosegnet.inference.checkpoint import Cameras
from cosegnet.inference.rigs import RigChooser
from cosegnet.inference.teachers.factory import Teachers
from cosegnet.inference.teachers.teacher import TeacherForPair
from cosegnet.inference.teachers.user.labels import UserLabels
from cosegnet.results.scoring import check_masks

logger = logging.getLogger(__name__)

# A small thermal sensor enlarged further costs time and shows no more.
_MOST_ENLARGED, _LEAST_SCALE = 2, 0.25
_MOST_SCORED = 2000


@dataclass(frozen=True)
class Inputs:
    settings: RunSettings  # with `thermal.scale` filled in
    dataset: Dataset  # only the pairs that were chosen
    reader: PairReader
    scoring_reader: PairReader
    cameras: Cameras
    user_labels: UserLabels
    training_teacher: TeacherForPair
    scoring_teacher: TeacherForPair
    quick_teacher: TeacherForPair  # for trials: it has not studied the footage


def gather_inputs(
    settings: RunSettings,
    device: torch.device,
    outputs: Sequence[Path],
    narrowed: Callable[[Dataset], Dataset] = lambda found: found,
) -> Inputs:
    """Find and check them all, and settle the camera profiles."""
    pairer = Pairer.for_run(settings, settings.thermal.palette)
    if lone := lone_camera(data := settings.data):
        frames = as_pairs(lone.frames(pairer.unreadable))
        found = Dataset(frames, [], [], [lone.path], only=lone.view)
    else:
        found = training_set(data_root(settings), data.train_frames, data.test_frames, pairer)
    if found.public_set:
        logger.info("reading %s by its splits (%s)", found.public_set, "; ".join(found.split_sizes))
    else:
        warn_of_held_out(found.train)
    found = narrowed(found)
    check_apart([*found.places, settings.seed.path, settings.calibration], outputs)
    scored = found.scored if found.is_vap else spread(found.scored, _MOST_SCORED)
    check_masks(scored)
    reader = PairReader.for_run(settings, pairer.unreadable, found.only)
    shapes = _usual_shapes(found.train, reader)
    if settings.thermal.scale is None:
        enlarged = _MOST_ENLARGED * max(shapes.thermal) / settings.size
        scale = min(max(enlarged, _LEAST_SCALE), 1)
        settings = replace(settings, thermal=replace(settings.thermal, scale=scale))
        reader = replace(reader, profile=replace(reader.profile, scale=scale))
    user_labels = UserLabels.find(settings.seed, found.train, reader)
    teachers = Teachers(settings, device)
    reader = teachers.settled(found.train, reader, user_labels)
    pairs = training_pairs(found.train, settings.data, reader, user_labels)
    reader.require_readable(pairs)
    if seen := sum(item.pair in user_labels for item in scored):
        logger.warning("%d scored pairs have labels in seed.path, which flatters them", seen)
    # A background is learned from all the footage: the chosen pairs are mostly occupied.
    training_teacher = teachers.for_pairs(found.train, reader, user_labels, asked=pairs)
    scoring_reader = reader
    if scored and found.scored_among is not found.train:
        rigs = replace(RigChooser.for_run(settings), rig=reader.profile.rig)
        scoring_reader = rigs.settled(reader, [item.pair for item in scored])
    asked = [item.pair for item in scored]
    scoring_teacher = teachers.for_pairs(found.scored_among, scoring_reader, asked=asked)
    if scored:  # any download fails now, not after the first hour
        teachers.quick(found.scored_among, scoring_reader)(scored[0].pair)
    cameras = Cameras(shapes.color, shapes.thermal, reader.profile.black_hot, reader.profile.views)
    dataset = replace(found, train=pairs, scored=scored)
    return Inputs(
        settings,
        dataset,
        reader,
        scoring_reader,
        cameras,
        user_labels,
        training_teacher,
        scoring_teacher,
        teachers.quick(found.train, reader, user_labels),
    )


def _usual_shapes(pairs: Sequence[Pair], reader: PairReader) -> Views[Shape]:
    frames = [reader.require_readable(pairs), *(f for _, f in reader.readable(spread(pairs, 9)))]
    return statistics.mode(both.map(lambda frame: frame.full_shape) for both in frames)
