"""Draw the README's picture: the demo model's people and flow for a pair it did not train on."""

import argparse
from pathlib import Path

import cv2
import matplotlib.pyplot as plt
import numpy as np

from cosegnet import CoSegmenter
from cosegnet.data.synthetic import SyntheticScene, SyntheticSettings
from cosegnet.method.matching.warping import warp
from cosegnet.results.pictures import person_color

SCENE, FRAME = 2, 37
EDGE_COLOR = (0, 255, 255)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", type=Path, default="runs/demo/model.ckpt")
    parser.add_argument("--out", type=Path, default="docs/images/rig.jpg")
    options = parser.parse_args()
    frame = SyntheticScene(SCENE, SyntheticSettings(width=640, height=480)).render(FRAME)
    result = CoSegmenter.load(options.checkpoint).predict(frame.color, frame.thermal)

    warped = warp(frame.thermal, result.flow_color_to_thermal)
    edges = cv2.dilate(cv2.Canny(warped, 40, 100), np.ones((2, 2), np.uint8)) > 0
    aligned = (0.7 * frame.color).astype(np.uint8)
    aligned[edges & result.color_valid] = EDGE_COLOR
    panels = {
        "each person in the colour camera": (frame.color, "color"),
        "the same people, with the same ids, in thermal": (frame.thermal, "thermal"),
        "thermal edges, carried onto colour by the flow": (aligned, None),
    }
    figure, row = plt.subplots(1, len(panels), figsize=(12, 3.25), layout="constrained")
    for axes, (caption, (image, view)) in zip(row, panels.items(), strict=True):
        axes.imshow(image, cmap="gray", vmin=0, vmax=255)
        for person in result.people if view else ():
            if seen := person[view]:
                color, (x, y, width, _) = np.divide(person_color(person.id), 255), seen.box
                axes.contour(seen.mask, [0.5], colors=[color], linewidths=1.8)
                tag = {"facecolor": color, "pad": 1.5, "linewidth": 0}
                text = f"{person.id}: {person.score:.2f}"
                axes.text(x + width / 2, max(y - 10, 24), text, ha="center", size=9, bbox=tag)
        axes.set(xlabel=caption, xticks=[], yticks=[], frame_on=False)
    figure.savefig(options.out, dpi=100, pil_kwargs={"quality": 85, "subsampling": 0})


if __name__ == "__main__":
    main()
