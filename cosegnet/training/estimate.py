"""What a training run will cost, from a trial of each kind of work on this machine."""

import random
import time
from collections.abc import Callable
from copy import deepcopy

import torch

from cosegnet.data.pairs import Pair
from cosegnet.pipeline import CoSegmenter
from cosegnet.training.learner import Learner
from cosegnet.training.loop import OuterLoop
from cosegnet.views import VIEWS

# Measured: a round's 16-bit PNGs for one view, over that view's pixels.
_BYTES_A_PIXEL = 0.7
_SAMPLE_BYTES_A_PIXEL = 25  # all those of a round
_SNAPSHOT_IN_MODELS = 4


def estimate_run(loop: OuterLoop, rounds_done: int) -> tuple[float, float]:
    """The seconds that the remaining rounds will take, and the bytes that they will write."""
    settings, dataset, segmenter = loop.settings, loop.inputs.dataset, loop.segmenter
    # Any fixed pair would be in the seed cache from the second start on, and so seem free.
    readable = loop.reader.readable(random.sample(dataset.train, len(dataset.train)))
    first = next(readable)
    second = next(readable, first)
    visited = (len(dataset.train) + len(dataset.scored)) / loop.team.size

    def seconds_a_pair(segmenter_for: Callable[[Pair], CoSegmenter]) -> float:
        # The first pair also loads the models and compiles the kernels.
        for pair, timed in (first, second):
            trial, start = segmenter_for(pair), time.monotonic()
            trial.segment([timed], trial.rig or trial.rig_for(timed))
        return time.monotonic() - start

    seconds, left = 0.0, settings.rounds + 1 - rounds_done
    pixels = sum(len(frame.image) * frame.image.shape[1] for frame in second[1])
    size = left * pixels * (len(dataset.train) * _BYTES_A_PIXEL + _SAMPLE_BYTES_A_PIXEL)
    if not rounds_done:
        seed_for = loop.inputs.training_seed
        seconds += visited * seconds_a_pair(lambda pair: segmenter.with_seed(seed_for(pair)))
    if trainings := min(left, settings.rounds):
        training = settings.train.passes * _seconds_a_pass(loop)
        seconds += trainings * (training + visited * seconds_a_pair(lambda _: segmenter))
        model = sum(value.nbytes for value in loop.learner.network.state_dict().values())
        size += (trainings + 1 + _SNAPSHOT_IN_MODELS) * model
    return seconds, size


def _seconds_a_pass(loop: OuterLoop) -> float:
    """Time a copy of the network on one process's share of blank crops."""
    learner, settings = loop.learner, loop.settings.train
    trial = Learner(deepcopy(learner.student), False, learner.is_pretrained)
    network = trial.start_training(settings.frozen_stride)
    shape = 2 * (settings.batch_size // loop.team.size), settings.crop, settings.crop, 3
    images = torch.zeros(shape, device=network.device).permute(0, 3, 1, 2)
    for _ in range(2):  # the first pass also sets up the kernels
        start = time.monotonic()
        network(images, VIEWS).mean().backward()
        images[0, 0, 0, 0].item()  # waits for the device
    return time.monotonic() - start
