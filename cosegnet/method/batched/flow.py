"""The matcher's kernels, for (N, H, L, L, W) cost volumes and (N, H, W, C) flows."""

import torch
from torch import Tensor
from torch.nn import functional

from cosegnet.method.matching import edge_filter, solver


@solver.correlate.register
def _correlate(source: Tensor, target: Tensor, labels: int, pool: int) -> Tensor:
    def blocks(planes: Tensor, apart: int) -> Tensor:
        """(N, H, blocks, values): `pool` x `pool` cells each, starting `apart` columns apart."""
        return planes.unfold(2, pool, pool).unfold(3, pool, apart).movedim(1, 3).flatten(3)

    nodes, costs = blocks(source, pool) / -(pool**2), []
    for v in range(labels):
        # Every node of a row against every block of the other row; the band is what lies in reach.
        products = nodes @ blocks(target[:, :, v : v + source.shape[2]], 1).mT
        costs.append(products.unfold(3, labels, pool).diagonal(dim1=2, dim2=3).clone())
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


@solver.turned.register
def _turned(volume: Tensor) -> Tensor:
    return volume.swapaxes(-4, -1)


@solver.lowest_label.register
def _lowest_label(volume: Tensor) -> Tensor:
    return volume.flatten(2, 3).argmin(2)


@edge_filter.row_positions.register
def _row_positions(guide: Tensor, pixels_a_level: float) -> Tensor:
    steps = 1 + pixels_a_level * guide.float().diff(dim=2).abs().sum(-1)
    return functional.pad(steps.cumsum(2), (1, 0)).contiguous()


@edge_filter.row_means.register
def _row_means(values: Tensor, positions: Tensor, radius: float) -> Tensor:
    start = torch.searchsorted(positions, positions - radius)[..., None]
    stop = torch.searchsorted(positions, positions + radius)[..., None]
    sums = functional.pad(values.cumsum(2), (0, 0, 1, 0))
    return (sums.take_along_dim(stop, 2) - sums.take_along_dim(start, 2)) / (stop - start)
