"""What a training run will cost, from a trial of each kind of work on this machine."""

import random
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial

import torch
from torch.utils.flop_counter import FlopCounterMode

from cosegnet.core.settings import RunSettings
from cosegnet.core.views import VIEWS
from cosegnet.inference.teachers.teacher import TeacherForPair
from cosegnet.method.network.model import CoSegNet
from cosegnet.training.fit.averaging import AveragedModel
from cosegnet.training.loop import OuterLoop

# Measured: a round's 16-bit PNGs for one view, over that view's pixels.
_BYTES_A_PIXEL = 0.7
_SAMPLE_BYTES_A_PIXEL = 25  # all those of a round
_SNAPSHOT_IN_MODELS = 4
_TRIAL_WIDTH, _TRIAL_CROP = 64, 192


def estimate_run(loop: OuterLoop, rounds_done: int) -> tuple[float, float]:
    """The seconds that the remaining rounds will take, and the bytes that they will write."""
    settings, dataset, segmenter = loop.settings, loop.inputs.dataset, loop.segmenter
    # Any fixed pair would be in the seed cache from the second start on, and so seem free.
    readable = loop.reader.readable(random.sample(dataset.train, len(dataset.train)))
    first = next(readable)
    second = next(readable, first)
    visited = (len(dataset.train) + len(dataset.scored)) / loop.world.size

    def seconds_a_pair(teacher_for: TeacherForPair | None) -> float:
        # The first pair also loads the models and compiles the kernels.
        for pair, timed in (first, second):
            link = segmenter.rigs.link(pair.paths, timed, loop.reader.profile_of(pair.recording))
            start = time.monotonic()
            if teacher_for:
                segmenter.pipeline.segment_by(teacher_for(pair), timed, link)
            else:
                segmenter.pipeline.segment([timed], link)
        return time.monotonic() - start

    seconds, left = 0.0, settings.rounds + 1 - rounds_done
    pixels = sum(len(frame.image) * frame.image.shape[1] for frame in second[1])
    size = left * pixels * (len(dataset.train) * _BYTES_A_PIXEL + _SAMPLE_BYTES_A_PIXEL)
    if not rounds_done:
        seconds += visited * seconds_a_pair(loop.inputs.quick_teacher)
    if trainings := min(left, settings.rounds):
        seconds += trainings * visited * seconds_a_pair(None)
        trial = AveragedModel(deepcopy(loop.averaged.student), False, loop.averaged.is_pretrained)
        network, train = trial.start_training(settings.train.frozen_stride), settings.train
        one_pass = partial(_blank_pass, network, train.batch_size // loop.world.size, train.crop)
        seconds += trainings * train.passes * _seconds(one_pass)
        model = sum(value.nbytes for value in loop.averaged.network.state_dict().values())
        size += (trainings + 1 + _SNAPSHOT_IN_MODELS) * model
    return seconds, size


def network_seconds(settings: RunSettings, rounds_done: int) -> float:
    """The CPU time of the network's arithmetic in the remaining rounds, with nothing downloaded.

    The operations are counted on tensors that hold no values, and a small trial gives their rate.
    """
    if (trainings := settings.rounds + 1 - max(rounds_done, 1)) <= 0:
        return 0
    small = replace(settings.network, width=min(settings.network.width, _TRIAL_WIDTH))
    with torch.device("meta"):
        network, hollow, train = CoSegNet(settings.network), CoSegNet(small), settings.train
    trial = partial(_blank_pass, pairs=1, crop=min(train.crop, _TRIAL_CROP))
    rate = _operations(partial(trial, hollow)) / _seconds(partial(trial, CoSegNet(small)))
    training = train.passes * _operations(
        partial(_blank_pass, network, train.batch_size, train.crop)
    )
    pairs = settings.data.train_frames + settings.data.test_frames
    frames = torch.zeros(2, 3, settings.size * 3 // 4, settings.size, device="meta")
    labelling = pairs * _operations(partial(network, frames, VIEWS))
    return trainings * (training + labelling) / rate


def _blank_pass(network: CoSegNet, pairs: int, crop: int) -> None:
    images = torch.zeros(2 * pairs, crop, crop, 3, device=network.device).permute(0, 3, 1, 2)
    outputs = network(images, VIEWS)
    torch.stack([part.mean() for part in outputs if part is not None]).sum().backward()
    if network.device.type == "cuda":
        torch.cuda.synchronize(network.device)


def _seconds(work: Callable[[], object]) -> float:
    work()  # the first call also sets up the kernels
    start = time.monotonic()
    work()
    return time.monotonic() - start


def _operations(work: Callable[[], object]) -> int:
    with FlopCounterMode(display=False) as counter:
        work()
    return counter.get_total_flops()
