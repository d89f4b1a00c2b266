import shutil

import cv2
import numpy as np
import pytest
import tifffile
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import cosegnet.method.batched.imaging  # noqa: F401 (registers the kernels for tensors)
from cosegnet import CoSegmenter
from cosegnet.cli import main
from cosegnet.core.errors import InputError, UnreadableFileError
from cosegnet.core.settings import PALETTES
from cosegnet.data.io.decoding import read_pixels, write_image
from cosegnet.data.io.images import load_frame
from cosegnet.data.io.masks import read_mask
from cosegnet.data.io.reader import PairReader
from cosegnet.data.pairing.layouts import training_set
from cosegnet.data.thermal.palettes import palette_colors
from cosegnet.data.thermal.profile import CameraProfile
from cosegnet.inference.checkpoint import Checkpoint
from cosegnet.method.ops.contrast import ascending, stretch
from tests.support import QUICK_RUN, error_line, pooled_iou, predict


def read(source, **reading):
    return load_frame(source, "thermal", 320, CameraProfile(**reading)).image.astype(int)


@pytest.fixture(scope="module")
def grey(rendered):
    return rendered[1].thermal


FORMS = {
    "rgb.png": lambda path, grey: write_image(path, np.dstack([grey] * 3)),
    "opaque.png": lambda path, grey: Image.fromarray(grey).convert("RGBA").save(path),
    "raw.png": lambda path, grey: write_image(path, grey.astype(np.uint16) * 3 + 29000),
    "raw_rgb.png": lambda path, g: write_image(path, np.dstack([g.astype("u2") + 7000] * 3)),
    "big_endian.tif": lambda path, g: tifffile.imwrite(path, (g.astype("u2") + 900).astype(">u2")),
    "signed.tif": lambda path, grey: tifffile.imwrite(path, grey.astype(np.int16) * 9 - 500),
    "celsius.tiff": lambda path, grey: write_image(path, grey.astype(np.float32) / 10 - 5),
    "kelvin.TIFF": lambda path, grey: tifffile.imwrite(path, grey / 10 + 290),
    "celsius.npy": lambda path, grey: np.save(path, np.asfortranarray(grey / 10 - 5)),
}


@pytest.mark.parametrize("name", FORMS)
def test_thermal_reads_the_same_in_any_form(grey, tmp_path, name):
    FORMS[name](tmp_path / name, grey)
    assert abs(read(tmp_path / name) - read(grey)).max() <= 1


@pytest.mark.parametrize(("suffix", "most"), [(".png", 0.5), (".jpg", 3)])
@pytest.mark.parametrize("name", PALETTES[1:])
def test_palettes_are_recognised_and_undone(grey, tmp_path, name, suffix, most):
    write_image(path := tmp_path / f"a{suffix}", palette_colors(name)[grey])
    assert abs(read(path) - read(grey)).mean() < most


def test_any_palette_that_brightens_with_heat_is_read(grey):
    iron = palette_colors("000000-64009a-c81084-f06004-fcb800-fcfaec")[grey]
    assert np.corrcoef(read(iron).ravel(), read(grey).ravel())[0, 1] > 0.98


def test_unknown_colours_name_the_setting_that_reads_them(grey):
    colors = "406040-704070-206878-906030-f0f0f0"
    with pytest.raises(InputError, match=r"thermal\.palette"):
        read(palette_colors(colors)[grey])
    assert abs(read(palette_colors(colors)[grey], palette=colors) - read(grey)).mean() < 1


@pytest.mark.parametrize("palette", ["auto", "000000-808080-ffffff-ff0000"])
def test_the_red_of_a_red_hot_palette_is_hot(grey, palette):
    levels = (grey * 0.6).astype(np.uint8)
    levels[100:140, 100:120] = 255
    image = read(palette_colors("000000-808080-ffffff-ff0000")[levels], palette=palette)
    assert image[100:140, 100:120].min() == 255


def test_colour_under_sodium_lamps_is_not_taken_for_thermal(rendered, tmp_path):
    lit = cv2.cvtColor(rendered[0].color, cv2.COLOR_RGB2GRAY)[..., None] * (1, 0.65, 0.25)
    write_image(tmp_path / "color/a.png", lit.astype(np.uint8))
    write_image(tmp_path / "thermal/a.png", rendered[0].thermal)
    assert len(training_set(tmp_path, 1, 1).train) == 1


def test_mfnets_four_channels_are_both_views(rendered, tmp_path):
    (tmp_path / "images").mkdir()
    Image.fromarray(np.dstack([rendered[0].color, rendered[0].thermal])).save(
        tmp_path / "images/a.png"
    )
    frames = PairReader(320).load(*training_set(tmp_path, 1, 1).train)
    assert np.array_equal(frames.color.image, rendered[0].color)
    assert np.array_equal(frames.thermal.image, read(rendered[0].thermal))


def glow():
    y, x = np.ogrid[:40, :40]
    return 29500 + 30000 * np.exp(-((x - 20) ** 2 + (y - 20) ** 2) / 50)


FAULTS = {
    "dead pixels": (np.s_[3::37, 5::41], 0),
    "stuck pixels": (np.s_[3::37, 5::41], 65535),
    "a stuck column": (np.s_[:, 100], 65535),
    "NaN": (np.s_[::9, ::7], np.nan),
    "infinity": (np.s_[::9, ::7], np.inf),
    "a black bar": (np.s_[:12], 0),
    "padding": (np.s_[:, 200:], 0),
    "a white bar": (np.s_[-12:], 65535),
    "a stove": (np.s_[:40, :50], 42000),
    "a glow": (np.s_[:40, :40], glow()),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_leaves_the_contrast_of_the_rest(grey, name):
    clean = grey * np.float32(6) + 29000
    faulty, rest, (where, value) = clean.copy(), np.ones(grey.shape, bool), FAULTS[name]
    faulty[where], rest[where] = value, False
    assert read(faulty)[rest].std() > 0.8 * read(clean)[rest].std()
    on_tensors = stretch(torch.tensor(faulty)[None])[0].numpy()
    assert abs(on_tensors - stretch(faulty).astype(int)).max() <= 1


@given(st.lists(st.floats(-300, 300, width=32) | st.integers(-256, 256), min_size=1))
def test_counting_levels_gives_what_sorting_does(numbers):
    values = np.float32([numbers * 2])
    assert np.array_equal(ascending(values, np.isfinite(values)), np.sort(values[0]))


@given(st.floats(0.01, 100), st.floats(-1000, 1000))
def test_units_do_not_matter(grey, gain, offset):
    assert abs(read(grey * gain + offset) - read(grey)).max() <= 1


def test_a_blank_walls_noise_is_not_stretched_and_a_person_before_it_shows():
    wall = np.random.default_rng(0).normal(30000, 20, (240, 320)).astype(np.uint16)
    assert read(wall).std() < 12
    wall[100:130, 100:110] += 1200
    assert read(wall)[100:130, 100:110].min() > 200 and read(wall)[:90].std() < 12


def test_arrays_with_code_and_stacks_are_refused(grey, tmp_path):
    np.save(tmp_path / "object.npy", np.array([print], object))
    np.save(tmp_path / "stack.npy", np.stack([grey] * 5))
    tifffile.imwrite(tmp_path / "stack.tif", np.stack([grey] * 5))
    for path in tmp_path.iterdir():
        with pytest.raises(UnreadableFileError, match=path.name):
            read(path)


@pytest.fixture(scope="module")
def black_hot_root(pairs_root, tmp_path_factory):
    root = tmp_path_factory.mktemp("black")
    shutil.copytree(pairs_root / "color", root / "color")
    for path in (pairs_root / "thermal").glob("*.jpg"):
        write_image(root / "thermal" / f"{path.stem}.png", 255 - read_pixels(path))
    return root


def masks_in(folder):
    return [read_mask(path) for path in sorted(folder.glob("*.png"))]


def test_black_hot_footage_gives_the_same_masks(model, pairs_root, black_hot_root, tmp_path):
    runs = {
        "white": (pairs_root,),
        "black": (black_hot_root,),
        "told": (black_hot_root, "thermal.polarity=black_hot"),
        "misled": (black_hot_root, "thermal.polarity=white_hot"),
    }
    for name, (root, *more) in runs.items():
        assert predict(None, root / "thermal", tmp_path / name, model, *more) == 0
    white, black, told, misled = (masks_in(tmp_path / name / "thermal") for name in runs)
    assert pooled_iou(black, white) > 99 and pooled_iou(told, white) > 99
    assert pooled_iou(misled, white) < 50


def test_each_recording_has_its_own_polarity(model, pairs_root, black_hot_root, tmp_path):
    for name, root in (("a", pairs_root), ("b", black_hot_root), ("c", pairs_root)):
        shutil.copytree(root / "thermal", tmp_path / "in" / name)
    assert predict(None, tmp_path / "in", tmp_path / "out", model) == 0
    white, black = (masks_in(tmp_path / "out/thermal" / name) for name in "ab")
    assert np.any(white) and pooled_iou(black, white) > 99


def test_one_black_hot_frame_is_turned_over(model, pairs_root):
    segmenter, image = CoSegmenter.load(model), read_pixels(pairs_root / "thermal/00004.jpg")
    white, black = (segmenter.predict(None, one).thermal_mask for one in (image, 255 - image))
    assert white.any() and pooled_iou([black], [white]) > 99


@pytest.mark.usefixtures("barely_trained")
def test_training_finds_and_stores_the_polarity(trained_run, black_hot_root, tmp_path):
    assert main(["train", f"data.root={black_hot_root}", f"run_dir={tmp_path}", *QUICK_RUN]) == 0
    assert not Checkpoint.load(trained_run / "model.ckpt").cameras.black_hot
    assert CoSegmenter.load(tmp_path / "model.ckpt").profile.black_hot
    seeds = [masks_in(run / "rounds/0/labels/thermal") for run in (tmp_path, trained_run)]
    assert pooled_iou(*seeds) > 98


def test_swapped_folders_are_noticed(model, pairs_root, tmp_path, capsys):
    assert predict(pairs_root / "thermal", pairs_root / "color", tmp_path, model) == 2
    assert "look swapped" in error_line(capsys)
    assert not any(tmp_path.iterdir())


def test_a_grey_colour_camera_is_not_taken_for_a_swap(model, rendered, tmp_path):
    write_image(night := tmp_path / "a.png", cv2.cvtColor(rendered[0].color, cv2.COLOR_RGB2GRAY))
    write_image(jet := tmp_path / "b.png", palette_colors("jet")[rendered[0].thermal])
    assert predict(night, jet, tmp_path / "out", model) == 0
    assert predict(jet, night, tmp_path / "out", model) == 2
