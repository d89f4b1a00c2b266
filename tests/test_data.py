import shutil

import cv2
import numpy as np
import pytest

from cosegnet.data.decoding import read_mask, write_image
from cosegnet.data.images import load_frame
from cosegnet.data.layouts import scoring_set, training_set
from cosegnet.data.pairing import pair_folders
from cosegnet.errors import InputError, UnreadableFileError
from cosegnet.views import Views


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return Views(root / "color", root / "thermal")


def test_pairs_go_by_name_and_leftovers_are_named(tmp_path, caplog):
    color = ["a.JPG", "cam 1/é.v2.jpg", "lonely.jpg", "Thumbs.db", "._a.JPG"]
    thermal = ["a.png", "cam 1/é.v2.tiff"]
    folders = touch(tmp_path, *(f"color/{n}" for n in color), *(f"thermal/{n}" for n in thermal))
    assert [(p.name, p.recording) for p in pair_folders(folders)] == [
        ("a", "."),
        ("cam 1/é.v2", "cam 1"),
    ]
    assert "lonely.jpg" in caplog.text


def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    folders = touch(tmp_path, "elsewhere/a.png", "color/b.png", "thermal/day/a.png")
    (folders.color / "day").symlink_to(tmp_path / "elsewhere")
    (folders.color / "again").symlink_to(folders.color)
    assert [pair.name for pair in pair_folders(folders)] == ["day/a"]


def test_two_files_of_one_name_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"a\.jpg and .*a\.png"):
        pair_folders(touch(tmp_path, "color/a.jpg", "color/a.png", "thermal/a.png"))


def test_each_cameras_own_prefix_is_set_aside(tmp_path):
    files = ["color/a/rgb_01.jpg", "color/a/rgb_02.jpg", "thermal/a/ir02.png", "thermal/a/ir03.png"]
    (pair,) = pair_folders(touch(tmp_path, *files))
    assert (pair.name, pair.paths.thermal.name) == ("a/rgb_02", "ir02.png")


@pytest.mark.parametrize("names", [("1", "2"), ("rgb_1", "ir_2"), ("hall", "yard")])
def test_sort_order_never_pairs(tmp_path, names):
    with pytest.raises(InputError, match="no pairs"):
        pair_folders(touch(tmp_path, f"color/{names[0]}.jpg", f"thermal/{names[1]}.jpg"))


def test_splits_train_on_train_and_score_the_others(tmp_path):
    for split in ("train", "val", "test"):
        touch(tmp_path / split, *(f"{f}/{split}.png" for f in ("color", "thermal", "color_masks")))
    dataset = training_set(tmp_path, 520, 520)
    assert [pair.name for pair in dataset.train] == ["train"]
    assert [(s.pair.name, s.masks.thermal) for s in dataset.scored] == [("val", None)]
    assert scoring_set(tmp_path, None, 520, [])[0].pair.name == "test"
    assert scoring_set(tmp_path, "val", 520, [])[0].pair.name == "val"


@pytest.mark.parametrize("below", ["", "TrimodalDataset"])
def test_vap_is_split_in_time_within_every_scene(vap_root, below):
    dataset = training_set(vap_root / below, 12, 9)
    assert (len(dataset.train), len(dataset.scored)) == (12, 9)
    for scene in ("Scene 1", "Scene 2", "Scene 3"):
        train = [pair.name for pair in dataset.train if pair.recording == scene]
        test = [item.pair.name for item in dataset.scored if item.pair.recording == scene]
        assert max(train) < min(test)
        assert f"{scene}/00008" not in train + test  # it has no masks


def test_vap_is_scored_on_the_stored_frames_only(vap_root):
    stored = ["Scene 2/00003", "Scene 1/00012"]
    assert [item.pair.name for item in scoring_set(vap_root, None, 520, stored)] == stored
    with pytest.raises(InputError, match="Scene 9/00001"):
        scoring_set(vap_root, None, 520, ["Scene 9/00001"])


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("rgb.png", lambda grey: np.dstack([grey] * 3)),
        ("raw.png", lambda grey: grey.astype(np.uint16) * 3 + 29000),
        ("celsius.tiff", lambda grey: grey.astype(np.float32) / 10 - 5),
    ],
)
def test_thermal_reads_the_same_at_any_depth(rendered, tmp_path, name, encode):
    grey = rendered[0].thermal
    write_image(tmp_path / name, encode(grey))
    difference = cv2.absdiff(
        *(load_frame(s, "thermal", 320).image for s in (grey, tmp_path / name))
    )
    assert difference.max() <= 1


def test_a_blank_walls_noise_is_not_stretched():
    noise = np.random.default_rng(0).normal(30000, 20, (120, 160)).astype(np.uint16)
    assert load_frame(noise, "thermal", 160).image.std() < 12


def test_colour_files_are_rgb_without_alpha(tmp_path):
    cv2.imwrite(str(tmp_path / "red.png"), np.full((20, 40, 4), (0, 0, 255, 255), np.uint8))
    frame = load_frame(tmp_path / "red.png", "color", 80)
    assert (frame.image.shape, frame.full_shape) == ((40, 80, 3), (20, 40))
    assert frame.image[0, 0].tolist() == [255, 0, 0]


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_file_is_named(pairs_root, tmp_path, kept):
    path = shutil.copy(pairs_root / "color/00001.jpg", tmp_path / "cut.jpg")
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(UnreadableFileError, match=r"cut\.jpg"):
        load_frame(path, "color", 160)


@pytest.mark.parametrize("array", [np.zeros((3, 64, 64), "u1"), np.zeros((64, 64, 3), "f4")])
def test_an_ambiguous_colour_array_is_refused(array):
    with pytest.raises(InputError, match="color array"):
        load_frame(array, "color", 160)


def test_any_value_but_zero_is_a_person(tmp_path):
    write_image(tmp_path / "mask.png", np.uint8([[0, 1, 200, 255]]))
    assert read_mask(tmp_path / "mask.png").tolist() == [[False, True, True, True]]
