import time
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
import torch
import torchvision
from torch import nn

from cosegnet.core.config import run_settings
from cosegnet.core.errors import InputError
from cosegnet.core.hub import model_folder
from cosegnet.core.threads import in_order
from cosegnet.core.views import Views
from cosegnet.data.io.reader import PairReader
from cosegnet.data.pairs import Pair
from cosegnet.inference.teachers.background import BackgroundTeacher
from cosegnet.inference.teachers.cache import CachedModel, in_memory
from cosegnet.inference.teachers.detection.int8 import has_int8, use_int8
from cosegnet.inference.teachers.factory import Teachers
from tests.support import texture


def build(*overrides, pairs=()):
    seeds = Teachers(run_settings(overrides), torch.device("cpu"))
    return seeds.for_pairs(pairs, PairReader(64))(Pair("a", None))


def test_background_subtraction_finds_what_moved_despite_automatic_gain():
    room = texture(60, 80) // 2
    seed = BackgroundTeacher([Views(np.dstack([room] * 3), room)] * 5, threshold=40)
    frame = (room * 0.6 + 50).astype(np.uint8)
    frame[20:40, 30:40] = 200
    found = seed.person_probability(frame, "thermal") > 0.5
    assert found[21:39, 31:39].all()
    found[18:42, 28:42] = False
    assert not found.any()


def test_background_subtraction_needs_a_recording():
    with pytest.raises(InputError, match=r"at least 5 pairs .* has 1 from short"):
        build("seed=background", pairs=[Pair("a", Views(Path("short/a.png"), Path("b.png")))])


def test_the_cache_goes_by_content_and_survives_damage(tmp_path):
    calls = []

    class Counting:
        def person_probability(self, image, view):
            calls.append(view)
            return image / np.float32(255)

    def ask(image, fingerprint="a"):
        return CachedModel(Counting, fingerprint, tmp_path).person_probability(image, "thermal")

    image = texture(20, 20)
    assert np.array_equal(ask(image), ask(image.copy()))
    assert len(calls) == 1
    next(tmp_path.iterdir()).write_bytes(b"half a file")
    np.testing.assert_allclose(ask(image), image / 255, atol=1e-4)
    ask(image + 1), ask(image, "other settings")
    assert len(calls) == 4


def test_threads_that_ask_the_same_share_one_answer():
    calls = []

    @in_memory
    def doubled(number):
        calls.append(number)
        time.sleep(0.05)
        return 2 * number

    assert list(in_order(doubled, [1, 1, 2, 1], workers=4)) == [2, 2, 4, 2]
    assert sorted(calls) == [1, 2]


@pytest.mark.skipif(not has_int8(torch.device("cpu")), reason="needs an x86 processor with AVX2")
@pytest.mark.parametrize("low", [0, -1, 0.9])  # after a ReLU; signed; and all near the top
@torch.inference_mode()
def test_layers_in_8_bits_agree_with_the_plain_ones(low):
    torch.manual_seed(0)
    layers = nn.Conv2d(64, 96, 3, 2, 1), nn.Conv2d(96, 8, 1, bias=False), nn.Linear(64, 5)
    layers[0].weight[0] = 0.05  # the largest sums, which must not overflow
    fast = deepcopy(plain := nn.ModuleList(layers))
    use_int8(fast)
    shapes = (2, 64, 9, 12), (1, 96, 1, 1), (2, 3, 64)
    for one, other, shape in zip(fast, plain, shapes, strict=True):
        assert type(one) is not type(other)
        for maps in (torch.empty(shape).uniform_(low, 1), torch.zeros(shape)):
            expected = other(maps)
            error = (one(maps) - expected).norm()
            assert one(maps).shape == expected.shape and error <= 0.03 * expected.norm()


def test_the_fcn_seed_reads_vocs_person_class_from_a_local_file(tmp_path):
    model = torchvision.models.segmentation.fcn_resnet50(weights_backbone=None, aux_loss=True)
    with torch.no_grad():
        model.classifier[-1].weight.zero_()
        model.classifier[-1].bias.zero_()[15] = np.log(60)
    torch.save(model.state_dict(), tmp_path / "fcn.pth")
    seed = build("seed=fcn", f"seed.weights={tmp_path / 'fcn.pth'}")
    probability = seed.person_probability(texture(40, 56), "thermal")
    np.testing.assert_allclose(probability, np.full((40, 56), 60 / (60 + 20)), atol=1e-4)


def test_a_foreign_fcn_file_is_named(tmp_path):
    (tmp_path / "notes.pth").write_text("not weights")
    seed = build("seed=fcn", f"seed.weights={tmp_path / 'notes.pth'}")
    with pytest.raises(InputError, match=r"notes\.pth"):
        seed.person_probability(texture(40, 56), "thermal")


def test_cached_weights_cause_no_request_and_missing_ones_one_line(tmp_path, monkeypatch):
    (tmp_path / "config.json").touch()

    def hub(name, local_files_only=False, **_):
        if not local_files_only:
            raise ConnectionError("no route\nand a long trace")
        return str(tmp_path)

    monkeypatch.setattr("huggingface_hub.snapshot_download", hub)
    with pytest.raises(InputError, match=r"weights some/model \(no route\)"):
        model_folder("some/model")
    (tmp_path / "model.safetensors").touch()
    assert model_folder("some/model") == tmp_path
