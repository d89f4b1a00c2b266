"""Predicting with the recent average of the weights, which is steadier than the latest ones."""

from copy import deepcopy

import torch

from cosegnet.network.model import CoSegNet

# The average looks back over about a sixth of all steps so far, so later rounds differ ever less.
_RECENCY = 5


class Learner:
    """Holds the `student` that is trained. With `average`, `network` follows it, over all rounds.

    This is Shamir and Zhang's polynomial-decay averaging (ICML 2013).
    """

    def __init__(self, network: CoSegNet, average: bool) -> None:
        self.network = network
        self.student = deepcopy(network) if average else network
        self._updates = 0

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
