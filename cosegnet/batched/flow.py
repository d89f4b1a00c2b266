"""The flow solver's kernels for (N, H, L, L, W) cost volumes."""

import torch
from torch import Tensor

from cosegnet.matching import solver


@solver.correlate.register
def _correlate(source: Tensor, target: Tensor, labels: int, pool: int) -> Tensor:
    count, _, rows, columns = source.shape
    cells, others = source.permute(0, 2, 3, 1), target.transpose(1, 2)
    shifted = torch.arange(columns + labels - 1, device=source.device).unfold(0, labels, 1)
    costs = []
    for v in range(labels):
        # Every cell of a row against every cell of the other row; the band is what lies in reach.
        band = (cells @ others[:, v : v + rows]).take_along_dim(shifted[None, None], 3)
        nodes = band.reshape(count, rows // pool, pool, columns // pool, pool, labels).mean((2, 4))
        costs.append(-nodes.transpose(2, 3))
    return torch.stack(costs, dim=2)


@solver.messages.register
def _messages(evidence: Tensor, alpha: float, truncation: float) -> Tensor:
    shifts = torch.arange(evidence.shape[2], device=evidence.device)
    penalty = (alpha * (shifts[:, None] - shifts).abs()).clamp(max=truncation)
    down_and_up = torch.cat([evidence, evidence.flip(1)])
    arriving = [torch.zeros_like(down_and_up[:, 0])]
    for row in down_and_up.unbind(1)[:-1]:
        belief = arriving[-1] + row
        belief = (belief[:, :, None] + penalty[:, :, None]).amin(3)
        belief = (belief[:, None] + penalty[:, :, None, None]).amin(2)
        arriving.append(belief - belief[:, :1, :1])
    down, up = torch.stack(arriving, dim=1).chunk(2)
    return down + up.flip(1)
