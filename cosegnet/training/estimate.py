"""What a training run will cost, from a trial of each kind of work on this machine."""

import random
import time
from collections.abc import Callable

from cosegnet.data.pairs import Dataset, ModelForPair, Pair
from cosegnet.data.reader import PairReader
from cosegnet.network.model import CoSegNet
from cosegnet.pipeline import CoSegmenter
from cosegnet.settings import RunSettings
from cosegnet.training.module import seconds_a_pass

# Measured: a round's 16-bit PNGs for one view, over that view's pixels.
_BYTES_A_PIXEL = 0.7


def estimate_run(
    settings: RunSettings,
    dataset: Dataset,
    reader: PairReader,
    segmenter: CoSegmenter,
    seed_for: ModelForPair,
    network: CoSegNet,
) -> tuple[float, float]:
    """The seconds that the run will take, and the bytes in its folder."""
    # Any fixed pair would be in the seed cache from the second start on, and so seem free.
    readable = reader.readable(random.sample(dataset.train, len(dataset.train)))
    first = next(readable)
    second, visited = next(readable, first), len(dataset.train) + len(dataset.scored)

    def seconds_a_pair(segmenter_for: Callable[[Pair], CoSegmenter]) -> float:
        # The first pair also loads the models and compiles the kernels.
        for pair, timed in (first, second):
            trial, start = segmenter_for(pair), time.monotonic()
            trial.segment([timed], trial.rig or trial.rig_for(timed))
        return time.monotonic() - start

    seconds = visited * seconds_a_pair(lambda pair: segmenter.with_seed(seed_for(pair)))
    pixels = sum(len(frame.image) * frame.image.shape[1] for frame in second[1])
    size = (settings.rounds + 1) * len(dataset.train) * pixels * _BYTES_A_PIXEL
    if settings.rounds:
        passes = settings.train.steps * settings.train.accumulate
        training = passes * seconds_a_pass(network, settings.train)
        seconds += settings.rounds * (training + visited * seconds_a_pair(lambda _: segmenter))
        size += (settings.rounds + 1) * sum(v.nbytes for v in network.state_dict().values())
    return seconds, size
