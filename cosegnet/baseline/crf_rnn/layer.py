"""Mean-field steps as a recurrent layer, with learned kernel weights and label compatibility."""

import torch
from torch import Tensor, nn

from cosegnet.fusion.batched_crf import patch_kernels
from cosegnet.fusion.crf import CrfParameters
from cosegnet.fusion.regions import Patch

# The paper's: fewer steps in training keep the gradients from vanishing.
_TRAINING_STEPS, _PREDICTING_STEPS = 5, 10


class CrfLayer(nn.Module):
    """The paper's algorithm 1 for two labels, background and person.

    It starts as `dense_crf` with `start`'s weights. The kernels' widths are not learned.
    """

    def __init__(self, start: CrfParameters) -> None:
        super().__init__()
        self.start = start
        weights = [[start.bilateral_weight] * 2, [start.spatial_weight] * 2]
        self.weights = nn.Parameter(torch.tensor(weights))  # by kernel, and then by label
        self.compatibility = nn.Parameter(1 - torch.eye(2))  # Potts's, to begin with

    def forward(self, unary: Tensor, images: Tensor) -> Tensor:
        """(N, H, W) person log-odds and (N, H, W, 3) levels from 0 to 255, to refined log-odds."""
        kernels = patch_kernels([Patch(unary, images, self.start.bilateral_sigma)], self.start)
        # A message for each label pulls towards a person by what it costs the background more.
        pulls = self.weights * (self.compatibility[0] - self.compatibility[1])
        # The labels' probabilities sum to 1, so one filtering in each step serves both.
        fixed = unary.flatten()
        logits, ones = fixed, torch.ones_like(fixed)
        for kernel, (background, _) in zip(kernels, pulls, strict=True):
            fixed = fixed + background * kernel(ones)
        for _ in range(_TRAINING_STEPS if self.training else _PREDICTING_STEPS):
            probability, logits = logits.sigmoid(), fixed
            for kernel, (background, person) in zip(kernels, pulls, strict=True):
                logits = logits + (person - background) * kernel(probability)
        return logits.view_as(unary)
