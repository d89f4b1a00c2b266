from copy import deepcopy

import pytest
import torch
from torch import nn

from cosegnet.training.fit.muon import Muon, orthogonalized


@pytest.mark.parametrize("shape", [(16, 200), (200, 16)])
def test_every_direction_of_a_step_gets_about_the_same_size(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    matrix = 1e-4 * left @ torch.logspace(0, -2, 16).diag() @ right
    sizes = left.T @ orthogonalized(matrix) @ right.T
    assert sizes.diag().min() > 0.6 and sizes.diag().max() < 1.3
    torch.testing.assert_close(sizes, sizes.diag().diag(), atol=0.01, rtol=0)


def test_a_gradient_of_low_rank_or_of_zero_gives_a_bounded_step():
    torch.manual_seed(0)
    assert torch.linalg.matrix_norm(orthogonalized(torch.randn(112, 1) * torch.randn(672)), 2) < 1.3
    assert not orthogonalized(torch.zeros(8, 8)).any()


def test_it_fits_every_layer_and_goes_on_from_a_saved_state():
    torch.manual_seed(0)
    start = nn.Sequential(nn.Conv2d(8, 16, 3), nn.Conv2d(16, 16, 3, groups=16), nn.Conv2d(16, 1, 1))
    start.to(memory_format=torch.channels_last)
    images = torch.randn(4, 8, 6, 6)

    def train(network, steps, state=None):
        optimizer = Muon(network.parameters(), 0.02, fused=True)
        if state:
            optimizer.load_state_dict(state)
        for _ in range(steps):
            optimizer.zero_grad()
            (loss := (network(images) - images[:, :1, 2:4, 2:4]).square().mean()).backward()
            optimizer.step()
        return loss, optimizer.state_dict()

    whole, cut = deepcopy(start), deepcopy(start)
    assert train(whole, 60)[0] < 0.01
    train(cut, 40, train(cut, 20)[1])
    torch.testing.assert_close(cut.state_dict(), whole.state_dict(), atol=0, rtol=0)
    assert not any(map(torch.equal, start.parameters(), whole.parameters(), strict=True))
