"""The comparison's figures, after Choi et al.'s 5 and 6, and Palmero et al.'s 15."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from cosegnet.baseline.comparison.methods import CRF_RNN
from cosegnet.baseline.comparison.scoring import RoundRow, Row, Scorer, headline
from cosegnet.baseline.figures import plot_overlap
from cosegnet.core.views import VIEWS, View
from cosegnet.data.io.reader import PairReader
from cosegnet.method.ops.imaging import as_rgb, fit_shape, resize
from cosegnet.results.pictures import overlay

_NAMES: dict[View, str] = {"color": "colour", "thermal": "thermal"}
_PANEL_PIXELS, _PANEL_INCHES = 320, 2


def rounds_figure(rounds: Sequence[RoundRow], rows: Sequence[Row], measure: str) -> Figure:
    """The score after each round, with CRF-RNN's as a level to reach."""
    figure = Figure((7, 4.2), layout="constrained")
    axes = figure.subplots()
    rival = next((headline(row) for row in rows if row["method"] == CRF_RNN), {})
    for view, color in zip(VIEWS, ("C0", "C1"), strict=True):
        if points := [
            (one["round"], headline(one)[view]) for one in rounds if view in headline(one)
        ]:
            axes.plot(*zip(*points, strict=True), "o-", color=color, label=_NAMES[view])
        if view in rival:
            axes.axhline(rival[view], color=color, ls=":", label=f"{CRF_RNN}, {_NAMES[view]}")
    numbers = [one["round"] for one in rounds]
    title = f"{measure} by round" + "\n(add checkpoint= for the others)" * (not any(numbers))
    axes.set(title=title, xlabel="round; 0 is the seed, fused", ylabel=f"{measure}, %")
    axes.set_xticks(numbers)
    axes.grid(alpha=0.3)
    if axes.lines:
        figure.legend(loc="outside right upper")
    return figure


def overlap_figure(rows: Sequence[Row]) -> Figure:
    figure = Figure((12, 4.2), layout="constrained")
    measured = [row for row in rows if "overlap_by_width" in row]
    for view, axes in zip(VIEWS, figure.subplots(1, 2, sharey=True), strict=True):
        # A curve of nothing keeps each method's colour the same in both views.
        curves = {row["method"]: row["overlap_by_width"].get(view) for row in measured}
        plot_overlap(axes, curves, _NAMES[view])
    if measured:
        figure.legend(handles=axes.lines, loc="outside right upper")
    return figure


def masks_figure(scorer: Scorer, rows: Sequence[Row], reader: PairReader) -> Figure:
    """A row for each view of a few pairs: the image, the truth, and each method's mask."""
    methods = [row["method"] for row in rows if headline(row)]
    lines: list[tuple[str, list[np.ndarray | None]]] = []
    heights = []
    for pair, found in scorer.shown.items():
        for view, frame in zip(VIEWS, reader.load(pair), strict=True):
            image = as_rgb(resize(frame.image, fit_shape(frame.full_shape, _PANEL_PIXELS)))
            truth = scorer.truth(pair, view, frame.full_shape)
            masks = [truth, *(found[method][view] for method in methods)]
            tinted = [None if mask is None else _tinted(image, mask > 0) for mask in masks]
            heights.append(len(image) / image.shape[1])
            lines.append((f"{pair.name[-22:]}\n{_NAMES[view]}", [image, *tinted]))
    titles = "image", "truth", *methods
    size = _PANEL_INCHES * len(titles) + 0.4, _PANEL_INCHES * sum(heights) + 0.6
    figure = Figure(size, dpi=_PANEL_PIXELS / _PANEL_INCHES, layout="compressed")
    grid = figure.subplots(len(lines), len(titles), height_ratios=heights)
    for panels, (label, pictures) in zip(grid, lines, strict=True):
        # A file's name is text, whatever dollar signs it holds.
        panels[0].set_ylabel(label.encode(errors="replace").decode(), size=8, parse_math=False)
        for axes, picture in zip(panels, pictures, strict=True):
            axes.set(xticks=[], yticks=[], frame_on=False)
            if picture is not None:
                axes.imshow(picture)
    for axes, title in zip(grid[0], titles, strict=True):
        axes.set_title(textwrap.fill(title, 24), size=10)
    return figure


def _tinted(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return overlay(image, resize(mask * np.uint8(255), image.shape[:2]) > 127)
