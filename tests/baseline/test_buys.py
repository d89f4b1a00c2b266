import shutil

import numpy as np
import pytest
from sklearn.tree import ExtraTreeClassifier

from cosegnet.baseline.buys import forest, masks
from cosegnet.baseline.buys.clustering import people_mask
from cosegnet.baseline.buys.features import DepthImage, features, random_offsets, walk
from cosegnet.baseline.buys.forest import Budget, fit_tree, person_probability, train
from cosegnet.baseline.buys.masks import buys_masks, find_people
from cosegnet.baseline.buys.rendering import rendered_frames
from cosegnet.core.config import run_settings
from cosegnet.core.errors import InputError
from cosegnet.core.views import VIEWS
from cosegnet.data.io.masks import read_mask
from cosegnet.data.io.reader import PairReader
from cosegnet.data.vap import scene_frames
from tests.support import pooled_iou

SETTINGS = run_settings(["size=64"])


def run(root, frames, reader=None):
    reader = reader or PairReader.for_run(SETTINGS)
    return list(buys_masks(SETTINGS, root, [frame.pair for frame in frames], reader))


@pytest.fixture(scope="module")
def trees():
    return train(Budget(trees=5, frames=240), seed=0)


@pytest.fixture
def scene(vap_root, tmp_path, trees, monkeypatch):
    """A copy to change, with a forest that is already trained."""
    monkeypatch.setattr(masks, "train", lambda *_: trees)
    return shutil.copytree(vap_root / "TrimodalDataset/Scene 1", tmp_path / "Scene 1")


@pytest.mark.parametrize("seed", range(5))
def test_features_depend_on_neither_distance_nor_focal_length(seed):
    rng = np.random.default_rng(seed)
    offsets, relief = random_offsets(200, rng), rng.uniform(-0.5, 0.5, (9, 9))
    relief[4, 4] = 0

    def seen(distance, focal):
        """A wall of tiles 20 cm wide, each standing out by its own amount."""
        tiles = np.rint(np.arange(-400, 401) * distance / focal / 0.2).astype(int).clip(-4, 4) + 4
        image = DepthImage((distance + relief[np.ix_(tiles, tiles)]).astype(np.float32), focal)
        return features(image, np.array([[400, 400]]), offsets)[0]

    near, far = (seen(rng.uniform(*span), rng.uniform(450, 650)) for span in ((1.5, 2), (3, 4)))
    assert near.std() > 0.1
    assert np.isclose(near, far, atol=1e-5).mean() > 0.9  # the rest fall on a tile's edge


def test_a_probe_with_no_reading_is_like_one_on_a_far_wall():
    hole, offsets = np.zeros((41, 41), np.uint16), random_offsets(50, np.random.default_rng(0))
    hole[15:26, 15:26] = 2000
    images = (
        DepthImage(depth / np.float32(1000), 50.0) for depth in (hole, np.where(hole, hole, 5000))
    )
    first, second = (features(image, np.argwhere(hole), offsets) for image in images)
    assert first.any() and np.array_equal(first, second)


def test_walking_a_tree_gives_what_scikit_learn_predicts(monkeypatch):
    rng, reference = np.random.default_rng(1), ExtraTreeClassifier(max_depth=6, random_state=0)
    monkeypatch.setattr(forest, "ExtraTreeClassifier", lambda **_: reference)
    ((image, people),), offsets = rendered_frames(1, rng), random_offsets(20, rng)
    pixels = np.argwhere(image.metres)
    values = features(image, pixels, offsets)
    tree = fit_tree(values[::2], people[*pixels.T][::2], offsets, rng)
    assert np.allclose(walk(tree, image, pixels), reference.predict_proba(values)[:, 1])


def test_training_follows_its_seed():
    ((image, _),) = rendered_frames(1, np.random.default_rng(0))
    first, again, other = (person_probability(train(Budget(2, 4), s), image) for s in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_training_grows_with_the_size_and_the_frames_up_to_a_limit():
    small, large = Budget.of(160, 20), Budget.of(640, 50)
    assert small.trees < large.trees and small.frames < large.frames
    assert Budget.of(4000, 100_000) == large


def test_clusters_end_at_steps_in_depth_and_need_sure_pixels():
    metres, probability = np.full((60, 90), 3, np.float32), np.zeros((60, 90), np.float32)
    person, doubtful, speck = np.s_[10:50, 10:30], np.s_[10:50, 30:50], np.s_[20:23, 70:73]
    for part, distance, value in ((person, 2, 0.9), (doubtful, 2.5, 0.5), (speck, 2, 1)):
        metres[part], probability[part] = distance, value
    probability[30, 20] = 0
    mask = people_mask(probability, DepthImage(metres, 100.0))
    assert mask[person].all() and mask.sum() == mask[person].size


def test_people_are_found_in_both_views_without_any_mask_on_disk(scene):
    frames = [frame for frame in scene_frames(scene) if frame.masks.color][::-1]
    truths = {view: [read_mask(frame.masks[view]) for frame in frames] for view in VIEWS}
    for folder in scene.glob("*Masks"):
        shutil.rmtree(folder)
    found = run(scene, frames)
    assert [pair for pair, _ in found] == [frame.pair for frame in frames]
    for view in VIEWS:
        assert pooled_iou([one[view] for _, one in found], truths[view]) > 50


def test_a_finer_camera_gives_the_same_people(trees, rendered):
    depth = rendered[2].depth_mm.astype(np.uint16)
    mask = find_people(trees, depth, 262)
    finer = find_people(trees, depth.repeat(2, 0).repeat(2, 1), 524)
    assert finer.shape == (480, 640) and pooled_iou([finer[::2, ::2]], [mask]) > 95
    assert not find_people(trees, np.zeros_like(depth), 262).any()


def test_without_a_calibration_there_is_only_a_colour_mask(scene):
    frames = scene_frames(scene)[2:7]
    (scene / "calibVars.yml").unlink()
    found = [one for _, one in run(scene, frames)]
    assert all(one.thermal is None for one in found)
    truths = [read_mask(frame.masks.color) for frame in frames]
    assert pooled_iou([one.color for one in found], truths) > 50


def test_an_unreadable_depth_image_is_skipped_and_named(scene):
    frames, reader = scene_frames(scene)[:3], PairReader.for_run(SETTINGS)
    (scene / "SyncD/00002.png").write_bytes(b"broken")
    assert [pair for pair, _ in run(scene, frames, reader)] == [frames[0].pair, frames[2].pair]
    assert ["00002.png" in message for message in reader.skipped] == [True]


def test_data_with_no_depth_is_refused_before_training(scene, pairs_root, monkeypatch):
    frames = scene_frames(scene)
    monkeypatch.setattr(masks, "train", None)
    shutil.rmtree(scene / "SyncD")
    for root in (scene, pairs_root):
        with pytest.raises(InputError, match=r"^[^\n]*depth[^\n]*$"):
            run(root, frames)
