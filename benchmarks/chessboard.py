"""The error of `predict --save-flow`'s flow at chessboard corners, in colour pixels."""

import argparse
import csv
from pathlib import Path

import numpy as np

from cosegnet.method.ops.imaging import sample


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("predictions", type=Path, help="predict's --out")
    parser.add_argument("corners", type=Path, help="rows of name, thermal x y and colour x y")
    options = parser.parse_args()
    errors = []
    with options.corners.open(newline="") as file:
        for name, *values in list(csv.reader(file))[1:]:
            thermal, color = np.array(values, np.float32).reshape(2, 1, 1, 2)
            flow = np.load(options.predictions / "flow" / f"{name}.npz")["flow_thermal_to_color"]
            errors.append(np.linalg.norm(thermal + sample(flow, thermal) - color))
    print(f"mean error over {len(errors)} corners: {np.mean(errors):.2f} px")


if __name__ == "__main__":
    main()
