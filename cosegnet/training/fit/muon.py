"""Muon (Jordan et al. 2024), which steps equally far in every direction of a layer's momentum.

torch's own takes no convolutions, and works in bfloat16, which most CPUs only emulate.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

# Five rounds of this polynomial bring the singular values near 1.
_POLYNOMIAL, _ROUNDS = (3.4445, -4.775, 2.0315), 5
# The usual size of AdamW's steps, so that one rate serves both (Liu et al. 2025).
_STEP_SIZE = 0.2
_LEAST_SIDE = 8


class Muon(torch.optim.AdamW):
    """Biases, norms, depthwise filters and output layers are left to AdamW."""

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None and _mixes_channels(weight):
                    self._move(weight, group)
        super().step()
        return loss

    @torch.no_grad()
    def _move(self, weight: Tensor, group: dict[str, Any]) -> None:
        """Uses up the gradient, so that AdamW passes this weight by."""
        state, gradient, share = self.state[weight], weight.grad, group["betas"][0]
        assert gradient is not None
        if not state:  # AdamW loads no state without a step
            state |= {"step": torch.zeros(()), "momentum": torch.zeros_like(weight)}
        ahead = gradient.lerp(state["momentum"].lerp_(gradient, 1 - share), share)
        step = orthogonalized(ahead.flatten(1))
        weight.mul_(1 - group["lr"] * group["weight_decay"])
        weight.sub_(
            step.reshape(weight.shape), alpha=group["lr"] * _STEP_SIZE * max(step.shape) ** 0.5
        )
        weight.grad = None


def orthogonalized(matrix: Tensor) -> Tensor:
    """With the same singular vectors, and singular values from about 0.7 to 1.2."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalized(matrix.T).T
    # The rounds work on the small square of the shorter side, and are then applied at once.
    matrix = matrix / (matrix.norm() + 1e-12)
    square, (a, b, c) = matrix @ matrix.T, _POLYNOMIAL
    whole = torch.eye(len(square), device=square.device)
    for left in reversed(range(_ROUNDS)):
        factor = torch.addmm(square, square, square, beta=b, alpha=c)
        factor.diagonal().add_(a)
        whole = factor @ whole
        if left:
            square = factor @ square @ factor
    return whole @ matrix


def _mixes_channels(weight: Tensor) -> bool:
    return weight.ndim > 1 and min(weight.shape[:2]) >= _LEAST_SIDE
