from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file
from torch.nn import functional

from cosegnet.core.config import run_settings
from cosegnet.core.errors import InputError
from cosegnet.core.views import VIEWS
from cosegnet.inference.pretrained import starting_network
from cosegnet.method.network import packing
from cosegnet.method.network.convolution import RELU
from cosegnet.method.network.folding import folded, trial_images
from cosegnet.method.network.model import CoSegNet, normalize
from cosegnet.method.network.packing import packed
from cosegnet.method.network.predictor import Predictor
from cosegnet.training.fit.averaging import AveragedModel
from cosegnet.training.fit.losses import box_loss, segmentation_loss

LIGHT = run_settings(["network.weights=null", "network.width=8"]).network
VGG = run_settings(["network=vgg16_fcn", "network.weights=null", "network.width=8"]).network


@pytest.mark.parametrize("settings", [LIGHT, replace(LIGHT, backbone="resnet18", stride=8), VGG])
def test_any_size_gives_a_full_map_and_stride_4_activations(settings):
    network, image = Predictor(CoSegNet(settings)), np.zeros((52, 76), np.uint8)
    assert network.person_probability(image, "thermal").shape == (52, 76)
    assert network.activations(image).shape[:2] == (13, 19)


@pytest.mark.parametrize(
    ("backbone", "folds"),
    [("mobilenetv3_large_100", True), ("resnet18", True), ("resnetv2_18", False)],
)
def test_folding_keeps_the_function(backbone, folds):
    torch.manual_seed(0)
    network, images = CoSegNet(replace(LIGHT, backbone=backbone)), torch.rand(2, 3, 48, 64) * 255
    with torch.no_grad():
        for _ in range(30):  # moves the running statistics off their start
            network(images, VIEWS)
    fast = folded(network)
    (logits, cells), expected = fast(images, VIEWS), network.eval()(images, VIEWS)
    torch.testing.assert_close(logits, expected[0], atol=2e-3, rtol=0)
    torch.testing.assert_close(cells, expected[1], atol=2e-3, rtol=2e-3)
    assert any(isinstance(layer, torch.nn.BatchNorm2d) for layer in fast.modules()) != folds


def test_a_views_loss_reaches_the_trunk_and_only_its_own_head():
    network = CoSegNet(LIGHT).eval()
    sum(part[1].mean() for part in network(torch.rand(2, 3, 64, 64) * 255, VIEWS)).backward()
    parts = [network.trunk, *network.heads.values()]
    assert [any(p.grad.any() for p in part.parameters()) for part in parts] == [True, False, True]


def test_the_vgg_trunk_is_timms_conv3_3(tmp_path):
    reference = timm.create_model("vgg16", mlp_ratio=1 / 64)
    save_file(reference.state_dict(), tmp_path / "model.safetensors")
    network = starting_network(replace(VGG, weights=str(tmp_path)))
    images = normalize(torch.rand(1, 3, 32, 32) * 255)
    torch.testing.assert_close(network.trunk(images)[0], reference.features[:16](images))
    for head in network.heads.values():
        assert torch.equal(head.stages[1][0].weight, reference.features[17].weight)
    with pytest.raises(InputError, match="cannot start resnet18 from"):
        starting_network(replace(LIGHT, backbone="resnet18", weights=str(tmp_path)))


@pytest.mark.parametrize("global_gates", [False, True])
def test_only_global_gates_let_far_pixels_change_the_features(global_gates):
    torch.manual_seed(0)
    trunk = CoSegNet(replace(LIGHT, global_gates=global_gates)).trunk.eval()
    plain = torch.rand(1, 3, 32, 640)
    changed = plain.clone()
    changed[..., 500:] += 50
    near_corner = [trunk(images)[-1][..., 0] for images in (plain, changed)]
    assert torch.equal(*near_corner) != global_gates


@pytest.mark.parametrize(
    ("backbone", "last_early", "first_late"),
    [
        ("mobilenetv3_large_100", "blocks.1.1.bn3", "blocks.2.0.conv_pw"),
        ("resnet18", "layer1.1.bn2", "layer2.0.conv1"),
    ],
)
def test_early_layers_end_where_the_stride_grows(backbone, last_early, first_late):
    trunk = CoSegNet(replace(LIGHT, backbone=backbone)).trunk
    assert trunk.early_layers(4)[-1] is trunk.backbone.get_submodule(last_early)
    assert trunk.backbone.get_submodule(first_late) not in trunk.early_layers(4)
    assert trunk.early_layers(0) == []


def test_the_average_forgets_the_start_and_follows_the_student():
    averaged = AveragedModel(CoSegNet(LIGHT), average=True, is_pretrained=False)
    student, mean = (
        net.heads["color"].score.bias.data for net in (averaged.student, averaged.network)
    )
    seen = []
    for value in (7, 0):
        student.fill_(value)
        averaged.update_average()
        seen.append(mean.item())
    assert seen == pytest.approx([7, 1])


def test_the_loss_by_hand():
    labels = torch.tensor([[1.0, 1], [0, 1], [0, 1], [0, 1], [1, 0]])  # the last has no weight
    loss = segmentation_loss(torch.zeros(5), labels, dice_weight=2)
    assert loss.item() == pytest.approx(0.8 * np.log(2) + 2 * (1 - (2 * 0.5 + 1) / (2 + 1 + 1)))


def test_the_box_loss_is_zero_only_for_the_true_box_and_a_sure_score():
    boxes, labels = torch.zeros(1, 2, 2, 4), torch.zeros(1, 8, 8, 2)
    boxes[0, 0, 0], labels[..., 1], labels[0, 4:, 4:, 1] = torch.tensor([0, 0, 6, 10]), 1, 0
    cells = torch.tensor([2.0, 2, 4, 8, -20]).repeat(1, 2, 2, 1)
    cells[0, 0, 0, 4] = cells[0, 1, 1, 4] = 20  # the person, and a place that is unsure
    assert box_loss(cells, boxes, labels).item() == pytest.approx(0, abs=1e-6)
    for cell, value in (((0, 0, 0, 3), 3), ((0, 0, 0, 4), 0), ((0, 0, 1, 4), 0)):
        wrong = cells.clone()
        wrong[cell] = value
        assert box_loss(wrong, boxes, labels) > 0.05


def _with_moved_statistics(settings):
    torch.manual_seed(0)
    network = CoSegNet(settings)
    with torch.no_grad():
        for _ in range(30):
            network(torch.rand(2, 3, 48, 64) * 255, VIEWS)
    return network.eval().requires_grad_(False)


def _run(program, images):
    return [torch.from_numpy(one[None]) for one in program(images[0].movedim(0, 2).numpy())]


def _packed_and_plain(network, view="thermal"):
    plain = partial(folded(network).maps, views=[view])
    return packed(plain, trial_images(1, "cpu")), plain


@pytest.mark.parametrize("stride", [8, 16, 32])
def test_packing_keeps_the_function(stride):
    fast, plain = _packed_and_plain(_with_moved_statistics(replace(LIGHT, stride=stride)))
    for shape in ((32, 32), (64, 160)):
        images = torch.randn(1, 3, *shape)
        torch.testing.assert_close(_run(fast, images), plain(images), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    "settings", [replace(LIGHT, global_gates=True), replace(LIGHT, backbone="resnet18"), VGG]
)
def test_other_layers_are_left_to_torch(settings):
    assert _packed_and_plain(CoSegNet(settings))[0] is None


@pytest.mark.parametrize("shape", [(1, 1), (7, 3), (18, 29)])
@pytest.mark.parametrize(
    ("outputs", "size", "stride", "dilation", "groups"),
    [
        *((5, 1, 1, 1, 1), (1, 3, 1, 1, 1), (32, 3, 1, 2, 1), (56, 3, 2, 1, 1)),
        *((40, 5, 2, 1, 40), (40, 3, 1, 1, 40)),
    ],
)
def test_a_packed_convolution_is_torchs(outputs, size, stride, dilation, groups, shape):
    before, after = torch.nn.Conv2d(3, 40, 1), torch.nn.Conv2d(outputs, 9, 1, bias=False)
    main = torch.nn.Conv2d(40, outputs, size, stride, size // 2 * dilation, dilation, groups)
    beside = torch.nn.Conv2d(3, 9, 1)

    def maps(images):
        narrow = after(functional.hardswish(main(functional.relu(before(images)))))
        wider = functional.interpolate(narrow, images.shape[2:], mode="bilinear")
        return [functional.relu(beside(images) + wider), narrow]

    images = 4 * torch.randn(1, 3, *shape)
    with torch.no_grad():
        fast = packed(maps, torch.randn(1, 3, 8, 8))
        torch.testing.assert_close(_run(fast, images), maps(images), atol=1e-4, rtol=0)


def test_a_packing_that_changes_the_function_is_not_used(monkeypatch):
    monkeypatch.setitem(packing.ACTIVATIONS, functional.hardswish, RELU)
    assert _packed_and_plain(_with_moved_statistics(LIGHT))[0] is None
