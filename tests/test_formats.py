"""Files that earlier releases wrote. `formats/README.md` says how they were made."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from cosegnet import CoSegmenter, InputError
from cosegnet.checkpoint import Checkpoint
from cosegnet.data.decoding import read_probability
from tests.support import error_line, read_json, train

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


def test_a_run_folder_of_version_1_is_whole_and_can_be_extended(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(VERSION_1.with_name("run_version_1"), tmp_path / "site"))
    run = Path("run")
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    first_rounds = read_json(run / "metrics.json")["rounds"]
    settings = "size=64", "train.crop=64", "network.backbone=test_efficientnet", "network.width=8"
    shutil.copytree("pairs", "others")
    assert train("others", run, *settings) == 2
    assert "data.root was pairs" in error_line(capsys)
    assert train("pairs", run, *settings) == 0
    assert [p.name for p, old in before.items() if p.read_bytes() != old] == ["config.yaml"]
    assert train("pairs", run, *settings, "rounds=2") == 0
    assert read_json(run / "metrics.json")["rounds"][:2] == first_rounds
    assert Checkpoint.load(run / "model.ckpt").round == 2
    assert (run / "rounds/1/masks/color/0.png").read_bytes() == before[run / "labels/color/0.png"]


def test_a_run_folder_from_a_later_release_is_refused(pairs_root, tmp_path, capsys):
    (tmp_path / "config.yaml").write_text("# cosegnet run folder, format version 99\n")
    assert train(pairs_root, tmp_path) == 2
    assert "upgrade cosegnet" in error_line(capsys)
