import csv
import shutil

import numpy as np
import pytest

from cosegnet.baseline.buys.forest import Budget
from cosegnet.baseline.comparison.rounds import other_rounds
from cosegnet.cli import main
from cosegnet.data.io.decoding import read_pixels
from tests.data import public_fakes
from tests.support import QUICK_BASELINE, read_json, touch

FINAL, INITIAL = "the checkpoint (Choi's final)", "background seed, fused (Choi's initial)"


def compare(data, folder, *more):
    places = f"data.root={data}", f"run_dir={folder}"
    return main(["evaluate", "+experiment=compare", *places, "seed=background", "size=160", *more])


def rows_of(folder):
    return {row["method"]: row for row in read_json(folder / "metrics.json")["methods"]}


@pytest.fixture(scope="module")
def compared(baseline_root, model, made_once):
    quick = *QUICK_BASELINE, "compare_seeds=[background]", "train.batch_size=4", "train.crop=64"
    more = f"checkpoint={model}", "data.test_frames=18", "data.train_frames=21"

    def make(folder):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Budget, "of", lambda *_: Budget(trees=3, frames=80))
            assert compare(baseline_root, folder, *quick, *more) == 0

    return made_once("compared", make)


def test_all_methods_are_scored_on_the_same_frames(compared, baseline_root, model, tmp_path):
    rows = rows_of(compared)
    assert len(rows) == 8 and all("iou" in row for row in rows.values())
    assert rows["Palmero, random_forest"]["given"] == "masks, depth, calibration"
    assert rows["Palmero, random_forest"]["iou"]["color"] > 55
    assert rows["Buys et al."]["iou"]["mean"] > 40
    assert rows["CRF-RNN"]["given"] == "trained on the background seed's labels"
    assert rows["CRF-RNN"]["iou"]["mean"] > 25
    assert rows["CRF-RNN"]["iou"] != rows["its network without the CRF"]["iou"]
    places = f"data.root={baseline_root}", f"checkpoint={model}", "data.test_frames=18"
    assert main(["evaluate", *places, f"run_dir={tmp_path}"]) == 0
    alone = read_json(tmp_path / "metrics.json")["scores"]["mean"]["iou"]
    assert rows[FINAL]["iou"]["mean"] == pytest.approx(alone)


def test_the_tables_and_figures_hold_the_same_scores(compared):
    rows = rows_of(compared)
    with (compared / "table.csv").open(encoding="utf-8-sig") as file:
        lines = {line["method"]: line for line in csv.DictReader(file)}
    latex, markdown = ((compared / f"table.{kind}").read_text() for kind in ("tex", "md"))
    assert list(lines) == list(rows) and "published IoU (VAP)" in markdown
    for name, row in rows.items():
        iou = row["iou"]["color"]
        assert float(lines[name]["iou_color"]) == round(iou, 2)
        assert f"{name} & {row['given']} & {iou:.1f} & ".replace("_", r"\_") in latex
        assert row["overlap_by_width"]["color"][0] == row["overlap"]["color"]
    assert lines["HOG + SVM + GrabCut"]["iou_thermal"] == ""
    assert lines["CRF-RNN"]["published_vap_iou_mean"] == "66.7"
    assert {line.count("&") for line in latex.splitlines()[8:-2]} == {8}
    for name in ("rounds", "overlap", "masks"):
        assert read_pixels(compared / f"figures/{name}.png").std() > 10


def test_the_curve_has_every_round_of_the_checkpoints_run(trained_run, few_scored, tmp_path):
    only = "compare_seeds=[]", "compare_rivals=[]", f"checkpoint={trained_run / 'model.ckpt'}"
    assert compare(few_scored, tmp_path, *only) == 0
    rounds, rows = read_json(tmp_path / "metrics.json")["rounds"], rows_of(tmp_path)
    assert [one["round"] for one in rounds] == [0, 1, 2]
    assert rounds[0]["iou"] == rows[INITIAL]["iou"]
    assert [one["iou"] for one in rounds].count(rows[FINAL]["iou"]) == 1
    assert "iou" not in rows["CRF-RNN"] and rows["CRF-RNN"]["published"]["iou"]


def test_a_checkpoint_from_elsewhere_is_not_mixed_with_a_runs_rounds(tmp_path):
    first, second = models = [tmp_path / f"rounds/{number}/model.ckpt" for number in (1, 2)]
    touch(tmp_path, "rounds/1/model.ckpt", "rounds/2/model.ckpt")
    for path in models:
        path.write_text(path.parent.name)
    shutil.copy(first, tmp_path / "model.ckpt")
    (tmp_path / "other.ckpt").write_text("3")
    assert other_rounds(tmp_path / "model.ckpt") == [second] and other_rounds(second) == [first]
    assert other_rounds(tmp_path / "other.ckpt") == []


def test_a_damaged_round_is_named_and_left_off_the_curve(model, tmp_path, capsys):
    public_fakes.msrs(tmp_path / "MSRS")
    touch(tmp_path, "run/rounds/1/model.ckpt", "run/rounds/9/model.ckpt")
    checkpoint = shutil.copy(model, tmp_path / "run/rounds/1/model.ckpt")
    only = "compare_seeds=[]", "compare_rivals=[]", f"checkpoint={checkpoint}"
    assert compare(tmp_path / "MSRS", tmp_path / "out", *only) == 3
    assert "rounds/9/model.ckpt is damaged" in capsys.readouterr().err
    assert (
        read_json(tmp_path / "out/metrics.json")["rounds"][-1]["iou"]
        == (rows_of(tmp_path / "out")[FINAL]["iou"])
    )


@pytest.mark.filterwarnings("error:Glyph")
def test_one_oddly_named_pair_with_one_mask_is_enough(model, tmp_path):
    data, name = tmp_path / "data", "$a_{$ 人"
    public_fakes.pair(data / f"color/{name}.png", data / f"thermal/{name}.png")
    public_fakes.class_mask(data / f"thermal_masks/{name}.png")
    only = "compare_seeds=[]", "compare_rivals=[]", "data.person=2", f"checkpoint={model}"
    assert compare(data, tmp_path / "out", *only) == 0
    assert read_json(tmp_path / "out/metrics.json")["frames"] == [name]
    assert list(rows_of(tmp_path / "out")[FINAL]["iou"]) == ["thermal"]


def test_a_set_with_only_boxes_is_scored_by_their_ap(tmp_path, monkeypatch):
    """One of each frame's two people is found exactly, as is a smaller patch of nothing."""
    public_fakes.llvip(tmp_path / "LLVIP")
    labels, (x, y, width, height) = np.zeros(public_fakes.SHAPE, np.uint8), public_fakes.PEOPLE[0]
    labels[y : y + height, x : x + width] = labels[40:44, 56:60] = 1
    monkeypatch.setattr("cosegnet.baseline.comparison.methods.hog_svm_grabcut", lambda _: labels)
    assert (
        compare(tmp_path / "LLVIP", tmp_path / "out", "compare_seeds=[]", "compare_rivals=[]") == 0
    )
    row = rows_of(tmp_path / "out")["HOG + SVM + GrabCut"]
    # COCO takes the precision at 101 recalls, of which 51 are reached.
    assert row["box_ap50"] == row["box_ap"] == {"color": pytest.approx(100 * 51 / 101)}
    assert "box AP50" in (tmp_path / "out/table.tex").read_text()
    assert "box_ap50_color" in (tmp_path / "out/table.csv").read_text()
    assert {path.stem for path in tmp_path.glob("out/figures/*")} == {"rounds", "masks"}


@pytest.mark.slow
def test_it_says_what_a_method_lacks_and_what_it_skipped(pairs_root, tmp_path):
    quick = "compare_seeds=[]", "compare_rivals=[buys]"
    data = shutil.copytree(pairs_root, tmp_path / "data")
    touch(data, "color/damaged.mp4", "thermal/damaged.mp4")
    assert compare(data, tmp_path, *quick) == 3
    table = (tmp_path / "table.md").read_text()
    assert "not run: the baseline needs depth" in table and "not run: add checkpoint=" in table
    assert "depth" in rows_of(tmp_path)["Buys et al."]["not_run"]
    assert compare(data, tmp_path, *quick) == 3
    for name in ("table.tex", "table.md"):
        written = (tmp_path / name).read_bytes()
        (tmp_path / name).write_text("mine")
        assert compare(data, tmp_path, *quick) == 2
        assert (tmp_path / name).read_text() == "mine"
        (tmp_path / name).write_bytes(written)
