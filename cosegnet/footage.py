"""Running the pipeline over many pairs, with the rig and the seed fitted once a recording."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from tqdm import tqdm

from cosegnet.data.pairs import Pair, PairReader, by_recording, spread
from cosegnet.pipeline import CoSegmenter, Segmentation
from cosegnet.seeds import SeedFactory
from cosegnet.views import Views

RIG_PAIRS = 32


def sample_images(reader: PairReader, pairs: Sequence[Pair], count: int) -> list[Views[np.ndarray]]:
    """Up to `count` readable pairs, spread evenly, at the working size."""
    loaded = reader.readable(spread(pairs, count))
    return [frames.map(lambda frame: frame.image) for _, frames in loaded]


def segment_pairs(
    segmenter: CoSegmenter,
    reader: PairReader,
    pairs: Sequence[Pair],
    description: str | None,
    seed_for: SeedFactory | None = None,
) -> Iterator[tuple[Pair, Segmentation]]:
    """Segment each readable pair. With `seed_for`, a seed stands in for the segmenter's model."""
    with tqdm(
        desc=description, total=len(pairs), unit="pair", mininterval=1, disable=not description
    ) as progress:
        for recording in by_recording(pairs):
            sampler = partial(sample_images, reader, recording)
            fitted = segmenter.fitted_to(sampler(RIG_PAIRS))
            if seed_for:
                fitted = replace(fitted, model=seed_for(sampler))
            for pair, frames in reader.readable(recording):
                yield pair, fitted.segment(frames)
                progress.update()
