"""What a run trains on: its pairs, how they are read, the user's labels and the seeds."""

import logging
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from cosegnet.core.arrays import Shape
from cosegnet.core.caching import cache_folder
from cosegnet.core.files import check_apart
from cosegnet.core.settings import RunSettings
from cosegnet.core.views import Views
from cosegnet.data.io.reader import PairReader
from cosegnet.data.pairing.layouts import training_set
from cosegnet.data.pairing.pairer import Pairer
from cosegnet.data.pairs import Dataset, ModelForPair, Pair, spread
from cosegnet.data.selection import training_pairs
from cosegnet.data.sources import data_root
from cosegnet.data.thermal.polarity import reading_for
from cosegnet.inference.checkpoint import Cameras
from cosegnet.inference.teachers.factory import Seeds
from cosegnet.inference.teachers.user.labels import OwnLabels

logger = logging.getLogger(__name__)

# A small thermal sensor enlarged further costs time and shows no more.
_MOST_ENLARGED, _LEAST_SCALE = 2, 0.25
_MOST_SCORED = 2000


@dataclass(frozen=True)
class Inputs:
    dataset: Dataset  # only the pairs that were chosen
    reader: PairReader
    cameras: Cameras
    own: OwnLabels
    training_seed: ModelForPair
    scoring_seed: ModelForPair


def gather_inputs(settings: RunSettings, device: torch.device, outputs: Sequence[Path]) -> Inputs:
    """Checks them all, and fills in `settings.thermal.scale` if it is open."""
    root = data_root(settings.data, cache_folder(settings.cache_dir))
    pairer = Pairer.for_run(settings, settings.thermal.palette)
    footage = training_set(root, settings.data.train_frames, settings.data.test_frames, pairer)
    check_apart([*footage.places, settings.seed.path, settings.calibration], outputs)
    reader = PairReader(settings.size, reading_for(settings.thermal))
    reader.skip(*pairer.unreadable)
    shapes = _usual_shapes(footage.train, reader)
    if settings.thermal.scale is None:
        enlarged = _MOST_ENLARGED * max(shapes.thermal) / settings.size
        settings.thermal.scale = min(max(enlarged, _LEAST_SCALE), 1)
        reader.thermal = reading_for(settings.thermal)
    own = OwnLabels.find(settings.seed, footage.train, reader)
    seeds = Seeds(settings.seed, settings.cache_dir, device)
    seeds.settle_polarity(footage.train, reader, own)
    pairs = training_pairs(footage.train, settings.data, reader, own)
    reader.require_readable(pairs)
    scored = footage.scored if footage.is_vap else spread(footage.scored, _MOST_SCORED)
    if seen := sum(item.pair in own for item in scored):
        logger.warning("%d scored pairs have labels in seed.path, which flatters them", seen)
    # A background is learned from all the footage: the chosen pairs are mostly occupied.
    training_seed = seeds.for_footage(footage.train, reader, own)
    scoring_seed = seeds.for_footage(footage.scored_among, reader)
    if scored:  # any download fails now, not after the first hour
        scoring_seed(scored[0].pair)
    cameras = Cameras(shapes.color, shapes.thermal, reader.thermal.black_hot)
    dataset = replace(footage, train=pairs, scored=scored)
    return Inputs(dataset, reader, cameras, own, training_seed, scoring_seed)


def _usual_shapes(pairs: Sequence[Pair], reader: PairReader) -> Views[Shape]:
    frames = [reader.require_readable(pairs), *(f for _, f in reader.readable(spread(pairs, 9)))]
    return statistics.mode(both.map(lambda frame: frame.full_shape) for both in frames)
