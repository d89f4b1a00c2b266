"""Timing calls side by side, and laying out the results."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Spread:
    median: float
    quartiles: tuple[float, float]
    count: int

    @classmethod
    def of(cls, values: Sequence[float]) -> Spread:
        low, median, high = np.percentile(values, [25, 50, 75]).tolist()
        return cls(median, (low, high), len(values))

    def __str__(self) -> str:
        median, low, high = (
            f"{v:.0f}" if v >= 100 else f"{v:.3g}" for v in (self.median, *self.quartiles)
        )
        return median if self.count == 1 else f"{median} ({low}-{high})"


@dataclass(frozen=True)
class Row:
    measure: str
    unit: str
    ours: Spread
    peer_name: str = ""
    peer: Spread | None = None
    note: str = ""

    @property
    def ratio(self) -> float | None:
        return self.peer.median / self.ours.median if self.peer else None


def milliseconds(call: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    call(*arguments)
    return 1000 * (time.perf_counter() - start)


def in_turn(calls: Sequence[Callable[[Any], Any]], inputs: Sequence[Any]) -> list[Spread]:
    """Warm each call up, then run them in turn on each input, so that all meet the same load."""
    times = [[milliseconds(call, item) for call in calls] for item in (inputs[0], *inputs)]
    return [Spread.of(column) for column in zip(*times[1:], strict=True)]


def table(rows: Sequence[Row]) -> str:
    lines = [["measure", "ours", "beside", "theirs", "theirs / ours", "note"], ["---"] * 6]
    for row in rows:
        peer = [f"{row.peer} {row.unit}", f"{row.ratio:.2f}"] if row.peer else ["", ""]
        lines.append([row.measure, f"{row.ours} {row.unit}", row.peer_name, *peer, row.note])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
