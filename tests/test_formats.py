"""Files that earlier releases wrote. `formats/README.md` says how they were made."""

from pathlib import Path

import numpy as np
import pytest
import torch

from cosegnet import CoSegmenter, InputError
from cosegnet.checkpoint import Checkpoint
from cosegnet.data.decoding import read_probability

VERSION_1 = Path(__file__).with_name("formats") / "version_1"
VERSION_2 = VERSION_1.with_name("version_2")


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("folder", [VERSION_1, VERSION_2], ids=lambda folder: folder.name)
def test_an_earlier_checkpoint_predicts_what_it_did(folder, saved_again, tmp_path):
    path = folder / "model.ckpt"
    if saved_again:
        Checkpoint.load(path).save(path := tmp_path / "model.ckpt")
    result = CoSegmenter.load(path).predict(VERSION_1 / "color.jpg", VERSION_1 / "thermal.jpg")
    for view in ("color", "thermal"):
        expected = read_probability(folder / f"{view}_probability.png")
        assert (expected > 0.5).mean() > 0.02
        assert np.abs(getattr(result, f"{view}_probability") - expected).mean() < 5e-4


def test_an_earlier_checkpoint_keeps_its_crf_for_one_camera():
    result = CoSegmenter.load(VERSION_2 / "model.ckpt").predict(None, VERSION_1 / "thermal.jpg")
    expected = read_probability(VERSION_2 / "alone_probability.png")
    assert np.abs(result.thermal_probability - expected).mean() < 5e-4


def test_damaged_trust_weights_are_refused(tmp_path):
    Checkpoint.load(VERSION_1 / "model.ckpt").save(path := tmp_path / "model.ckpt")
    torch.save(torch.load(path, weights_only=True) | {"trust": {"weights": (1.0,)}}, path)
    with pytest.raises(InputError, match=r"model\.ckpt: trust needs"):
        CoSegmenter.load(path)
