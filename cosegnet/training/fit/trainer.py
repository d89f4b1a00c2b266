"""Running one round's training on Lightning, in one process or with DDP."""

import logging
import signal
import time
import warnings
from collections.abc import Callable
from typing import Any

import pytorch_lightning as lightning
from pytorch_lightning.callbacks import TQDMProgressBar
from pytorch_lightning.plugins.environments import LightningEnvironment, TorchElasticEnvironment

from cosegnet.training.collapse import check_output
from cosegnet.training.distributed import World
from cosegnet.training.fit.averaging import AveragedModel
from cosegnet.training.fit.batches import Batches
from cosegnet.training.fit.crops import Crops
from cosegnet.training.fit.module import RoundModule
from cosegnet.training.runs.snapshot import Progress


class _RoundBar(TQDMProgressBar):
    def __init__(self, description: str) -> None:
        super().__init__(refresh_rate=5)
        self.description = description

    def on_train_epoch_start(self, trainer: lightning.Trainer, *_: object) -> None:
        super().on_train_epoch_start(trainer)
        self.train_progress_bar.set_description(self.description)


def fit(
    averaged: AveragedModel,
    crops: Crops,
    done: Progress,
    world: World,
    description: str,
    after_step: Callable[[Progress], None],
    new_module: Callable[..., RoundModule] = RoundModule,
) -> Progress:
    """Train in place, from where `done` left off. Only the leader calls `after_step`."""
    batches, start = Batches(crops, len(done.losses), world.share), time.monotonic()
    module = new_module(averaged, crops, done, world.rank, world.total)

    def progress(optimizer: dict[str, Any] | None) -> Progress:
        seconds = done.seconds + time.monotonic() - start
        waited = done.seconds_waited + batches.seconds_waited
        return Progress(module.losses, seconds, waited, optimizer)

    def on_batch_end(trainer: lightning.Trainer, *_: object) -> None:
        module.follow_with_average()
        if len(module.losses) % crops.settings.accumulate == 0:
            world.on_leader(lambda: after_step(progress(trainer.optimizers[0].state_dict())))

    callbacks = [
        _RoundBar(description),
        lightning.callbacks.LambdaCallback(on_train_batch_end=on_batch_end),
    ]
    trainer = _trainer(world, crops.settings.accumulate, callbacks)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning")
            trainer.fit(module, batches)
    except SystemExit:
        # Lightning answers a termination signal by exiting with 0, as if all had gone well.
        stop = SystemExit(128 + signal.SIGTERM) if trainer.received_sigterm else KeyboardInterrupt()
        raise stop from None
    averaged.student.zero_grad()
    averaged.student.to(world.device).eval()
    world.on_leader(lambda: check_output(averaged.network, crops[len(crops) - 1][0]))
    return progress(None)


def _trainer(
    world: World, accumulate: int, callbacks: list[lightning.Callback]
) -> lightning.Trainer:
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    is_alone, device = world.size == 1, world.device
    return lightning.Trainer(
        accelerator=device.type,
        devices=[device.index] if is_alone and device.type == "cuda" else world.local_size,
        num_nodes=world.size // world.local_size,
        strategy="auto" if is_alone else "ddp",
        # Left to guess, Lightning would take any SLURM job for a distributed one.
        plugins=[LightningEnvironment() if is_alone else TorchElasticEnvironment()],
        use_distributed_sampler=False,
        max_epochs=1,
        accumulate_grad_batches=accumulate,
        callbacks=callbacks,
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
    )
