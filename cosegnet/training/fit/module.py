"""The step and the optimiser of one round, as a Lightning module."""

import math
from typing import Any

import numpy as np
import pytorch_lightning as lightning
import torch
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor

from cosegnet.core.views import VIEWS, View
from cosegnet.training.collapse import diverged
from cosegnet.training.fit.averaging import PASSES_AN_UPDATE, AveragedModel
from cosegnet.training.fit.crops import Crops
from cosegnet.training.fit.losses import Total, box_loss, segmentation_loss
from cosegnet.training.fit.muon import Muon
from cosegnet.training.runs.snapshot import Progress


class RoundModule(lightning.LightningModule):
    def __init__(
        self, averaged: AveragedModel, crops: Crops, done: Progress, rank: int, total: Total
    ) -> None:
        super().__init__()
        self.settings, self.entropy = crops.settings, crops.entropy
        self.averaged, self.network = averaged, averaged.start_training(self.settings.frozen_stride)
        self.done, self.rank, self.total = done, rank, total
        self.losses = list(done.losses)

    def on_train_batch_start(self, *_: object) -> None:
        """Dropout depends only on which pass this is, so a resumed run repeats it."""
        entropy = [*self.entropy, 2, len(self.losses), self.rank]
        seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
        if self.device.type == "cuda":
            torch.cuda.manual_seed(seed)
        torch.default_generator.manual_seed(seed)

    def training_step(self, batch: tuple[Tensor, Tensor, Tensor]) -> Tensor:
        images, labels, boxes = (part.transpose(0, 1) for part in batch)
        logits, cells = self.network(images.flatten(0, 1).permute(0, 3, 1, 2), VIEWS)
        each = zip(VIEWS, images, logits.chunk(2), labels, strict=True)
        losses = [self.view_loss(*one) for one in each]
        if cells is not None:
            losses.append(box_loss(cells, boxes.flatten(0, 1), labels.flatten(0, 1), self.total))
        loss = torch.stack(losses).sum()
        self.losses.append(loss.item())
        if not math.isfinite(self.losses[-1]):
            raise diverged("the loss")
        self.log("loss", loss, prog_bar=True, logger=False)
        return loss

    def view_loss(self, view: View, images: Tensor, logits: Tensor, labels: Tensor) -> Tensor:
        return segmentation_loss(logits, labels, self.settings.dice_weight, self.total)

    def follow_with_average(self) -> None:
        if (self.settings.passes - len(self.losses)) % PASSES_AN_UPDATE == 0:
            self.averaged.update_average()

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [
            {"params": self.network.trunk.parameters(), "lr": self.settings.trunk_lr},
            {"params": self.network.heads.parameters()},
        ]

    def configure_optimizers(self) -> OptimizerLRScheduler:
        settings, parameters = self.settings, self.parameter_groups()
        optimizer: torch.optim.Optimizer
        if settings.optimizer == "sgd":
            optimizer = torch.optim.SGD(
                parameters, settings.lr, settings.momentum, weight_decay=settings.weight_decay
            )
        else:
            betas = (settings.momentum, 0.999)
            kind = Muon if settings.optimizer == "muon" else torch.optim.AdamW
            optimizer = kind(
                parameters, settings.lr, betas, weight_decay=settings.weight_decay, fused=True
            )
        if self.done.optimizer:
            optimizer.load_state_dict(self.done.optimizer)
        first = len(self.done.losses) // settings.accumulate
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: self._rate_factor(first + step)
        )
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def _rate_factor(self, step: int) -> float:
        warm_up = (step + 1) / max(self.settings.warm_up * self.settings.steps, step + 1)
        if self.settings.schedule == "constant":
            return warm_up
        return warm_up * (1 + math.cos(math.pi * step / self.settings.steps)) / 2
