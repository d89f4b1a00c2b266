"""Plots like the paper's figures 11 to 15, pictures of the regions, and the printed table."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cosegnet.baseline.descriptors import LENGTHS
from cosegnet.baseline.overlap import WIDTHS, ByWidth
from cosegnet.baseline.published import PALMERO
from cosegnet.baseline.regions import kept_regions
from cosegnet.baseline.scoring import HOG_SVM, Metrics
from cosegnet.baseline.store import StoredFrame
from cosegnet.core.files import replacing
from cosegnet.core.views import VIEWS
from cosegnet.data.io.images import load_image
from cosegnet.data.io.reader import PairReader
from cosegnet.results.pictures import overlay, side_by_side

_SHOWN_WIDTHS = (0, 2, 4, 8)
_REJECTED = (60, 160, 255)


def write_figures(metrics: Metrics, fusions: Sequence[str], folder: Path) -> None:
    """The first of `fusions` is the baseline proper."""
    (color, thermal), main = (metrics["overlap_by_width"][view] for view in VIEWS), fusions[0]
    best = max(LENGTHS, key=lambda name: color[name][0] or 0)
    # The paper scores each descriptor against the masks of its own camera.
    own = {name: color[name] for name in LENGTHS if name != "hiog"}
    own |= {"hiog (thermal masks)": thermal["hiog"]} if thermal else {"hiog": color["hiog"]}
    sequences = {f"sequence {n}": row for n, row in metrics["overlap_by_sequence"][main].items()}
    figures = {
        "11_descriptors": own,
        "12_fusions": {name: color[name] for name in (*fusions, "naive", best, "all_regions")},
        "13_sequences": sequences | {"mean": color[main]},
        "14_thermal_masks": {
            f"{v} masks": by[main] for v, by in zip(VIEWS, (color, thermal), strict=True) if by
        },
        "15_other_methods": {name: color[name] for name in (main, HOG_SVM) if name in color},
    }
    for name, curves in figures.items():
        figure = Figure((7, 4.2), layout="constrained")
        axes = figure.subplots()
        plot_overlap(axes, curves, name.partition("_")[2].replace("_", " "))
        if name.startswith("15"):
            label = "Buys et al.:\npublished best,\non VAP"
            axes.axhline(PALMERO["buys"], color="grey", linestyle=":", label=label)
        figure.legend(loc="outside right upper")
        write_figure(figure, folder / f"{name}.png")


def plot_overlap(axes: Axes, curves: Mapping[str, ByWidth | None], title: str) -> None:
    for label, values in curves.items():
        heights = np.array(values or [None] * len(WIDTHS), float)
        axes.plot(WIDTHS, heights, "k--" if label == "mean" else ".-", label=label)
    axes.set(title=title, xlabel="don't-care width, px", ylabel="overlap, %", xticks=WIDTHS)
    axes.grid(alpha=0.3)


def write_figure(figure: Figure, path: Path) -> None:
    with replacing(path) as unfinished, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a file's name may be in any script
        figure.savefig(unfinished)


def overlap_table(metrics: Metrics) -> str:
    color, thermal = (metrics["overlap_by_width"][view] for view in VIEWS)
    widths = [f"width {metrics['widths'][i]}" for i in _SHOWN_WIDTHS]
    rows = [["overlap", *widths, "thermal, 1", "published (VAP, best width)"]]
    for method in (*color, "buys"):
        measured = [color[method][i] if method in color else None for i in _SHOWN_WIDTHS]
        cells = *measured, thermal[method][0] if method in thermal else None, PALMERO.get(method)
        rows.append([method, *("-" if value is None else f"{value:.1f}" for value in cells)])
    return text_table(rows)


def text_table(rows: list[list[str]]) -> str:
    """Markdown that also reads well as it is."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(
        f"| {' | '.join(map(str.ljust, line, widths, strict=True))} |" for line in lines
    )


def regions_picture(frame: StoredFrame, is_person: np.ndarray, reader: PairReader) -> np.ndarray:
    """Both views, with the people in red and every region outlined in blue."""
    panels = []
    for view, labels in zip(VIEWS, frame.labels(), strict=True):
        image, _ = load_image(frame.pair.paths[view], view, reader.profile_of(frame.pair.recording))
        panels.append(overlay(image, kept_regions(labels, is_person) > 0))
        panels[-1][cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((2, 2))) > 0] = _REJECTED
    return side_by_side(panels)
