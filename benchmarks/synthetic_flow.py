"""The flow's error on people in the synthetic rig, beside that of the rig mapping alone."""

import argparse
from pathlib import Path

import numpy as np

from cosegnet import CoSegmenter
from cosegnet.data.synthetic import SyntheticScene, SyntheticSettings
from cosegnet.data.synthetic.scene import SCENE_NUMBERS

TESTING = SyntheticSettings(frames=14, width=640, height=480, seed=1)
VARIANTS = {
    "the default": [],
    "the rig only": ["matcher.radius=0"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="a model trained on the synthetic rig")
    checkpoint = parser.parse_args().checkpoint
    scenes = [SyntheticScene(number, TESTING) for number in SCENE_NUMBERS]
    frames = [scene.render(index) for scene in scenes for index in range(TESTING.frames)]
    for name, overrides in VARIANTS.items():
        segmenter, errors = CoSegmenter.load(checkpoint, overrides), []
        for frame in frames:
            if (people := (frame.thermal_mask > 0) & frame.thermal_valid).any():
                flow = segmenter.predict(frame.color, frame.thermal).flow_thermal_to_color
                errors.append(np.linalg.norm(flow - frame.flow_thermal_to_color, axis=2)[people])
        print(f"{name}: {np.concatenate(errors).mean():.2f} px in {len(errors)} frames", flush=True)


if __name__ == "__main__":
    main()
