"""The network in training, and the recent average of its weights, which predicts more steadily."""

from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor

from cosegnet.method.network.light import LightTrunk
from cosegnet.method.network.model import CoSegNet

PASSES_AN_UPDATE = 10
# The average looks back over about a sixth of all steps so far, so later rounds differ ever less.
_RECENCY = 5


@dataclass(frozen=True)
class ModelState:
    network: dict[str, Tensor]
    student: dict[str, Tensor]
    updates: int


class AveragedModel:
    """Holds the `student` that is trained. With `average`, `network` follows it, over all rounds.

    This is Shamir and Zhang's polynomial-decay averaging (ICML 2013).
    """

    def __init__(self, network: CoSegNet, average: bool, is_pretrained: bool) -> None:
        self.network, self.is_pretrained = network, is_pretrained
        self.student = deepcopy(network) if average else network
        self._updates = 0

    def start_training(self, frozen_stride: int) -> CoSegNet:
        """The student. Early layers take the most time, and pretrained ones gain nothing."""
        trunk = self.student.train().trunk
        if isinstance(trunk, LightTrunk) and self.is_pretrained:
            for layer in trunk.early_layers(frozen_stride):
                layer.requires_grad_(False).eval()
        return self.student

    def state(self) -> ModelState:
        network, student = (
            {name: value.cpu() for name, value in one.state_dict().items()}
            for one in (self.network, self.student)
        )
        return ModelState(network, student, self._updates)

    def load(self, state: ModelState) -> None:
        self.network.load_state_dict(state.network)
        self.student.load_state_dict(state.student)
        self._updates = state.updates

    @torch.no_grad()
    def update_average(self) -> None:
        if self.student is self.network:
            return
        self._updates += 1
        share = (_RECENCY + 1) / (_RECENCY + self._updates)
        latest = self.student.state_dict()
        for name, mean in self.network.state_dict().items():
            if mean.is_floating_point():
                mean.lerp_(latest[name].to(mean.device), share)
