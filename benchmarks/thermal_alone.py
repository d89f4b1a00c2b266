"""How a thermal camera alone does among radiators, warm seats and people who lie or hide.

Trains on synthetic pairs with no masks, unless RUN_DIR already holds a model, and then tests on
other people and other decoration.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from cosegnet import CoSegmenter, cli
from cosegnet.data.io.decoding import write_image
from cosegnet.data.synthetic import SyntheticScene, SyntheticSettings
from cosegnet.data.synthetic.scene import SCENE_NUMBERS

TRAINING = SyntheticSettings(frames=22, seed=0)
TESTING = SyntheticSettings(frames=240, seed=1)
# Neighbouring frames with people tell little more, while a 1% rate needs every empty one.
OCCUPIED_STEP = 4
# Less of a person than this, in pixels, is a hand at the image's edge.
MIN_VISIBLE = 100


def train_model(run_dir: Path, overrides: list[str]) -> None:
    with tempfile.TemporaryDirectory() as root:
        for number in SCENE_NUMBERS:
            scene = SyntheticScene(number, TRAINING)
            for index in range(TRAINING.frames):
                frame = scene.render(index)
                for view, image in (("color", frame.color), ("thermal", frame.thermal)):
                    write_image(Path(root, view, f"scene{number}", f"{index:03}.png"), image)
        if failure := cli.main(["train", f"data.root={root}", f"run_dir={run_dir}", *overrides]):
            raise SystemExit(failure)


def measure(segmenter: CoSegmenter) -> None:
    found, fired = [], []
    for number in SCENE_NUMBERS:
        scene = SyntheticScene(number, TESTING)
        for index in range(TESTING.frames):
            frame = scene.render(index)
            truth = frame.thermal_mask
            if truth.any() and index % OCCUPIED_STEP:
                continue
            mask = segmenter.predict(None, frame.thermal).thermal_mask
            if not truth.any():
                fired.append(mask.any())
            people = (truth == person for person in np.unique(truth[truth > 0]))
            found += [mask[body].mean() >= 0.5 for body in people if body.sum() >= MIN_VISIBLE]
    print(f"people at least half covered: {sum(found)} of {len(found)}, {np.mean(found):.1%}")
    print(f"empty frames with any mask: {sum(fired)} of {len(fired)}, {np.mean(fired):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run_dir", type=Path)
    parser.add_argument("overrides", nargs="*", help="KEY=VALUE settings for training")
    options = parser.parse_args()
    if not (options.run_dir / "model.ckpt").exists():
        train_model(options.run_dir, options.overrides)
    measure(CoSegmenter.load(options.run_dir / "model.ckpt"))


if __name__ == "__main__":
    main()
