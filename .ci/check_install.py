"""Check an installed wheel against the checkout that it came from. `.ci/wheel` runs this."""

import importlib
import importlib.metadata
import os
import pkgutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import cosegnet
from cosegnet.data.synthetic import SyntheticScene, SyntheticSettings

COMMAND = Path(sys.executable).with_name("cosegnet")
SHORT_DEMO = ["+experiment=demo", "rounds=1", "train.steps=100", "cache_dir=cache"]
# The first runs the command line, and the others need the `reference` or the `onnx` extra.
NOT_IMPORTED = {"cosegnet.__main__", "cosegnet.fusion.reference_crf"}
NOT_IMPORTED |= {f"cosegnet.results.export.onnx_{name}" for name in ("export", "graph", "people")}


def check_files(checkout: Path) -> None:
    """The wheel holds every module, every config and the review page, and nothing else."""
    assert Path(cosegnet.__file__).is_relative_to(sys.prefix), cosegnet.__file__
    wanted = {path.relative_to(checkout) for path in checkout.glob("cosegnet/**/*.py")}
    wanted |= {"cosegnet" / p.relative_to(checkout) for p in checkout.glob("configs/**/*.yaml")}
    wanted |= {path.relative_to(checkout) for path in checkout.glob("cosegnet/review/page/*")}
    installed = {
        Path(file)
        for file in importlib.metadata.files("cosegnet")
        if file.parts[0] != ".." and not file.parts[0].endswith(".dist-info")
    }
    assert installed == wanted, f"missing: {wanted - installed}; stray: {installed - wanted}"


def check_imports() -> None:
    """Commands import their packages late, so running two of them would not find every gap."""
    os.environ["WANDB_ERROR_REPORTING"] = "false"  # read on import
    for module in pkgutil.walk_packages(cosegnet.__path__, "cosegnet."):
        if module.name not in NOT_IMPORTED:
            importlib.import_module(module.name)


def check_commands() -> None:
    subprocess.run([COMMAND, "train", *SHORT_DEMO], check=True)
    frame = SyntheticScene(1, SyntheticSettings()).render(30)
    Image.fromarray(frame.color).save("pair.jpg")
    Image.fromarray(frame.thermal).save("pair.png")
    predict = "predict --color pair.jpg --thermal pair.png --out masks"
    subprocess.run([COMMAND, *predict.split(), "--checkpoint", "runs/demo/model.ckpt"], check=True)
    for view, truth in (("color", frame.color_mask > 0), ("thermal", frame.thermal_mask > 0)):
        mask = np.asarray(Image.open(f"masks/{view}/pair.png")) == 255
        iou = (mask & truth).sum() / (mask | truth).sum()
        print(f"{view} mask: IoU {iou:.0%}")
        assert iou > 0.2, f"the {view} mask misses the people"


def check_missing_extra() -> None:
    export = "export --checkpoint runs/demo/model.ckpt --out model.onnx"
    done = subprocess.run([COMMAND, *export.split()], capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2 and "cosegnet[onnx]" in line, line


if __name__ == "__main__":
    check_files(Path(sys.argv[1]))
    check_imports()
    check_commands()
    check_missing_extra()
    print(f"cosegnet {cosegnet.__version__} works from its wheel")
