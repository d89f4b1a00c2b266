"""`predict`: masks and other outputs for images, videos or folders, from two cameras or one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cosegnet.core.config import STAGE_KEYS, refuse_other_keys, run_settings
from cosegnet.core.cost import Forecast
from cosegnet.core.devices import pick_device
from cosegnet.core.errors import InputError, UnreadableFileError
from cosegnet.core.files import replacing
from cosegnet.core.settings import RunSettings
from cosegnet.core.tables import check_replaceable
from cosegnet.core.views import VIEWS, View, Views
from cosegnet.data.io.listing import index_files
from cosegnet.data.io.reader import PairReader
from cosegnet.data.io.video import Source, VideoFrame, frame_name, frame_times, is_video
from cosegnet.data.pairing.pairer import Pairer, check_names_differ
from cosegnet.data.pairs import ModelForPair, Pair, recording_of
from cosegnet.data.thermal.polarity import reading_for
from cosegnet.inference.checkpoint import Checkpoint
from cosegnet.inference.pipeline import CoSegmenter
from cosegnet.inference.recordings import (
    footage_reader,
    segment_images,
    segment_pairs,
    settle_polarity,
)
from cosegnet.inference.segmentation import Segmentation
from cosegnet.inference.teachers.user.labels import OwnLabels
from cosegnet.results import review
from cosegnet.results.export.outputs import Destination, Masked, writing

_KEYS = ("device", "sync", "calibration", "cache_dir", *STAGE_KEYS)
_SEED_KEYS = ("seed", "network", "experiment")


def predict(
    inputs: Views[Path | None], to: Destination, checkpoint: Path | None, overrides: Sequence[str]
) -> list[str]:
    """Returns a message for each file that had to be skipped."""
    if not any(inputs):
        raise InputError("give --color, --thermal or both")
    if absent := [path for path in inputs if path and not path.exists()]:
        raise InputError(f"{absent[0]} does not exist")
    if checkpoint:
        refuse_other_keys(overrides, _KEYS, "predict with a checkpoint")
    else:
        refuse_other_keys(overrides, (*_KEYS, *_SEED_KEYS), "predict")
    settings = run_settings(overrides)
    to.check_apart_from([*inputs, settings.seed.path])
    trained = None
    if checkpoint:
        stored = Checkpoint.load(checkpoint)
        trained = CoSegmenter.from_checkpoint(stored, overrides, settings.device)
        trained = trained.with_calibration(settings.calibration)
    if inputs.color and inputs.thermal:
        skipped = _predict_pairs(Views(inputs.color, inputs.thermal), to, trained, settings)
    elif "flow" in to.extras or trained is None:
        raise InputError("one camera alone needs --checkpoint, and has no flow to save")
    else:
        view, path = next((view, path) for view in VIEWS if (path := inputs[view]))
        skipped = _predict_alone(path, view, to, trained)
    print(f"masks: {to.folder}")
    return skipped


def _predict_pairs(
    inputs: Views[Path], to: Destination, trained: CoSegmenter | None, settings: RunSettings
) -> list[str]:
    pairer = Pairer.for_run(settings, (trained.settings if trained else settings).thermal.palette)
    pairs = pairer.pair_paths(inputs)
    to.check_free(VIEWS, [pair.name for pair in pairs])
    check_replaceable(table := to.folder / "review.csv", review.HEADER)
    if trained:
        segmenter, reader, seed_for, own = (
            trained,
            footage_reader(trained, pairs),
            None,
            OwnLabels(),
        )
    else:
        segmenter, reader, seed_for, own = _seeded(pairs, settings)
    reader.skip(*pairer.unreadable)
    reader.keeps_full_size = bool(to.formats)
    ranking, forecast = review.Review(), Forecast(len(pairs), to.folder)
    with writing(to, VIEWS) as outputs:
        for pair, found in segment_pairs(segmenter, reader, pairs, "predicting", seed_for):
            segmentation = own.imposed(pair, found)
            results = [
                Masked(v, pair.names[v], pair.paths[v], found.frames[v], segmentation.full_mask(v))
                for v in VIEWS
            ]
            files = outputs.write(pair.name, results)
            if "flow" in to.extras:
                files.append(to.folder / "flow" / f"{pair.name}.npz")
                _write_flow(files[-1], segmentation)
            ranking.add(pair, segmentation)
            forecast.wrote(files)
    ranking.write(table)
    return reader.skipped


def _seeded(
    pairs: list[Pair], settings: RunSettings
) -> tuple[CoSegmenter, PairReader, ModelForPair | None, OwnLabels]:
    from cosegnet.inference.pretrained import segmenter_for_seeds
    from cosegnet.inference.teachers.factory import Seeds

    device = pick_device(settings.device)
    reader = PairReader(settings.size, reading_for(settings.thermal))
    reader.require_readable(pairs)
    own = OwnLabels.find(settings.seed, pairs, reader)
    seeds = Seeds(settings.seed, settings.cache_dir, device)
    seeds.settle_polarity(pairs, reader, own)
    return segmenter_for_seeds(settings), reader, seeds.for_footage(pairs, reader, own), own


def _predict_alone(path: Path, view: View, to: Destination, segmenter: CoSegmenter) -> list[str]:
    reader = PairReader(segmenter.settings.size, segmenter.thermal_reading, bool(to.formats))
    sources = _frames_of(path, reader)
    to.check_free([view], sources)
    if view == "thermal":
        settle_polarity(reader, segmenter, list(sources.values()))
    forecast, count = Forecast(len(sources), to.folder), 0
    with writing(to, [view]) as outputs:
        for name, (frame, probability) in segment_images(segmenter, reader, sources, view):
            result = Masked(view, name, sources[name], frame, probability > 0.5)
            forecast.wrote(outputs.write(name, [result]))
            count += 1
        if not count:
            raise InputError(f"no readable image among {len(sources)}")
    return reader.skipped


def _frames_of(path: Path, reader: PairReader) -> dict[str, Source]:
    """One camera's images and video frames by name, with each recording's together."""
    frames: list[tuple[str, Source]] = []
    for name, file in (index_files(path) if path.is_dir() else {path.stem: path}).items():
        if not is_video(file):
            frames.append((name, file))
            continue
        try:
            indices = range(len(frame_times(file)))
        except UnreadableFileError as error:
            if file == path:
                raise
            reader.skip(error)
        else:
            frames += [(frame_name(name, index), VideoFrame(file, index)) for index in indices]
    if not frames:
        raise InputError(f"{path} holds no images or videos")
    check_names_differ(frames)
    return dict(sorted(frames, key=lambda frame: recording_of(frame[0])))


def _write_flow(path: Path, segmentation: Segmentation) -> None:
    with replacing(path) as unfinished:
        np.savez(
            unfinished,
            flow_color_to_thermal=segmentation.full_flow("color"),
            flow_thermal_to_color=segmentation.full_flow("thermal"),
            color_valid=segmentation.full_valid("color"),
            thermal_valid=segmentation.full_valid("thermal"),
        )
