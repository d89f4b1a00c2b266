"""Accuracy on real recordings. These tests download the default seed's weights."""

import csv

import numpy as np

from cosegnet.cli import main
from cosegnet.data.images import read_mask
from cosegnet.data.pairs import Pair, PairReader
from cosegnet.matching.rig import to_pixels, to_unit
from cosegnet.matching.rig_estimation import estimate_rig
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


def test_a_real_rig_with_unequal_views_is_estimated(real_data):
    root = real_data / "chessboard"
    files = zip(*(sorted((root / view).iterdir()) for view in VIEWS), strict=True)
    pairs = [Pair(color.stem, Views(color, thermal)) for color, thermal in files]
    rig = estimate_rig(PairReader(640).sample(pairs, 16))
    corners = np.loadtxt(
        root / "correspondences.csv", delimiter=",", skiprows=1, usecols=range(1, 5)
    )
    found = to_pixels(rig.thermal_to_color(to_unit(corners[:, :2], (160, 120))), (720, 1280))
    assert np.linalg.norm(found - corners[:, 2:], axis=1).mean() < 13
