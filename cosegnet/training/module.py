"""One round of training on Lightning."""

import logging
import math
import signal
import time
import warnings
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import pytorch_lightning as lightning
import torch
from pytorch_lightning.callbacks import TQDMProgressBar
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor
from torch.nn import functional

from cosegnet.errors import InputError
from cosegnet.network.light import LightTrunk
from cosegnet.network.model import CoSegNet
from cosegnet.settings import TrainSettings
from cosegnet.training.averaging import Learner
from cosegnet.training.batches import Batches
from cosegnet.training.crops import Crops
from cosegnet.views import VIEWS

_PASSES_AN_AVERAGE = 10


def segmentation_loss(logits: Tensor, labels: Tensor, dice_weight: float) -> Tensor:
    """Cross-entropy per pixel, plus Dice over the batch, which rare people do not vanish in.

    `labels` has one more axis than `logits`, for each pixel's label and its weight.
    """
    truth, weight = labels.unbind(-1)
    found, people = logits.sigmoid() * weight, truth * weight
    dice = (2 * (found * truth).sum() + 1) / (found.sum() + people.sum() + 1)
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, weight)
    return entropy + dice_weight * (1 - dice)


class RoundModule(lightning.LightningModule):
    def __init__(self, learner: Learner, settings: TrainSettings) -> None:
        super().__init__()
        self.learner, self.network = learner, learner.student
        self.settings = settings
        self.losses: list[float] = []

    def training_step(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        images, labels = (part.transpose(0, 1) for part in batch)
        logits = self.network(images.flatten(0, 1).permute(0, 3, 1, 2), VIEWS)
        losses = [
            segmentation_loss(view_logits, view_labels, self.settings.dice_weight)
            for view_logits, view_labels in zip(logits.chunk(2), labels, strict=True)
        ]
        loss = losses[0] + losses[1]
        self.losses.append(loss.item())
        if not math.isfinite(self.losses[-1]):
            raise InputError("training diverged; lower train.lr and train.trunk_lr")
        self.log("loss", loss, prog_bar=True, logger=False)
        return loss

    def on_train_batch_end(self, *_: object) -> None:
        if (self.trainer.num_training_batches - len(self.losses)) % _PASSES_AN_AVERAGE == 0:
            self.learner.update_average()

    def configure_optimizers(self) -> OptimizerLRScheduler:
        settings = self.settings
        parameters: list[dict[str, Any]] = [
            {"params": self.network.trunk.parameters(), "lr": settings.trunk_lr},
            {"params": self.network.heads.parameters()},
        ]
        optimizer: torch.optim.Optimizer
        if settings.optimizer == "sgd":
            optimizer = torch.optim.SGD(
                parameters, settings.lr, settings.momentum, weight_decay=settings.weight_decay
            )
        else:
            betas = (settings.momentum, 0.999)
            optimizer = torch.optim.AdamW(
                parameters, settings.lr, betas, weight_decay=settings.weight_decay, fused=True
            )
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, self._rate_factor)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def _rate_factor(self, step: int) -> float:
        warm_up = (step + 1) / max(self.settings.warm_up * self.settings.steps, step + 1)
        if self.settings.schedule == "constant":
            return warm_up
        return warm_up * (1 + math.cos(math.pi * step / self.settings.steps)) / 2


class _RoundBar(TQDMProgressBar):
    def __init__(self, description: str) -> None:
        super().__init__(refresh_rate=5)
        self.description = description

    def on_train_epoch_start(self, trainer: lightning.Trainer, *_: object) -> None:
        super().on_train_epoch_start(trainer)
        self.train_progress_bar.set_description(self.description)


def _freeze_early_layers(network: CoSegNet, stride: int) -> None:
    """They take the most time to train, and pretrained ones gain nothing from it."""
    if isinstance(network.trunk, LightTrunk) and network.settings.weights:
        for layer in network.trunk.early_layers(stride):
            layer.requires_grad_(False).eval()


@dataclass(frozen=True)
class Fit:
    losses: list[float]  # of each pass
    data_wait: float  # percent of the time


def seconds_a_pass(network: CoSegNet, settings: TrainSettings) -> float:
    """Time a copy of the network on blank crops."""
    network = deepcopy(network)
    _freeze_early_layers(network.train(), settings.frozen_stride)
    shape = 2 * settings.batch_size, settings.crop, settings.crop, 3
    images = torch.zeros(shape, device=network.device).permute(0, 3, 1, 2)
    with torch.random.fork_rng([network.device] if images.is_cuda else []):
        for _ in range(2):  # the first pass also sets up the kernels
            start = time.monotonic()
            network(images, VIEWS).mean().backward()
            images[0, 0, 0, 0].item()  # waits for the device
    return time.monotonic() - start


def fit(learner: Learner, crops: Crops, device: torch.device, description: str) -> Fit:
    """Train in place, and leave the network ready to predict."""
    settings, network = crops.settings, learner.student
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    trainer = lightning.Trainer(
        accelerator=device.type,
        devices=[device.index] if device.type == "cuda" else 1,
        max_epochs=1,
        accumulate_grad_batches=settings.accumulate,
        callbacks=[_RoundBar(description)],
        plugins=[LightningEnvironment()],  # one process, even inside a SLURM job
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
    )
    _freeze_early_layers(network.train(), settings.frozen_stride)
    module = RoundModule(learner, settings)
    batches, start = Batches(crops), time.monotonic()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning")
            trainer.fit(module, batches)
    except SystemExit:
        # Lightning answers a termination signal by exiting with 0, as if all had gone well.
        stop = SystemExit(128 + signal.SIGTERM) if trainer.received_sigterm else KeyboardInterrupt()
        raise stop from None
    network.zero_grad()
    network.to(device).eval()
    return Fit(module.losses, 100 * batches.seconds_waited / (time.monotonic() - start))
