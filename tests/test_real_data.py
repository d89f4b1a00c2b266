"""Accuracy on real recordings. These tests download the default seed's weights."""

import csv

import numpy as np
import pytest
import torch

from cosegnet import CoSegmenter
from cosegnet.cli import main
from cosegnet.config import run_settings
from cosegnet.data.decoding import read_mask
from cosegnet.data.pairing import pair_folders
from cosegnet.data.reader import PairReader
from cosegnet.data.synthetic import SyntheticScene, SyntheticSettings
from cosegnet.imaging import resize, sample
from cosegnet.matching.rig_estimation import estimate_rig
from cosegnet.network.model import CoSegNet
from cosegnet.seeds.factory import Seeds
from cosegnet.views import VIEWS, Views
from tests.support import pooled_iou


def predict_without_a_model(root, name, out, *more):
    inputs = [f"--{view}={root / view / name}.jpg" for view in VIEWS]
    assert main(["predict", *inputs, f"--out={out}", *more]) == 0
    return [read_mask(out / view / f"{name}.png") for view in VIEWS]


def test_one_street_pair_needs_no_training(real_data, tmp_path):
    root, name = real_data / "street/val", "00529D"
    masks = predict_without_a_model(root, name, tmp_path, "--save-flow")
    assert pooled_iou(masks, [read_mask(root / f"{v}_masks/{name}.png") for v in VIEWS]) > 40
    with (root / "correspondences.csv").open() as file:
        points = np.float32([row[1:5] for row in csv.reader(file) if row[0] == name])
    flow = np.load(tmp_path / f"flow/{name}.npz")["flow_thermal_to_color"]
    x, y = points[:, :2].astype(int).T
    assert np.linalg.norm(points[:, :2] + flow[y, x] - points[:, 2:], axis=1).mean() < 7


def test_vap_people_are_found_and_an_empty_room_stays_empty(real_data, tmp_path):
    people = predict_without_a_model(real_data / "vap_samples", "s1_48f27b1908e11023", tmp_path)
    empty = predict_without_a_model(real_data / "vap_samples", "s3_95e1db1989225e61", tmp_path)
    assert all(mask.mean() > 0.02 for mask in people)
    assert not any(mask.any() for mask in empty)


def test_a_real_rig_with_unequal_views_is_estimated_and_matched(real_data):
    root, reader = real_data / "chessboard", PairReader(640)
    pairs = {pair.name: pair for pair in pair_folders(Views(root / "color", root / "thermal"))}
    rig = estimate_rig(reader.sample(list(pairs.values()), 16))
    settings = run_settings(["network.weights=null"])
    segmenter = CoSegmenter.assemble(settings, CoSegNet(settings.network).eval(), rig)
    rows = np.loadtxt(root / "correspondences.csv", str, delimiter=",", skiprows=1)
    errors = []
    for name in np.unique(rows[:, 0])[::2]:
        thermal, color = np.hsplit(rows[rows[:, 0] == name, 1:].astype(np.float32), 2)
        flow = segmenter.predict(*pairs[name].paths).flow_thermal_to_color
        errors.append(np.linalg.norm(thermal + sample(flow, thermal[None])[0] - color, axis=1))
    assert np.mean(errors) < 8


@pytest.mark.usefixtures("real_data")  # for the download
@pytest.mark.parametrize("scene", [1, 3], ids=["turned one way", "turned the other"])
def test_the_default_seed_finds_a_person_who_lies_down(scene):
    frame = SyntheticScene(scene, SyntheticSettings(frames=240)).render(200)
    seed = Seeds(run_settings().seed, None, torch.device("cpu")).for_footage([], None)(None)
    found = resize(seed.person_probability(resize(frame.color, (480, 640)), "color"), (240, 320))
    assert pooled_iou([found > 0.5], [frame.color_mask]) > 60
