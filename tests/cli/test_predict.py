import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from cosegnet import CoSegmenter, InputError
from cosegnet.cli import main
from cosegnet.data.io.decoding import read_pixels, write_image
from cosegnet.data.io.masks import read_mask
from cosegnet.method.matching.warping import landing_points, rescale_points
from cosegnet.method.ops.imaging import resize
from tests.support import error_line, pooled_iou, predict, read_json


@pytest.fixture(scope="module")
def files(pairs_root):
    return pairs_root / "color/00004.jpg", pairs_root / "thermal/00004.jpg"


def test_results_are_in_each_cameras_own_pixels(model, files):
    segmenter = CoSegmenter.load(model)
    plain = segmenter.predict(*files)
    color, thermal = map(read_pixels, files)
    assert np.array_equal(segmenter.predict(color, thermal).color_mask, plain.color_mask)
    result = segmenter.predict(resize(color, (360, 480)), resize(thermal, (90, 120)))
    for view, other, shape in (("color", "thermal", (360, 480)), ("thermal", "color", (90, 120))):
        fields = [f"{view}_mask", f"{view}_valid", f"{view}_probability", f"flow_{view}_to_{other}"]
        assert [(getattr(result, f).shape, getattr(result, f).dtype) for f in fields] == [
            (shape, bool),
            (shape, bool),
            (shape, np.float32),
            ((*shape, 2), np.float32),
        ]
    landing = rescale_points(landing_points(result.flow_thermal_to_color), (360, 480), (120, 160))
    expected = resize(landing_points(plain.flow_thermal_to_color), (90, 120))
    assert np.median(np.abs(landing - expected)) < 0.5


def test_one_camera_alone(model, files, pairs_root, tmp_path):
    result = CoSegmenter.load(model).predict(None, files[1])
    assert result.color_mask is None and result.flow_thermal_to_color is None
    assert result.thermal_mask.any()
    assert predict(None, pairs_root / "thermal", tmp_path, model) == 0
    assert [path.name for path in sorted(tmp_path.iterdir())] == [
        ".cosegnet",
        "people.csv",
        "thermal",
    ]
    assert np.array_equal(read_mask(tmp_path / "thermal/00004.png"), result.thermal_mask)
    truths = sorted((pairs_root / "thermal_masks").glob("*.png"))
    masks = [read_mask(tmp_path / "thermal" / truth.name) for truth in truths]
    assert pooled_iou(masks, map(read_mask, truths)) > 40


@pytest.mark.parametrize("view", ["color", "thermal"])
def test_one_camera_needs_no_checkpoint(pairs_root, tmp_path, view):
    inputs = [pairs_root / view if one == view else None for one in ("color", "thermal")]
    assert predict(*inputs, tmp_path, None, "seed=background", "size=160") == 0
    assert sorted(path.name for path in tmp_path.glob("[a-z]*")) == sorted([view, "people.csv"])
    truths = sorted((pairs_root / f"{view}_masks").glob("*.png"))
    masks = [read_mask(tmp_path / view / truth.name) for truth in truths]
    assert pooled_iou(masks, map(read_mask, truths)) > 50


def test_each_mask_is_the_union_of_its_people(model, files):
    result = CoSegmenter.load(model).predict(resize(read_pixels(files[0]), (360, 480)), files[1])
    assert any(person.color and person.thermal for person in result.people)
    for view in ("color", "thermal"):
        masks = [person[view].mask for person in result.people if person[view]]
        assert np.array_equal(np.sum(masks, axis=0), getattr(result, f"{view}_mask"))
        assert np.array_equal(np.any(masks, axis=0), getattr(result, f"{view}_probability") > 0.5)


def test_predict_evaluate_and_training_report_the_same_iou(trained_run, pairs_root, tmp_path):
    model = trained_run / "model.ckpt"
    assert (
        predict(pairs_root / "color", pairs_root / "thermal", tmp_path, model, "--save-flow") == 0
    )
    assert main(["evaluate", f"checkpoint={model}", f"data.root={pairs_root}"]) == 0
    scores = read_json(model.parent / "evaluation/metrics.json")["scores"]
    assert (
        scores
        == read_json(model.parent / "metrics.json")["rounds"][torch.load(model)["round"]]["scores"]
    )
    for view in ("color", "thermal"):
        truths = sorted((pairs_root / f"{view}_masks").glob("*.png"))
        masks = [read_mask(tmp_path / view / path.name) for path in truths]
        assert pooled_iou(masks, map(read_mask, truths)) == pytest.approx(scores[view]["iou"])
    assert len(list((model.parent / "evaluation/overlays").iterdir())) == len(truths)
    flows = {"flow_color_to_thermal", "flow_thermal_to_color", "color_valid", "thermal_valid"}
    assert set(np.load(tmp_path / "flow/00004.npz")) == flows


def test_evaluate_keeps_a_foreign_metrics_file(model, pairs_root, tmp_path, capsys):
    (tmp_path / "metrics.json").write_text("{}")
    arguments = [f"checkpoint={model}", f"data.root={pairs_root}", f"run_dir={tmp_path}"]
    assert main(["evaluate", *arguments]) == 2
    assert "in the way" in error_line(capsys)


def test_a_broken_file_is_named_and_the_rest_finished(model, pairs_root, tmp_path, capsys):
    root = shutil.copytree(pairs_root, tmp_path / "in")
    (root / "thermal/00001.jpg").write_bytes(b"broken")
    assert predict(root / "color", root / "thermal", tmp_path / "out", model) == 3
    assert "00001.jpg" in capsys.readouterr().err
    assert len(list((tmp_path / "out/color").iterdir())) == 15


def test_masks_never_land_among_the_images(model, pairs_root, capsys):
    assert predict(pairs_root / "color", pairs_root / "thermal", pairs_root, model) == 2
    assert "would mix" in error_line(capsys)


def test_only_an_earlier_mask_is_ever_replaced(model, files, tmp_path, capsys):
    assert predict(*files, tmp_path, model) == predict(*files, tmp_path, model) == 0
    write_image(tmp_path / "thermal/00004.png", read_pixels(files[1]))
    capsys.readouterr()
    assert predict(*files, tmp_path, model) == 2
    assert "00004.png is in the way" in error_line(capsys)


def test_a_setting_that_would_be_ignored_is_refused(model, files, tmp_path, capsys):
    assert predict(*files, tmp_path, model, "seed=background") == 2
    assert "seed is not a setting of predict" in error_line(capsys)


def test_an_outside_matcher_runs_over_a_checkpoint(model, files, tmp_path):
    plug_in = ["matcher._target_=tests.support.ConstantFlow", "+matcher.options.shift=2"]
    assert predict(*files, tmp_path, model, "--save-flow", *plug_in) == 0
    assert (np.load(tmp_path / "flow/00004.npz")["flow_thermal_to_color"] == -2).all()


def test_a_checkpoint_cannot_name_code(model, tmp_path):
    contents = torch.load(model, weights_only=True)
    contents["settings"]["matcher"]["_target_"] = "tests.support.ConstantFlow"
    torch.save(contents, tmp_path / "edited.ckpt")
    assert type(CoSegmenter.load(tmp_path / "edited.ckpt").pipeline.matcher).__name__ == "SiftFlow"


def test_damaged_foreign_and_newer_checkpoints_are_named(model, tmp_path):
    (tmp_path / "cut.ckpt").write_bytes(model.read_bytes()[:5000])
    torch.save({"state_dict": {}}, tmp_path / "foreign.ckpt")
    torch.save(torch.load(model, weights_only=True) | {"format_version": 99}, tmp_path / "new.ckpt")
    for name in ("cut.ckpt", "foreign.ckpt", "new.ckpt", "absent.ckpt"):
        with pytest.raises(InputError, match=name):
            CoSegmenter.load(tmp_path / name)


def test_prediction_loads_no_training_package(model, files, tmp_path):
    arguments = [f"--color={files[0]}", f"--thermal={files[1]}", f"--checkpoint={model}"]
    script = (
        "import sys; from cosegnet.cli import main; assert main() == 0;"
        "assert not {'pytorch_lightning', 'transformers', 'wandb'} & set(sys.modules);"
        "assert not {'torch._dynamo', 'torch._dynamo.utils'} & set(sys.modules);"
        # What stood in for torch's compiler gives way to it.
        "import torch.nn.attention.varlen, timm.models.naflexvit as vit;"
        "assert sys.modules['torchvision.ops.roi_align'].is_compile_supported('cpu') is not None;"
        "assert vit.NaFlexVit(depth=1, embed_dim=8, num_heads=1)(torch.ones(1, 3, 32, 32)).numel()"
    )
    command = [sys.executable, "-c", script, "predict", "--out=out", *arguments]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert (tmp_path / "out/color/00004.png").is_file()
