"""Time `dense_crf` against pydensecrf on one core, and measure how well they agree.

python benchmarks/crf.py FOLDER    # FOLDER holds color/, thermal/ and color_masks/
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from cosegnet.fusion.crf import dense_crf
from cosegnet.fusion.reference_crf import reference_crf

Frame = tuple[np.ndarray, np.ndarray]


def softened(mask: np.ndarray) -> np.ndarray:
    return 0.02 + 0.96 * cv2.GaussianBlur(mask, (0, 0), 3)


def grown_and_noisy(mask: np.ndarray) -> np.ndarray:
    grown = cv2.GaussianBlur(cv2.dilate(mask, np.ones((7, 7), np.uint8)), (0, 0), 2)
    noise = np.random.default_rng(0).normal(0, 0.15, mask.shape)
    return (0.2 + 0.7 * grown + noise).clip(0, 1).astype(np.float32)


def large_blob(mask: np.ndarray) -> np.ndarray:
    """Ignore the mask, and stand in for a person who fills a quarter of the frame."""
    height, width = mask.shape
    center, axes = (width // 2, height // 2), (width // 5, 2 * height // 5)
    blob = cv2.ellipse(np.zeros_like(mask), center, axes, 0, 0, 360, 1, -1)
    return 0.1 + 0.8 * cv2.GaussianBlur(blob, (0, 0), 15)


def read_frames(folder: Path, count: int) -> dict[str, list[Frame]]:
    """Return (mask, guidance) for evenly spaced frames, under each kind of guidance."""
    colors, thermals, masks = (
        {path.stem: str(path) for path in (folder / name).glob("*")}
        for name in ("color", "thermal", "color_masks")
    )
    names = sorted(colors.keys() & thermals.keys() & masks.keys())
    if not names:
        raise SystemExit(f"No name is in all of color/, thermal/ and color_masks/ of {folder}")
    frames: dict[str, list[Frame]] = {"colour": [], "fused": []}
    for name in names[:: max(1, len(names) // count)][:count]:
        color = cv2.imread(colors[name], cv2.IMREAD_COLOR_RGB)
        thermal = cv2.resize(cv2.imread(thermals[name], cv2.IMREAD_GRAYSCALE), color.shape[1::-1])
        mask = (cv2.imread(masks[name], cv2.IMREAD_GRAYSCALE) > 0).astype(np.float32)
        frames["colour"].append((mask, color))
        frames["fused"].append((mask, np.dstack([color[..., :2], thermal])))
    return frames


def timed(crf: Callable[..., np.ndarray], frame: Frame, milliseconds: list[float]) -> np.ndarray:
    # CPU time, so that other work on the machine counts for less.
    start = time.thread_time()
    result = crf(*frame)
    milliseconds.append(1000 * (time.thread_time() - start))
    return result


def median_and_quartiles(milliseconds: list[float]) -> str:
    low, median, high = np.percentile(milliseconds, [25, 50, 75])
    return f"{median:.0f} ({low:.0f}-{high:.0f})"


def compare(frames: list[Frame]) -> list[str]:
    """Run both CRFs in turn on each (probability, guidance), and return a row's figures."""
    our_times: list[float] = []
    their_times: list[float] = []
    intersection = union = 0
    differences = []
    for frame in frames:
        ours, theirs = timed(dense_crf, frame, our_times), timed(reference_crf, frame, their_times)
        intersection += int(((ours > 0.5) & (theirs > 0.5)).sum())
        union += int(((ours > 0.5) | (theirs > 0.5)).sum())
        differences.append(np.abs(ours - theirs).mean())
    return [
        median_and_quartiles(our_times),
        median_and_quartiles(their_times),
        f"{np.median(their_times) / np.median(our_times):.1f}x",
        f"{intersection / union:.4f}" if union else "no people",
        f"{np.mean(differences):.1e}",
    ]


def print_row(cells: list[str]) -> None:
    print("".join(cell.ljust(17) for cell in cells).rstrip(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare dense_crf with pydensecrf.")
    parser.add_argument("folder", type=Path, help="holds color/, thermal/ and color_masks/")
    parser.add_argument("--frames", type=int, default=10, help="frames per row (default: 10)")
    arguments = parser.parse_args()
    if arguments.frames < 1:
        parser.error("--frames must be 1 or more")
    frames = read_frames(arguments.folder, arguments.frames)

    compare(frames["colour"][:1])  # Warm up.
    print("Times are CPU milliseconds: median (quartiles).")
    print_row(["probability", "guidance", "ours", "pydensecrf", "ratio", "pooled IoU", "mean |dp|"])
    for make_probability in (softened, grown_and_noisy, large_blob):
        for kind, pairs in frames.items():
            inputs = [(make_probability(mask), guidance) for mask, guidance in pairs]
            print_row([make_probability.__name__, kind, *compare(inputs)])


if __name__ == "__main__":
    main()
