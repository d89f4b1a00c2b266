"""Two CPU processes under torchrun, on loopback. Run as a module, this is one of them."""

import os
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from cosegnet.cli import main
from cosegnet.errors import InputError
from cosegnet.team import joined_team
from cosegnet.training.relabelling import Relabeller
from tests.support import LEARNING_RUN, read_json, read_table


def one_process(notes, root, run):
    store = Relabeller.store

    def noted(self, pair, segmentation):
        with (notes / f"{self.number}-{os.environ['RANK']}.txt").open("a") as file:
            print(pair.name, file=file)
        store(self, pair, segmentation)

    def fail_in_one():
        if team.rank:
            raise InputError("only here")

    Relabeller.store = noted
    with joined_team("cpu") as team, pytest.MonkeyPatch.context() as patch:
        with pytest.raises(InputError, match="only here"):
            team.gather(fail_in_one)
        # One process group serves all three, to save starting again.
        patch.setattr("cosegnet.team.joined_team", lambda _: nullcontext(team))
        data = f"data.root={root}"
        assert main(["train", data, f"run_dir={run}", *LEARNING_RUN, "rounds=1"]) == 0
        assert main(["train", data, f"run_dir={run}", *LEARNING_RUN]) == 0
        assert main(["evaluate", data, f"checkpoint={run / 'model.ckpt'}"]) == 0


def test_two_processes_share_the_work_and_match_one(pairs_root, trained_run, tmp_path):
    run = tmp_path / "run"
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--standalone", "--local-addr=127.0.0.1"]
    subprocess.run(
        [*torchrun, *loopback, "-m", __name__, tmp_path, pairs_root, run],
        cwd=Path(__file__).parents[1],
        check=True,
        timeout=400,
    )
    names = read_json(run / "split.json")["train"]
    for number in range(3):
        shares = [(tmp_path / f"{number}-{rank}.txt").read_text().split() for rank in range(2)]
        assert shares == [names[:8], names[8:]]
    assert sorted(path.stem for path in (run / "labels/color").iterdir()) == names
    assert sorted(row["name"] for row in read_table(run / "review.csv")) == names

    two, one = (read_json(folder / "metrics.json")["rounds"] for folder in (run, trained_run))
    for key in ("scores", "agreement", "valid_flow"):
        assert two[0][key] == one[0][key]
    assert two[-1]["scores"]["color"]["images"] == len(list(pairs_root.glob("color_masks/*.png")))
    assert two[-1]["scores"]["mean"]["iou"] == pytest.approx(
        one[-1]["scores"]["mean"]["iou"], abs=2
    )
    assert read_json(run / "evaluation/metrics.json")["scores"] == two[-1]["scores"]


if __name__ == "__main__":
    one_process(*map(Path, sys.argv[1:]))
