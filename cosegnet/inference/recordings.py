"""Running the pipeline over many files, overlapping reading, computing and the caller's work."""

import logging
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import batched, chain, groupby

import numpy as np
from tqdm import tqdm

from cosegnet.core.errors import UnreadableFileError, attempt
from cosegnet.core.threads import in_order, worker_count
from cosegnet.core.views import PersonModel, View, Views
from cosegnet.data.io.images import Frame, load_frame
from cosegnet.data.io.reader import PairReader
from cosegnet.data.io.video import Source
from cosegnet.data.pairs import Pair, by_recording, recording_of
from cosegnet.data.thermal.profile import CameraProfile
from cosegnet.inference.batching import batch_size
from cosegnet.inference.segmentation import LoneSegmentation, Segmentation
from cosegnet.inference.segmenter import CoSegmenter
from cosegnet.inference.teachers.teacher import TeacherForPair
from cosegnet.method.matching.orientation import Upright
from cosegnet.method.matching.rig_choice import Link

logger = logging.getLogger(__name__)


def settled_by_network(
    segmenter: CoSegmenter, reader: PairReader, thermal: Mapping[str, Source]
) -> PairReader:
    """`reader`, turning over each recording in which the network finds the people dark.

    The `thermal` frames go by their names.
    """

    def look(name: str, way: CameraProfile) -> tuple[np.ndarray, PersonModel]:
        orientation = reader.profile_of(recording_of(name)).orientation
        frame = load_frame(thermal[name], "thermal", reader.size, way)
        return frame.image, Upright(segmenter.pipeline.model, orientation)

    return reader.settled(by_recording(thermal), look)


def reader_for(
    segmenter: CoSegmenter, pairs: Sequence[Pair], only: View | None = None
) -> PairReader:
    """The reader for a trained model's pairs, of which at least one must be readable."""
    profile = segmenter.profile.with_only(only) if only else segmenter.profile
    segmenter.check_knows(profile.views)
    reader = PairReader(segmenter.settings.size, profile)
    reader.require_readable(pairs)
    reader = segmenter.rigs.settled(reader, pairs)
    return settled_by_network(segmenter, reader, {pair.name: pair.paths.thermal for pair in pairs})


def segment_pairs(
    segmenter: CoSegmenter,
    reader: PairReader,
    pairs: Sequence[Pair],
    description: str | None,
    teacher_for: TeacherForPair | None = None,
) -> Iterator[tuple[Pair, Segmentation]]:
    """Segment each readable pair. With `teacher_for`, a teacher stands in for the network.

    The reader's profiles hold the rigs.
    """
    reasons, pipeline = Counter[str](), segmenter.pipeline

    def load(pair: Pair) -> tuple[tuple[Link, Hashable], tuple[Pair, Views[Frame]]]:
        frames = reader.load(pair)
        link = segmenter.rigs.link(pair.paths, frames, reader.profile_of(pair.recording))
        return (link, frames.map(lambda frame: frame.image.shape)), (pair, frames)

    def segment(
        kind: tuple[Link, Hashable], batch: list[tuple[Pair, Views[Frame]]]
    ) -> list[Segmentation]:
        if teacher_for:
            return [pipeline.segment_by(teacher_for(p), frames, kind[0]) for p, frames in batch]
        return pipeline.segment([frames for _, frames in batch], kind[0])

    in_turn = chain.from_iterable(by_recording(pairs).values())
    found = _stream(segmenter, reader, in_turn, load, segment, segmenting_threads(segmenter))
    for pair, segmentation in _with_progress(found, len(pairs), description, "pair"):
        reasons[segmentation.link.reason] += 1
        yield pair, segmentation
    for reason in filter(None, reasons if description else ()):
        logger.warning("in %d of %d pairs, %s", reasons[reason], len(pairs), reason)


def segment_images(
    segmenter: CoSegmenter, reader: PairReader, images: dict[str, Source], view: View
) -> Iterator[tuple[str, LoneSegmentation]]:
    """Segment each readable image from one camera. They go by their names."""

    def load(name: str) -> tuple[tuple[int, Hashable], Frame]:
        recording = recording_of(name)
        frame = reader.load_one(images[name], view, recording)
        return (reader.profile_of(recording).orientation, frame.image.shape), frame

    def segment(kind: tuple[int, Hashable], frames: list[Frame]) -> list[LoneSegmentation]:
        return segmenter.pipeline.segment_alone(frames, view, kind[0])

    results = _stream(segmenter, reader, images, load, segment, segmenting_threads(segmenter))
    return _with_progress(results, len(images), "predicting", "image")


def _stream[Item, Kind: Hashable, Loaded, Output](
    segmenter: CoSegmenter,
    reader: PairReader,
    items: Iterable[Item],
    load: Callable[[Item], tuple[Kind, Loaded]],
    segment: Callable[[Kind, list[Loaded]], list[Output]],
    threads: int,
) -> Iterator[tuple[Item, Output]]:
    """Load the items and segment them, in order, in batches of neighbours of one kind."""
    size = batch_size(segmenter.pipeline.batch_device, segmenter.settings.size)

    def try_to_load(item: Item) -> tuple[Kind, Loaded, Item] | UnreadableFileError:
        return attempt(lambda: (*load(item), item), UnreadableFileError)

    def readable() -> Iterator[tuple[Kind, Loaded, Item]]:
        for loaded in in_order(try_to_load, items, worker_count(), ahead=size):
            if isinstance(loaded, UnreadableFileError):
                reader.skipped.add(loaded)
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


def segmenting_threads(segmenter: CoSegmenter) -> int:
    if segmenter.settings.matcher._target_:  # somebody else's matcher may not expect threads
        return 0
    return 1 if segmenter.pipeline.batch_device else worker_count()


def _with_progress[Output](
    results: Iterator[Output], total: int, description: str | None, unit: str
) -> Iterator[Output]:
    # Of several processes, all but the first are told to log only errors.
    is_quiet = not (description and logger.isEnabledFor(logging.WARNING))
    yield from tqdm(results, description, total, unit=unit, mininterval=1, disable=is_quiet)
