"""Training CRF-RNN on the teacher's labels: first the network, and then all of it, end to end."""

import math
import tempfile
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from cosegnet import __version__
from cosegnet.baseline.crf_rnn.model import USUAL_SIZE, CrfRnn
from cosegnet.core.caching import cache_folder, digest, file_states
from cosegnet.core.devices import pick_device
from cosegnet.core.errors import InputError
from cosegnet.core.ledger import files_under
from cosegnet.core.settings import RunSettings, TrainSettings
from cosegnet.core.tensor_files import TensorFormat
from cosegnet.core.views import VIEWS, View
from cosegnet.data.io.video import file_of
from cosegnet.data.pairs import Dataset, Pair
from cosegnet.training.distributed import World
from cosegnet.training.fit.crops import Crops
from cosegnet.training.fit.module import RoundModule
from cosegnet.training.fit.trainer import fit
from cosegnet.training.fit.trust import pairs_for_trust
from cosegnet.training.inputs import Inputs, gather_inputs
from cosegnet.training.loop import OuterLoop
from cosegnet.training.runs.folder import RoundFolder, RunFolder
from cosegnet.training.runs.snapshot import Progress
from cosegnet.training.start import starting_model

_FORMAT = TensorFormat("crf-rnn", version=1)
# With the usual size and this many pairs, the network gets one round's steps.
_USUAL_PAIRS, _MOST_ROUNDS = 32, 4
_END_TO_END_SHARE, _END_TO_END_BATCH, _END_TO_END_RATE = 0.2, 4, 0.25
_CRF_RATE, _TEMPERATURE = 0.02, 3.0


def schedule(settings: RunSettings, pairs: int) -> tuple[TrainSettings, TrainSettings]:
    """For the network by itself, and then for it and the CRF together."""
    train = settings.train
    rounds = min(settings.size / USUAL_SIZE * math.sqrt(pairs / _USUAL_PAIRS), _MOST_ROUNDS)
    alone = replace(train, steps=math.ceil(train.steps * rounds))
    return alone, replace(
        train,
        steps=math.ceil(alone.steps * _END_TO_END_SHARE),
        crop=max(train.crop, settings.size // 4),
        batch_size=min(train.batch_size, _END_TO_END_BATCH),
        lr=train.lr * _END_TO_END_RATE,
        trunk_lr=train.trunk_lr * _END_TO_END_RATE,
        schedule="cosine",
    )


def trained_crf_rnn(settings: RunSettings, scored: Collection[Pair]) -> tuple[CrfRnn, Inputs]:
    """It learns from the pairs and the first labels that `train` would use, and is then cached."""
    world = World(pick_device(settings.device))
    inputs = gather_inputs(settings, world.device, (), partial(_without_scoring, scored))
    settings, averaged = inputs.settings, starting_model(settings, None, world.device)
    model = CrfRnn(averaged.network, settings.size)
    with tempfile.TemporaryDirectory() as scratch:
        folder = RunFolder(Path(scratch))
        inputs = replace(inputs, reader=replace(inputs.reader, frame_cache=folder.frame_cache))
        OuterLoop(inputs, averaged, world).run_round(folder, 0, lambda _: None)
        seeded = folder.round(0)
        pairs = seeded.labels.among(inputs.dataset.train)
        pairs_for_trust(pairs, seeded.unfused, (), settings.fusion)  # fails if nobody was found
        stages = schedule(settings, len(pairs))
        kept = _cache_file(inputs, pairs, seeded, stages)
        if kept.exists():
            model.load_state_dict(_FORMAT.read(kept)["weights"])
            return model.eval(), inputs
        modules: dict[str, Callable[..., RoundModule]]
        modules = {"network": RoundModule, "end to end": partial(_EndToEnd, model.crfs)}
        labels = seeded.labels, seeded.ids, seeded.unfused
        for number, (stage, name) in enumerate(zip(stages, modules, strict=True), 1):
            crops = Crops(pairs, inputs.reader, *labels, stage, (settings.random_seed, number))
            title = f"CRF-RNN: {name}"
            fit(averaged, crops, Progress(), world, title, lambda _: None, modules[name])
    _FORMAT.write(kept, {"weights": model.state_dict()})
    return model.to(world.device).eval(), inputs


class _EndToEnd(RoundModule):
    def __init__(self, crfs: nn.ModuleDict, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.crfs = crfs
        # Mean field is overconfident. Left to answer for that, the CRF learns to do little.
        self.log_temperatures = nn.Parameter(torch.full((len(VIEWS),), math.log(_TEMPERATURE)))

    def view_loss(self, view: View, images: Tensor, logits: Tensor, labels: Tensor) -> Tensor:
        """The network keeps a loss of its own, so that it is still a fair rival without the CRF."""
        loss = partial(super().view_loss, view, images, labels=labels)
        temperature = self.log_temperatures[VIEWS.index(view)].exp()
        return loss(self.crfs[view](logits, images) / temperature) + loss(logits)

    def parameter_groups(self) -> list[dict[str, Any]]:
        own = [*self.crfs.parameters(), self.log_temperatures]
        return [*super().parameter_groups(), {"params": own, "lr": _CRF_RATE, "weight_decay": 0}]


def _without_scoring(scored: Collection[Pair], dataset: Dataset) -> Dataset:
    """On VAP, a checkpoint may name other test frames than these settings would."""
    kept_out = set(scored) if dataset.is_vap else set()
    if not (train := [pair for pair in dataset.train if pair not in kept_out]):
        raise InputError("every frame that it could train on is a test frame")
    return replace(dataset, train=train, scored=[], scored_among=[])


def _cache_file(
    inputs: Inputs, pairs: list[Pair], seeded: RoundFolder, stages: tuple[TrainSettings, ...]
) -> Path:
    settings = inputs.settings
    recipe = __version__, settings.pipeline_values(), settings.random_seed, stages
    images = file_states(file_of(source) for pair in pairs for source in pair.paths)
    labels = sorted(path for one in (seeded.labels, seeded.ids) for path in files_under(one.folder))
    source = sorted(Path(__file__).parent.glob("*.py"))
    name = digest([repr(recipe), images, *labels, *source])[:32]
    return cache_folder(settings.cache_dir) / "crf_rnn" / f"{name}.pt"
