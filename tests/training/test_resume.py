"""Runs that are killed, run out of disk, are extended, or meet another run's folder."""

import errno
import functools
import multiprocessing
import os
import pkgutil
import shutil
import signal
from pathlib import Path

import pytest
import torch

from cosegnet.cli import main
from cosegnet.data.io.decoding import read_pixels, write_image
from cosegnet.training.loop import OuterLoop
from cosegnet.training.runs import snapshot
from cosegnet.training.runs.folder import RunFolder
from tests.searches import search_once
from tests.support import QUICK_RUN, error_line, read_json, read_wandb, train, wandb_rows

pytestmark = pytest.mark.slow

# The demo, shrunk. It has enough pairs for trust to be learned.
DEMO = [
    *("+experiment=demo", "network.weights=null", "network.backbone=test_efficientnet", "size=96"),
    *("data.synthetic={frames:24,width:128,height:96}", "data.test_frames=15"),
    *("train.steps=12", "train.accumulate=2", "train.batch_size=2", "train.crop=64"),
    *("train.schedule=cosine", "crf.min_peak=0", "train.lr=0.02", "thermal.polarity=white_hot"),
    *(
        "people.min_score=0",
        "crf.threshold=0.05",
        "crf.large_threshold=0.05",
        "fusion.trust=learned",
    ),
]
STORE = "cosegnet.training.relabelling:Relabeller._labels"
STEP = "cosegnet.training.fit.module:RoundModule.training_step"
# For each start, the function in which the process dies, and at which of its calls.
DEATHS = [
    (STORE, 9),  # seeding
    ("torch:save", 5),  # a snapshot
    (STORE, 15),  # relabelling
    ("shutil:copyfile", 1),  # the model, of a round that already counts
    ("cosegnet.training.runs.folder:_move_up", 4),  # the final masks
]


def demo(run, *overrides):
    return main(["train", *DEMO, f"run_dir={run}", "wandb.mode=disabled", *overrides])


def replace_call(patch, target, call, action):
    module, _, path = target.partition(":")
    owner, _, name = path.rpartition(".")
    owner = pkgutil.resolve_name(f"{module}:{owner}")
    original, calls = getattr(owner, name), []

    @functools.wraps(original)
    def counted(*arguments, **options):
        calls.append(None)
        return action() if len(calls) == call else original(*arguments, **options)

    patch.setattr(owner, name, counted)


def interrupt():
    raise KeyboardInterrupt


def keep_every_round(patch):
    """After so few steps, chance decides which round is better, and one death needs the last."""
    patch.setattr("cosegnet.results.rounds._NOISE", 100)


@pytest.fixture(scope="module", autouse=True)
def every_round_kept():
    with pytest.MonkeyPatch.context() as patch:
        keep_every_round(patch)
        yield


def killed_demo(death, run, environment, overrides):
    os.environ.update(environment)
    os.environ.pop("WANDB_SERVICE", None)  # the test's own, which would outlive this process
    snapshot._SECONDS_APART, snapshot._MOST_TIME_SAVING = 0, float("inf")
    keep_every_round(patch := pytest.MonkeyPatch())
    if death != DEATHS[0]:  # that one shows that each process finds the same rig
        search_once(patch)
    replace_call(patch, *death, lambda: signal.raise_signal(signal.SIGKILL))
    demo(run, *overrides)


def kill(death, run, *overrides):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["cosegnet.training.run", __name__])
    process = context.Process(target=killed_demo, args=(death, run, {**os.environ}, overrides))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert all(read_pixels(path).size for path in run.glob("rounds/**/[!.]*.png"))


def files(run):
    """Without those that hold times or paths."""
    found = (path for path in run.rglob("*") if path.suffix in (".png", ".jpg", ".csv"))
    return {p.relative_to(run): p.read_bytes() for p in found if "wandb" not in p.parts}


def assert_same_run(run, expected):
    assert files(run) == files(expected)
    models = [torch.load(folder / "model.ckpt", weights_only=True) for folder in (run, expected)]
    torch.testing.assert_close(*(model.pop("weights") for model in models), rtol=0, atol=0)
    assert models[0] == models[1]
    for one, other in zip(*(RunFolder(f).results()[0] for f in (run, expected)), strict=True):
        assert (one.agreement, one.scores) == (other.agreement, other.scores)
    assert not list(run.rglob(".unfinished*"))


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    run = tmp_path_factory.mktemp("unbroken")
    assert demo(run) == 0
    assert torch.load(run / "model.ckpt")["trust"]
    assert any(read_pixels(path).any() for path in run.glob("labels/**/*.png"))
    return run


def test_a_run_killed_again_and_again_ends_as_an_unbroken_one(unbroken, tmp_path):
    finished = []
    for death in DEATHS:
        kill(death, tmp_path)
        finished.append(len(RunFolder(tmp_path).results()[0]))
    assert finished == [0, 1, 1, 2, 3]
    assert demo(tmp_path) == 0
    assert_same_run(tmp_path, unbroken)


def test_a_run_that_ended_early_is_finished_until_rounds_is_named(
    unbroken, tmp_path, monkeypatch, capsys
):
    run = shutil.copytree(unbroken, tmp_path / "run")
    assert 1 <= len(list(run.glob("rounds/0/preview/**/*.jpg"))) <= 4
    monkeypatch.setattr("cosegnet.results.rounds._LEAST_GAIN", 100)
    assert demo(run, "rounds=3", "stop_early=true") == 0
    assert "Round 2 added nothing" in capsys.readouterr().out
    assert len(RunFolder(run).results()[0]) == 3 and not RunFolder(run).is_cut_short()
    assert demo(run, "rounds=3") == 0
    assert len(RunFolder(run).results()[0]) == 4


def test_a_run_killed_in_training_repeats_no_saved_pass(unbroken, tmp_path, monkeypatch):
    kill((STEP, 24 + 14), tmp_path, "wandb.mode=offline")
    # 12 of the round's 24 passes were saved, so there is no 13th to do.
    replace_call(monkeypatch, STEP, 13, pytest.fail)
    run_id = read_json(tmp_path / "identity.json")["run_id"]
    assert demo(tmp_path, "wandb.mode=offline") == 0
    assert_same_run(tmp_path, unbroken)
    rows = wandb_rows(records := read_wandb(tmp_path))
    assert {record.run.run_id for record in records if record.HasField("run")} == {run_id}
    assert [row["pass"] for row in rows if "pass" in row] == list(range(1, 49))
    assert [row["round"] for row in rows if "round" in row] == [0, 1, 2]


def test_a_run_is_extended_past_a_full_disk_and_loses_nothing(
    unbroken, tmp_path, monkeypatch, capsys
):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    assert demo(tmp_path, "rounds=1") == 0
    (tmp_path / "labels/mine.txt").write_text("corrected")
    results = *tmp_path.glob("labels/**/*.*"), tmp_path / "model.ckpt", tmp_path / "metrics.json"
    kept = {path: path.read_bytes() for path in results}
    with monkeypatch.context() as patch:
        replace_call(patch, "pathlib:Path.write_bytes", 20, full)
        assert demo(tmp_path) == 2
    assert "error: the disk is full: cannot write" in capsys.readouterr().err
    assert all(path.read_bytes() == contents for path, contents in kept.items())
    assert demo(tmp_path) == 0
    assert_same_run(tmp_path, unbroken)
    assert (tmp_path / "rounds/1/masks/mine.txt").read_text() == "corrected"
    capsys.readouterr()
    assert demo(tmp_path, "rounds=1") == 2
    assert "it has finished 2, and rounds is 1" in error_line(capsys)


@pytest.mark.usefixtures("barely_trained")
@pytest.mark.parametrize("step", [1, 2], ids=["before a snapshot", "after one"])
def test_pretraining_and_dropout_repeat_after_a_resume(step, few_pairs, tmp_path, monkeypatch):
    vgg = "network=vgg16_fcn", "network.width=8", "size=64", "train.crop=64", "train.batch_size=1"
    vgg += (
        "pretrain=seed_labels",
        "pretrain.pairs=2",
        "pretrain.iterations=3",
        "train.optimizer=sgd",
    )
    assert train(few_pairs, tmp_path / "whole", *vgg) == 0
    monkeypatch.setattr(snapshot, "_SECONDS_APART", 0)
    with monkeypatch.context() as patch:
        replace_call(patch, STEP, step, interrupt)
        assert train(few_pairs, tmp_path / "cut", *vgg) == 130
    assert train(few_pairs, tmp_path / "cut", *vgg) == 0
    assert_same_run(tmp_path / "cut", tmp_path / "whole")


@pytest.mark.parametrize("comes_back", [False, True])
def test_a_round_that_lost_its_footage_does_not_count(
    comes_back, pairs_root, tmp_path, monkeypatch, capsys
):
    root, run = shutil.copytree(pairs_root, tmp_path / "in"), tmp_path / "run"
    run_round = OuterLoop.run_round
    frame, away = root / "color/00016.jpg", tmp_path / "away"
    with monkeypatch.context() as patch:
        patch.setattr(OuterLoop, "run_round", lambda *a: frame.rename(away) and run_round(*a))
        if comes_back:
            replace_call(
                patch,
                "cosegnet.training.runs.folder:RoundFolder.write_details",
                1,
                lambda: away.rename(frame),
            )
        assert train(root, run, "rounds=0", "size=64") == 2
    assert "the data changed during the run" in capsys.readouterr().err
    assert not (run / "metrics.json").exists()


def test_a_run_never_removes_the_model_that_it_starts_from(unbroken, capsys):
    assert demo(unbroken, f"checkpoint={unbroken / 'model.ckpt'}", "overwrite=true") == 2
    assert "would mix" in error_line(capsys)


def test_a_finished_run_is_left_as_it_is(unbroken, tmp_path, caplog):
    run = shutil.copytree(unbroken, tmp_path / "moved")
    assert demo(run, "train.workers=1", "device=cpu") == 0
    assert "is finished" in caplog.text
    assert (run / "metrics.json").read_bytes() == (unbroken / "metrics.json").read_bytes()


def test_other_settings_and_other_data_are_named(pairs_root, tmp_path, capsys):
    root, run = shutil.copytree(pairs_root, tmp_path / "copy"), tmp_path / "run"
    assert train(pairs_root, run, "rounds=0") == 0
    assert train(root, run, "rounds=0") == 0

    def refusal(*overrides):
        capsys.readouterr()
        assert train(root, run, *overrides) == 2
        return error_line(capsys)

    assert "train.lr was 0.004, and is now 0.1" in refusal("train.lr=0.1")
    assert "seed.path was None" in refusal(f"seed.path={root / 'color_masks'}")
    write_image(root / "color/00003.jpg", read_pixels(root / "color/00004.jpg"))
    assert "training pair 00003 has changed" in refusal()
    shutil.copy(pairs_root / "color/00003.jpg", root / "color")
    for view in ("color", "thermal"):
        (root / view / "00015.jpg").unlink()
        (root / f"{view}_masks/00015.png").unlink()
    assert "training pair 00015 is gone" in refusal()


def test_two_processes_cannot_share_a_folder(unbroken, capsys):
    with RunFolder(unbroken).locked():
        assert demo(unbroken, "overwrite=true") == 2
    assert "in use by another process" in error_line(capsys)
    assert (unbroken / "model.ckpt").exists()


def test_without_a_run_dir_only_an_unfinished_run_is_continued(few_pairs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = ["train", f"data.root={few_pairs}", *QUICK_RUN, "size=64", "rounds=0"]
    with monkeypatch.context() as patch:
        replace_call(patch, "cosegnet.training.runs.folder:_move_up", 2, interrupt)
        assert main(command) == 130
    run = next(Path("runs").iterdir()).rename("runs/2020-01-01_000000")
    assert main(command) == 0
    assert list(Path("runs").iterdir()) == [run] and (run / "labels").is_dir()
    assert main(command) == 0
    assert len(list(Path("runs").iterdir())) == 2
