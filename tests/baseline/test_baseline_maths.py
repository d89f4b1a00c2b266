"""Each of the paper's equations against a case worked by hand."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

from cosegnet.baseline import classifier, descriptors
from cosegnet.baseline.background import DepthBackground
from cosegnet.baseline.mixtures import CellModel
from cosegnet.baseline.overlap import as_regions, frame_overlap, mean_overlap
from cosegnet.baseline.protocol import run_fold
from cosegnet.baseline.regions import Blob, box_overlap, find_regions
from cosegnet.baseline.samples import Samples
from cosegnet.baseline.stacking import coarse_to_fine, naive_fusion, vote
from cosegnet.baseline.tags import OBJECT, SUBJECT, UNKNOWN, tag
from cosegnet.core.arrays import pixel_grid
from cosegnet.core.config import run_settings
from cosegnet.registration.camera import Camera
from tests.support import QUICK_BASELINE, texture

SETTINGS = run_settings(QUICK_BASELINE).baseline
CAMERA = Camera(np.array([[300.0, 0, 79.5], [0, 300, 59.5], [0, 0, 1]]), np.zeros(5), (120, 160))


def boxes(*spans):
    labels = np.zeros((120, 160), np.uint8)
    for number, (top, bottom, left, right) in enumerate(spans, 1):
        labels[top:bottom, left:right] = number
    return labels


WHOLE = Blob.of(boxes((20, 100, 40, 120)) > 0)


def test_the_background_does_not_adapt_and_ignores_flicker():
    rng = np.random.default_rng(0)

    def room():
        depth = rng.normal(3000, 15, (120, 160)).astype(np.uint16)
        depth[:, :20] *= rng.random((120, 20)) < 0.5
        depth[:30, 100:] = 0
        return depth

    background, person = DepthBackground([room() for _ in range(12)], 4), boxes((10, 90, 110, 130))
    for _ in range(300):
        found = background.foreground(np.where(person, np.uint16(2500), room()))
    assert found[person > 0].all() and found[person == 0].mean() < 0.002


def test_otsu_splits_again_until_each_person_is_alone():
    people = boxes((10, 90, 20, 60), (20, 100, 50, 90), (30, 110, 80, 120), (2, 5, 140, 143))
    depth = np.uint16([3900, 3000, 2300, 1600, 1000])[people]
    depth[50, 30] = 0
    found = find_regions(people > 0, depth, SETTINGS.regions)
    assert len(found) == 3
    for blob in found:
        (number,) = set(people[blob.window][blob.mask]) - {0}
        assert blob.mask.sum() == pytest.approx((people == number).sum(), rel=0.01)


def test_a_person_seen_from_above_stays_whole_unless_the_paper_is_followed():
    person = boxes((10, 110, 60, 90)) > 0
    depth = np.tile(2000 + 8 * np.arange(120, dtype=np.uint16)[:, None], 160)
    papers = replace(SETTINGS.regions, step=0)
    assert [len(find_regions(person, depth, s)) for s in (SETTINGS.regions, papers)] == [1, 2]


def test_equation_6_tags_by_the_boxes_overlap():
    person = Blob.of(boxes((0, 10, 0, 10)) > 0)
    others = [Blob.of(boxes((0, rows, 0, 10)) > 0) for rows in (1, 2, 6)]
    overlaps = [box_overlap(other, person) for other in others]
    assert overlaps == [0.1, 0.2, 0.6]
    assert [tag(overlap, 0.1, 0.6) for overlap in overlaps] == [OBJECT, UNKNOWN, SUBJECT]


def test_equations_7_and_8_on_a_tilted_plane():
    inclination, azimuth = np.radians([30, 200])  # bins 2 of 0-90 and 4 of 0-360 degrees
    normal = np.append(
        np.sin(inclination) * np.array([np.cos(azimuth), np.sin(azimuth)]), -np.cos(inclination)
    )
    rays = CAMERA.at_depth(pixel_grid((120, 160)).reshape(-1, 2), 1.0)
    depth = np.rint(2000 * normal[2] / (rays @ normal)).reshape(120, 160).astype(np.uint16)
    normals, known = descriptors.surface_normals(depth, WHOLE, CAMERA)
    np.testing.assert_allclose(normals[known], np.tile(normal, (80 * 80, 1)), atol=0.02)
    own, mirrored = descriptors.hon(depth, WHOLE, CAMERA)
    np.testing.assert_allclose(own, np.tile(np.eye(16)[2] + np.eye(16)[8 + 4], (4, 1)), atol=1e-9)
    np.testing.assert_allclose(mirrored[0], np.eye(16)[2] + np.eye(16)[8 + 7], atol=1e-9)


def test_hof_weighs_signed_directions_by_speed():
    flow = np.zeros((120, 160, 2), np.float32)
    flow[20:40, 40:80], flow[40:60, 40:80] = (12, 9), (-4, -3)  # 37 and 217 degrees, 15 and 5 px
    own, _ = descriptors.hof(flow, WHOLE)
    np.testing.assert_allclose(own, [[0.75, 0, 0, 0, 0.25, 0, 0, 0], *np.zeros((3, 8))], atol=1e-6)


def test_optical_flow_leads_to_the_following_frame():
    flow = descriptors.optical_flow(texture(120, 160), np.roll(texture(120, 160), 4, 1), 80)
    np.testing.assert_allclose(np.median(flow, axis=(0, 1)), (2, 0), atol=0.3)


def test_hiog_is_levels_and_then_gradient_directions():
    thermal = np.where(boxes((0, 30, 0, 160)), 200, 40).astype(np.uint8)  # a quarter of the cell
    levels, directions = descriptors.hiog(thermal, WHOLE)[0, 0].reshape(2, 8)
    np.testing.assert_allclose(levels, [0, 0.75, 0, 0, 0, 0, 0.25, 0], atol=1e-9)
    assert directions[3:5].sum() == pytest.approx(1)  # 90 degrees lies between these two


def test_hog_is_eight_unit_blocks_of_36_values():
    stripes = np.dstack([np.tile(np.arange(160) // 8 % 2 * 200, (120, 1))] * 3).astype(np.uint8)
    blocks = descriptors.hog(stripes, WHOLE).reshape(2, 4, 8, 4, 9)
    np.testing.assert_allclose(np.linalg.norm(blocks, axis=(3, 4)), 1, atol=0.01)
    assert blocks[..., 1:8].max() < 1e-3  # only the bins at 0 and 180 degrees


@given(st.integers(30, 60), st.integers(0, 5))
def test_a_mirrored_copy_is_the_description_of_the_mirrored_region(width, seed):
    rng = np.random.default_rng(seed)
    mask = (boxes((20, 81, 50, 50 + width)) > 0) & (texture(120, 160, seed) > 100)
    color, flow = (
        rng.integers(256, size=(120, 160, 3), dtype="u1"),
        rng.normal(size=(120, 160, 2)).astype("f4"),
    )
    # Whole levels would give gradients that lie exactly between two bins.
    levels = rng.uniform(0, 255, (120, 160))
    blob, turned = Blob.of(mask), Blob.of(mask[:, ::-1].copy())
    for describe, image, mirror in (
        (descriptors.hog, color, color[:, ::-1]),
        (descriptors.hof, flow, flow[:, ::-1] * np.float32([-1, 1])),
        (descriptors.hiog, levels, levels[:, ::-1]),
    ):
        np.testing.assert_allclose(describe(image, blob)[1], describe(mirror, turned)[0], atol=0.04)


def test_a_cells_score_is_its_most_probable_components_then_a_confidence():
    mixture = np.array([0.9, 0.1]), np.array([[0.0], [3.0]]), np.ones((2, 1))
    model = CellModel(np.zeros(1), np.eye(1), *mixture)
    # At 2, the far component is the more probable by its weight: 0.9 e^-2 > 0.1 e^-0.5.
    vectors, peak = np.array([[0.0], [2.0], [3.0], [5.0]]), -np.log(2 * np.pi) / 2
    np.testing.assert_allclose(model.log_likelihood(vectors), peak + np.array([0, -2, 0, -2]))
    model = replace(model.standardised_on(vectors), threshold=0.75)
    np.testing.assert_allclose(standardised := model.standardised(vectors), [1, -1, 1, -1])
    # The root mean square of 0.25 and -1.75 is 1.25.
    np.testing.assert_allclose(model.confidence(standardised), [0.2, -1.4, 0.2, -1.4])


def test_equations_9_to_12_the_majority_and_in_a_draw_the_surer_side():
    cells = [
        [0.1, 0.1, 0.1, -9],
        [-0.1, -0.1, -0.1, 9],
        [1, 2, -1, -1],
        [1, 1, -1, -2],
        [1, 1, -1, -1],
    ]
    assert vote(np.array(cells)).tolist() == [True, False, True, False, False]


def test_naive_fusion_averages_before_the_vote():
    by_descriptor = [[-1, -1, -1, -1]] * 3 + [[4, 4, 4, 0]]
    assert naive_fusion(np.array([by_descriptor])).tolist() == [True]


def test_equation_13_stacks_descriptor_by_descriptor_and_cell_by_cell():
    def cell(threshold):
        unit = np.zeros(1), np.eye(1), np.ones(1), np.zeros((1, 1)), np.ones((1, 1)) / (2 * np.pi)
        return CellModel(*unit, threshold=threshold)

    cells = {name: [cell(-10 * d - c) for c in range(4)] for d, name in enumerate("ab")}
    fitted = classifier.Classifier(cells, {}, None, None, 0)
    stacked = fitted.confidences(dict.fromkeys("ab", np.zeros((1, 2, 4, 1)))).ravel()
    margins = np.array([0, 1, 2, 3, 10, 11, 12, 13])
    np.testing.assert_allclose(stacked, margins / np.hypot(1, margins), atol=1e-9)


@given(st.integers(0, 11), st.integers(0, 9))
def test_the_search_finds_a_peak_with_a_fraction_of_the_trials(a, b):
    tried = []

    def score(parameters):
        tried.append(parameters)
        return -abs(parameters["a"] - a) - abs(parameters["b"] - b)

    assert coarse_to_fine({"a": range(12), "b": range(10)}, score) == {"a": a, "b": b}
    assert len(tried) <= 24


def test_overlap_is_by_person_and_a_false_region_counts_as_nought():
    truth = boxes((10, 50, 10, 30), (10, 50, 60, 80)) * 100
    predicted = boxes((10, 30, 10, 30), (30, 50, 10, 30), (10, 30, 60, 80), (80, 90, 80, 90))
    assert frame_overlap(predicted, truth)[0] == pytest.approx((1 + 0.5 + 0) / 3)
    assert frame_overlap(boxes((10, 50, 10, 80)), truth)[0] == pytest.approx(20 / 70)
    assert frame_overlap(boxes(), truth)[0] == frame_overlap(predicted, boxes())[0] == 0


def test_the_dont_care_band_lies_on_both_outlines():
    overlaps = frame_overlap(boxes((10, 50, 10, 54)), boxes((10, 50, 10, 50)))
    # At width 3, a pixel goes from each side of each outline: 38 columns agree, and 2 do not.
    np.testing.assert_allclose(overlaps[:3], [40 / 44, 38 / 40, 1])


def test_one_mask_for_all_people_can_be_perfect_and_still_pays_for_false_alarms():
    truth = boxes((10, 50, 10, 30), (10, 50, 30, 50))
    speck, blob = boxes((90, 91, 90, 91)) > 0, boxes((90, 100, 90, 100)) > 0
    assert frame_overlap(as_regions((truth > 0) | speck, truth), truth)[0] == 1
    assert frame_overlap(as_regions((truth > 0) | blob, truth), truth)[0] == pytest.approx(2 / 3)
    assert frame_overlap(as_regions(blob, boxes()), boxes())[0] == 0


def test_frames_empty_in_both_are_left_out():
    frames = [frame_overlap(a, b) for a, b in ((boxes(), boxes()), (boxes((0, 9, 0, 9)),) * 2)]
    assert mean_overlap(np.array(frames))[0] == 100


def test_no_test_region_reaches_pca_standardisation_or_model_selection(monkeypatch):
    rng, tags, sequences = np.random.default_rng(0), np.arange(96) % 2, np.arange(96) // 24
    values = {
        name: rng.normal(size=(96, 2, 4, length)) + 3 * tags[:, None, None, None]
        for name, length in descriptors.LENGTHS.items()
    }
    settings, seen = replace(SETTINGS, fusions=["random_forest", "svm_linear"]), []

    def spy(owner, name):
        original = getattr(owner, name)

        def recorded(*arguments):
            seen[-1].append((name, [a.tobytes() for a in arguments if isinstance(a, np.ndarray)]))
            return original(*arguments)

        monkeypatch.setattr(owner, name, recorded)

    for watched in (PCA, "fit"), (GaussianMixture, "fit"), (CellModel, "standardised_on"):
        spy(*watched)
    for name in ("fit_cell", "choose_parameters", "fit_learner"):
        spy(classifier, name)
    is_test = sequences == 2
    altered = {
        name: np.where(is_test[:, None, None, None], 50 * v, v) for name, v in values.items()
    }
    results = []
    for samples in (Samples(values, tags, sequences), Samples(altered, tags ^ is_test, sequences)):
        seen.append([])
        results.append(run_fold(samples, 2, settings, seed=0))
    assert len({name for name, _ in seen[0]}) == 5 and seen[0] == seen[1]
    assert np.array_equal(results[0]["random_forest"], tags[is_test] == SUBJECT)
    assert not np.array_equal(results[0]["hon"], results[1]["hon"])
