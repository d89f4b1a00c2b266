import shutil
from dataclasses import replace

import numpy as np
import pytest

from cosegnet.baseline import extraction, protocol
from cosegnet.baseline.comparison.methods import Comparison
from cosegnet.baseline.scenes import load_scenes
from cosegnet.baseline.storage import Baseline
from cosegnet.baseline.store import Store
from cosegnet.cli import main
from cosegnet.core.config import run_settings
from cosegnet.core.errors import InputError
from cosegnet.data.io.decoding import read_pixels, write_image
from cosegnet.data.io.masks import read_mask
from cosegnet.data.io.reader import PairReader
from tests.support import QUICK_BASELINE, error_line, pooled_iou, predict, read_json, touch


@pytest.fixture(scope="module")
def root(baseline_root):
    return baseline_root


def run_baseline(root, run, *more):
    places = f"data.root={root}", f"run_dir={run}"
    return main(["train", "+experiment=baseline_vap", *places, *QUICK_BASELINE, *more])


@pytest.fixture(scope="module")
def run(root, tmp_path_factory):
    run = tmp_path_factory.mktemp("baseline")
    assert run_baseline(root, run) == 0
    return run


def test_every_method_is_scored_and_plotted(run):
    metrics = read_json(run / "metrics.json")
    overlap, by_width = metrics["overlap"], metrics["overlap_by_width"]
    assert {"hog", "hof", "hon", "hiog", "naive", "adaboost", "mlp", "svm_rbf"} < set(overlap)
    assert overlap["random_forest"] > max(overlap["all_regions"] + 10, overlap["hog_svm_grabcut"])
    assert metrics["widths"] == [1, 3, 5, 7, 9, 11, 13, 15, 17]
    assert by_width["thermal"]["random_forest"][1] > by_width["thermal"]["random_forest"][0] > 40
    assert list(metrics["overlap_by_sequence"]["hon"]) == list("123456")
    assert [read_pixels(path).std() > 10 for path in (run / "figures").iterdir()] == [True] * 5


def test_a_run_resumes_by_fold_and_describes_nothing_again(
    root, run, tmp_path, monkeypatch, capsys
):
    copy, folds, fold = shutil.copytree(run, tmp_path / "run"), [], protocol.run_fold
    for name in ("folds/4.npz", "metrics.json"):
        (copy / name).unlink()
    monkeypatch.setattr(extraction.Extractor, "describe", None)
    monkeypatch.setattr(protocol, "run_fold", lambda *a: folds.append(a[1]) or fold(*a))
    assert run_baseline(root, copy) == 0
    assert folds == [4] and read_json(copy / "metrics.json") == read_json(run / "metrics.json")
    capsys.readouterr()
    assert run_baseline(root, copy, "random_seed=1") == 2
    assert "other settings or data" in error_line(capsys)
    monkeypatch.undo()
    assert run_baseline(root, copy, "baseline.regions.min_area=0.9", "overwrite=true") == 2
    assert "depth shows them in 0" in capsys.readouterr().err and (copy / "folds/4.npz").exists()


def test_overwriting_a_baseline_keeps_the_users_files(root, run, tmp_path, monkeypatch):
    copy = shutil.copytree(run, tmp_path / "run")
    for name in ("overlays/mine.jpg", "figures/12_fusions.png"):
        (copy / name).write_text("mine")
    monkeypatch.setattr("cosegnet.baseline.run._experiment", lambda *_: None)
    assert run_baseline(root, copy, "overwrite=true") == 0
    left = sorted(path.name for path in copy.glob("[!.]*/**/*.*"))
    assert left == ["12_fusions.png", "mine.jpg"] and (copy / "overlays/mine.jpg").exists()
    assert next(copy.glob("kept-aside/*/figures/12_fusions.png")).read_text() == "mine"


def test_the_saved_baseline_predicts_other_people(run, vap_root, tmp_path):
    scene = vap_root / "TrimodalDataset/Scene 2"
    arguments = scene / "SyncRGB", scene / "SyncT", tmp_path, run / "baseline.npz"
    assert predict(*arguments, f"--depth={scene / 'SyncD'}", "--save-overlays") == 0
    for view, folder in (("color", "rgbMasks"), ("thermal", "thermalMasks")):
        truths = sorted((scene / folder).glob("*.png"))
        masks = [read_mask(tmp_path / view / path.name) for path in truths]
        assert pooled_iou(masks, map(read_mask, truths)) > 55


@pytest.fixture(scope="module")
def black_hot(root, tmp_path_factory):
    """The same levels turned over, without loss."""
    copy = shutil.copytree(root, tmp_path_factory.mktemp("black_hot") / "data")
    for path in list(copy.glob("*/*/SyncT/*.jpg")):
        write_image(path.with_suffix(".png"), 255 - read_pixels(path))
        path.unlink()
    return copy


def test_black_hot_footage_is_described_as_white_hot(root, black_hot, tmp_path):
    def heat(data, *overrides):
        settings, scene = run_settings(overrides), load_scenes(data, None, None)[0]
        few = replace(scene, masks=dict(list(scene.masks.items())[6:9]))
        reader = PairReader.for_run(settings)
        return Store.build([few], settings.baseline, reader, tmp_path).samples.descriptors["hiog"]

    assert np.array_equal(heat(black_hot), heat(root))
    assert not np.array_equal(heat(black_hot, "thermal.polarity=white_hot"), heat(root))


def test_the_saved_baseline_turns_black_hot_footage_over(root, black_hot, run, tmp_path):
    def overlay(data, out):
        scene = data / "TrimodalDataset/Scene 2"
        arguments = scene / "SyncRGB", scene / "SyncT", out, run / "baseline.npz"
        assert predict(*arguments, f"--depth={scene / 'SyncD'}", "--save-overlays") == 0
        return read_pixels(out / "overlays/00010.jpg").astype(int)

    assert abs(overlay(black_hot, tmp_path / "a") - overlay(root, tmp_path / "b")).mean() < 0.1


def test_a_baseline_file_holds_no_pickle(run, tmp_path):
    with np.load(run / "baseline.npz", allow_pickle=False) as file:
        contents = dict(file)
    np.savez(tmp_path / "edited.npz", **contents | {"stacked": np.array([print], object)})
    with pytest.raises(InputError, match=r"edited\.npz is damaged"):
        Baseline.load(tmp_path / "edited.npz")


@pytest.mark.parametrize(
    ("lost", "message"),
    [("SyncD", "depth images are needed"), ("calibVars.yml", "`cosegnet calibrate` makes one")],
)
def test_what_is_missing_is_named(vap_root, tmp_path, capsys, lost, message):
    shutil.copytree(vap_root, tmp_path / "in", ignore=shutil.ignore_patterns(lost))
    assert run_baseline(tmp_path / "in", tmp_path / "run") == 2
    assert message in error_line(capsys)


def test_two_cameras_are_not_enough(pairs_root, run, tmp_path, capsys):
    assert run_baseline(pairs_root, tmp_path) == 2
    assert "needs depth, a calibration and masks" in error_line(capsys)
    assert (
        predict(pairs_root / "color", pairs_root / "thermal", tmp_path, run / "baseline.npz") == 2
    )
    assert "--depth" in error_line(capsys)


def test_vaps_own_scenes_get_the_papers_sequences(tmp_path):
    labelled = (1, 134, 135, 1638, 1639, 2000)
    names = [f"{f}/{n:05}.png" for f in ("SyncRGB", "SyncT", "SyncD") for n in range(1, 2001)]
    touch(tmp_path / "Scene 1", *names, *(f"rgbMasks/{n:05}.png" for n in labelled))
    (scene,) = load_scenes(tmp_path, None, None)
    assert list(scene.sequences.values()) == [1, 1, 2, 2, 3, 3]
    assert scene.recording.background_frames == 35


def test_the_comparisons_seeds_turn_black_hot_footage_over(black_hot):
    pairs = load_scenes(black_hot, None, None)[0].recording.pairs[::6]

    def thermal_masks(polarity):
        quick = "seed=background", "compare_seeds=[background]", "size=96", "matcher.rig=resize"
        settings = run_settings([*quick, f"thermal.polarity={polarity}"])
        reader = PairReader.for_run(settings)
        _, alone, fused, *_ = Comparison(settings, black_hot, pairs, pairs, reader, None).methods()
        return np.array([[of.masks.thermal for of in one.masks()] for one in (alone, fused)])

    found, right, wrong = map(thermal_masks, ("auto", "black_hot", "white_hot"))
    assert np.array_equal(found, right) and (found != wrong).any(axis=(1, 2, 3)).all()
