import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

from cosegnet.errors import InputError
from cosegnet.network.model import CoSegNet, normalize
from cosegnet.pretrained import starting_network
from cosegnet.settings import NetworkSettings
from cosegnet.training.module import segmentation_loss
from cosegnet.views import VIEWS

LIGHT = NetworkSettings("light", "mobilenetv3_large_100", None, 8)
VGG = NetworkSettings("vgg16_fcn", "vgg16", None, 8)


@pytest.mark.parametrize("settings", [LIGHT, VGG])
def test_any_size_gives_a_full_map_and_stride_4_activations(settings):
    network, image = CoSegNet(settings).eval(), np.zeros((52, 76), np.uint8)
    assert network.person_probability(image, "thermal").shape == (52, 76)
    assert network.activations(image).shape[:2] == (13, 19)


def test_a_views_loss_reaches_the_trunk_and_only_its_own_head():
    network = CoSegNet(LIGHT).eval()
    network(torch.rand(2, 3, 64, 64) * 255, VIEWS)[1].mean().backward()
    parts = [network.trunk, *network.heads.values()]
    assert [any(p.grad.any() for p in part.parameters()) for part in parts] == [True, False, True]


def test_the_vgg_trunk_is_timms_conv3_3(tmp_path):
    reference = timm.create_model("vgg16", mlp_ratio=1 / 64)
    save_file(reference.state_dict(), tmp_path / "model.safetensors")
    network = starting_network(NetworkSettings("vgg16_fcn", "vgg16", str(tmp_path), 8))
    images = normalize(torch.rand(1, 3, 32, 32) * 255)
    torch.testing.assert_close(network.trunk(images)[0], reference.features[:16](images))
    for head in network.heads.values():
        assert torch.equal(head.stages[1][0].weight, reference.features[17].weight)
    with pytest.raises(InputError, match="cannot start resnet18 from"):
        starting_network(NetworkSettings("light", "resnet18", str(tmp_path), 8))


def test_the_loss_by_hand():
    labels = torch.tensor([[1.0, 1], [0, 1], [0, 1], [0, 1], [1, 0]])  # the last has no weight
    loss = segmentation_loss(torch.zeros(5), labels, dice_weight=2)
    assert loss.item() == pytest.approx(0.8 * np.log(2) + 2 * (1 - (2 * 0.5 + 1) / (2 + 1 + 1)))
