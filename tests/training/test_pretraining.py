"""The start that stands in for the paper's VOC-trained FCN, and the presets that use it."""

import logging
from dataclasses import asdict

import cv2
import numpy as np
import pytest
import torch
from torch.nn import functional

from cosegnet.cli import main
from cosegnet.core.config import run_settings
from cosegnet.core.errors import InputError
from cosegnet.core.folders import dotted
from cosegnet.core.settings import PretrainSettings
from cosegnet.inference.checkpoint import Checkpoint
from cosegnet.method.network.vgg import FcnHead
from cosegnet.training.fit.pretraining import fit_scores
from cosegnet.training.labels import UNSURE
from tests.support import pooled_iou, read_json, train

TINY_PAPER = [
    *("+experiment=vap_demo", "network.width=8", "size=96", "train.crop=64", "train.steps=1"),
    *("train.accumulate=1", "matcher.radius=4"),
]


def maps_of(people):
    """As a head's: dead channels, noisy ones, and one with the people, far from unit scale."""
    height, width = people.shape
    maps = [
        torch.zeros(1, channels, height // stride, width // stride)
        for channels, stride in ((256, 8), (512, 16))
    ]
    for level in maps:
        level[:, :3].uniform_(0, 50)
    maps[0][0, 3] = 300 + 40 * functional.avg_pool2d(torch.tensor(people)[None], 8)[0]
    return maps


def person_at(left, shape=(64, 96)):
    people = np.zeros(shape, np.float32)
    people[8:56, left : left + 24] = 1
    return people


def found_after_fitting(truths, labels, unseen):
    torch.manual_seed(0)
    head, settings = FcnHead(8, None), PretrainSettings(len(labels), 60, 1e-3)
    fit_scores(head, [maps_of(truth) for truth in truths], labels, settings)
    logits = functional.interpolate(head.scored(maps_of(unseen)), unseen.shape, mode="bilinear")
    return logits[0, 0].detach().numpy() > 0


def test_the_fitted_scores_find_people_in_raw_maps_of_any_size():
    truths = [person_at(left, (64, width)) for left in range(0, 72, 8) for width in (96, 128)]
    unseen = person_at(104, (96, 160))
    found = found_after_fitting(truths, truths, unseen)
    assert found[unseen > 0].mean() > 0.98
    # With the classes balanced, it errs outwards, but by a pixel at most.
    assert not found[cv2.dilate(unseen, np.ones((3, 3))) == 0].any()


def test_unsure_people_are_not_fitted_as_background():
    truths = [person_at(left) for left in range(0, 72, 8)] * 3
    labels = [truth if index % 4 == 0 else truth * UNSURE for index, truth in enumerate(truths)]
    unseen = person_at(40)
    assert pooled_iou([found_after_fitting(truths, labels, unseen)], [unseen > 0]) > 80


@pytest.mark.usefixtures("real_data")  # it downloads VGG's weights
def test_the_papers_recipe_gets_going_only_with_it(pairs_root, tmp_path, capsys):
    paper = *TINY_PAPER, "network.weights=timm/vgg16.tv_in1k"
    assert train(pairs_root, tmp_path / "with", *paper, "pretrain={pairs:6,iterations:40}") == 0
    scores = read_json(tmp_path / "with/metrics.json")["rounds"][1]["scores"]
    assert scores["thermal"]["iou_unfused"] > 40
    assert train(pairs_root, tmp_path / "without", *paper, "pretrain=none") == 2
    assert "finds nobody" in capsys.readouterr().err


@pytest.mark.usefixtures("barely_trained")
def test_a_checkpoints_scores_are_fitted_again_only_on_request(few_pairs, tmp_path):
    def has_scores(name, *overrides):
        assert (
            train(few_pairs, tmp_path / name, *TINY_PAPER, "size=64", "train.lr=0", *overrides) == 0
        )
        network = Checkpoint.load(tmp_path / name / "model.ckpt").network
        return network.heads["thermal"].scores[0].weight.any()

    start = f"checkpoint={tmp_path / 'first/model.ckpt'}"
    assert not has_scores("first", "pretrain=none")
    assert not has_scores("kept", start)
    assert has_scores("fitted", start, "pretrain.iterations=2")


def test_vap_demo_cuts_only_sizes_and_counts():
    paper, demo = (
        dotted(asdict(run_settings([f"+experiment={name}"]))) for name in ("vap_iter4", "vap_demo")
    )
    assert demo["data.source"] == "synthetic" and demo["wandb.media"]
    assert {key for key in paper if paper[key] != demo[key]} <= {
        *("run_dir", "data.source", "data.train_frames", "data.test_frames"),
        *("size", "train.crop", "train.steps", "network.width"),
    }


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["vap_iter4", "vap_demo"])
def test_a_cpu_hears_the_cost_before_anything_is_fetched(preset, tmp_path, monkeypatch, caplog):
    def first_download(*_):
        said.extend(r.getMessage() for r in caplog.records if r.levelno >= logging.WARNING)
        raise InputError("stopped here")

    said = []
    monkeypatch.setattr("cosegnet.training.inputs.data_root", first_download)
    monkeypatch.setattr("huggingface_hub.snapshot_download", first_download)
    assert main(["train", f"+experiment={preset}", "device=cpu", f"run_dir={tmp_path}"]) == 2
    if preset == "vap_iter4":
        (notice,) = said
        assert "+experiment=vap_demo" in notice and (" h on" in notice or " days on" in notice)
    else:
        assert not said
