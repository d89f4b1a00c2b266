"""Running the pipeline over many files, overlapping reading, computing and the caller's work."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import batched, chain, groupby

import numpy as np
from tqdm import tqdm

from cosegnet.core.errors import UnreadableFileError, attempt
from cosegnet.core.threads import in_order, worker_count
from cosegnet.core.views import PersonModel, View, Views
from cosegnet.data.io.images import Frame, ThermalReading, load_frame
from cosegnet.data.io.reader import PairReader
from cosegnet.data.io.video import Source
from cosegnet.data.pairs import ModelForPair, Pair, by_recording
from cosegnet.data.thermal.polarity import checked_reading
from cosegnet.inference.batching import batch_size
from cosegnet.inference.pipeline import CoSegmenter
from cosegnet.inference.segmentation import Segmentation
from cosegnet.method.matching.rig import Rig
from cosegnet.method.matching.rig_estimation import RIG_PAIRS
from cosegnet.training.distributed import ALONE, Team


def settle_polarity(reader: PairReader, segmenter: CoSegmenter, thermal: Sequence[Source]) -> None:
    """Have `reader` turn the footage over if the network finds its people dark."""

    def look(source: Source, reading: ThermalReading) -> tuple[np.ndarray, PersonModel]:
        return load_frame(source, "thermal", reader.size, reading).image, segmenter.model

    if reader.thermal.may_turn:
        reader.thermal = checked_reading(reader.thermal, thermal, look)


def footage_reader(segmenter: CoSegmenter, pairs: Sequence[Pair]) -> PairReader:
    """The reader for a trained model's pairs, of which at least one must be readable."""
    reader = PairReader(segmenter.settings.size, segmenter.thermal_reading)
    reader.require_readable(pairs)
    settle_polarity(reader, segmenter, [pair.paths.thermal for pair in pairs])
    return reader


def fitted_to_footage(
    segmenter: CoSegmenter, reader: PairReader, pairs: Sequence[Pair]
) -> CoSegmenter:
    needed = 0 if segmenter.settings.matcher.rig == "resize" else RIG_PAIRS
    return segmenter.fitted_to(reader.sample(pairs, needed))


def segment_pairs(
    segmenter: CoSegmenter,
    reader: PairReader,
    pairs: Sequence[Pair],
    description: str | None,
    seed_for: ModelForPair | None = None,
    team: Team = ALONE,
) -> Iterator[tuple[Pair, Segmentation]]:
    """Segment each readable pair. With `seed_for`, a seed stands in for the segmenter's model.

    In a `team`, this process gets only its share, with the rig that the whole recording gives.
    """
    recordings = by_recording(pairs)
    share = team.share(pairs)
    segmentations = chain.from_iterable(
        _segment_recording(segmenter, reader, recordings[name], part, seed_for)
        for name, part in by_recording(share).items()
    )
    return _with_progress(segmentations, len(share), description if team.leads else None, "pair")


def segment_images(
    segmenter: CoSegmenter, reader: PairReader, images: dict[str, Source], view: View
) -> Iterator[tuple[str, tuple[Frame, np.ndarray]]]:
    """The name, frame and full-size person probability of each readable image from one camera."""

    def load(name: str) -> tuple[tuple[int, ...], Frame]:
        frame = reader.load_one(images[name], view)
        return frame.image.shape, frame

    def segment(_: Hashable, frames: list[Frame]) -> list[tuple[Frame, np.ndarray]]:
        return list(zip(frames, segmenter.segment_alone(frames, view), strict=True))

    results = _stream(segmenter, reader, images, load, segment, _segmenting_threads(segmenter))
    return _with_progress(results, len(images), "predicting", "image")


def _segment_recording(
    segmenter: CoSegmenter,
    reader: PairReader,
    recording: Sequence[Pair],
    pairs: Sequence[Pair],
    seed_for: ModelForPair | None,
) -> Iterator[tuple[Pair, Segmentation]]:
    fitted = fitted_to_footage(segmenter, reader, recording) if len(recording) > 1 else segmenter

    def load(pair: Pair) -> tuple[tuple[Rig, Hashable], tuple[Pair, Views[Frame]]]:
        frames = reader.load(pair)
        return (fitted.rig_for(frames), frames.map(lambda frame: frame.image.shape)), (pair, frames)

    def segment(
        kind: tuple[Rig, Hashable], batch: list[tuple[Pair, Views[Frame]]]
    ) -> list[Segmentation]:
        seeds = [seed_for(pair) for pair, _ in batch] if seed_for else []
        return fitted.segment([frames for _, frames in batch], kind[0], seeds)

    # Seeds are large, so they work on one pair at a time.
    threads = 0 if seed_for else _segmenting_threads(fitted)
    return _stream(fitted, reader, pairs, load, segment, threads)


def _stream[Item, Kind: Hashable, Loaded, Output](
    segmenter: CoSegmenter,
    reader: PairReader,
    items: Iterable[Item],
    load: Callable[[Item], tuple[Kind, Loaded]],
    segment: Callable[[Kind, list[Loaded]], list[Output]],
    threads: int,
) -> Iterator[tuple[Item, Output]]:
    """Load the items and segment them, in order, in batches of neighbours of one kind."""
    size = batch_size(segmenter.batch_device, segmenter.settings.size)

    def try_to_load(item: Item) -> tuple[Kind, Loaded, Item] | UnreadableFileError:
        return attempt(lambda: (*load(item), item), UnreadableFileError)

    def readable() -> Iterator[tuple[Kind, Loaded, Item]]:
        for loaded in in_order(try_to_load, items, worker_count(), ahead=size):
            if isinstance(loaded, UnreadableFileError):
                reader.skip(loaded)
            else:
                yield loaded

    def batches() -> Iterator[Sequence[tuple[Kind, Loaded, Item]]]:
        for _, alike in groupby(readable(), lambda loaded: loaded[0]):
            yield from batched(alike, size, strict=False)

    def run(batch: Sequence[tuple[Kind, Loaded, Item]]) -> Iterable[tuple[Item, Output]]:
        kinds, loaded, sources = zip(*batch, strict=True)
        return zip(sources, segment(kinds[0], list(loaded)), strict=True)

    for results in in_order(run, batches(), threads):
        yield from results


def _segmenting_threads(segmenter: CoSegmenter) -> int:
    if segmenter.settings.matcher._target_:  # somebody else's matcher may not expect threads
        return 0
    return 1 if segmenter.batch_device else worker_count()


def _with_progress[Output](
    results: Iterator[Output], total: int, description: str | None, unit: str
) -> Iterator[Output]:
    yield from tqdm(results, description, total, unit=unit, mininterval=1, disable=not description)
