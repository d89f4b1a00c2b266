"""Draw the README's picture: the demo model's masks and flow for a pair it did not train on."""

import argparse
from pathlib import Path

import cv2
import matplotlib.pyplot as plt
import numpy as np

from cosegnet import CoSegmenter
from cosegnet.data.synthetic import SyntheticScene, SyntheticSettings
from cosegnet.method.matching.warping import warp

SCENE, FRAME = 2, 36
MASK_COLOR, EDGE_COLOR = "#00ff66", (0, 255, 255)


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
        "colour, with its predicted mask": (frame.color, result.color_mask),
        "thermal, with its predicted mask": (frame.thermal, result.thermal_mask),
        "thermal edges, carried onto colour by the flow": (aligned, None),
    }
    figure, row = plt.subplots(1, len(panels), figsize=(12, 3.25), layout="constrained")
    for axes, (caption, (image, mask)) in zip(row, panels.items(), strict=True):
        axes.imshow(image, cmap="inferno", vmin=0, vmax=255)
        if mask is not None:
            axes.contour(mask, [0.5], colors=MASK_COLOR, linewidths=1.4)
        axes.set(xlabel=caption, xticks=[], yticks=[], frame_on=False)
    figure.savefig(options.out, dpi=100, pil_kwargs={"quality": 85, "subsampling": 0})


if __name__ == "__main__":
    main()
