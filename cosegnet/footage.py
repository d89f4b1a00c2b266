"""Running the pipeline over many pairs, one recording at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tqdm import tqdm

from cosegnet.data.pairs import Pair, PairReader, by_recording
from cosegnet.pipeline import CoSegmenter, Segmentation
from cosegnet.views import ModelForRecording

RIG_PAIRS = 32


def segment_pairs(
    segmenter: CoSegmenter,
    reader: PairReader,
    pairs: Sequence[Pair],
    description: str | None,
    seed_for: ModelForRecording | None = None,
) -> Iterator[tuple[Pair, Segmentation]]:
    """Segment each readable pair. With `seed_for`, a seed stands in for the segmenter's model."""
    with tqdm(
        desc=description, total=len(pairs), unit="pair", mininterval=1, disable=not description
    ) as progress:
        for name, recording in by_recording(pairs).items():
            fitted = segmenter.fitted_to(reader.sample(recording, RIG_PAIRS))
            if seed_for:
                fitted = replace(fitted, model=seed_for(name))
            for pair, frames in reader.readable(recording):
                yield pair, fitted.segment(frames)
                progress.update()
