"""Bringing an older checkpoint's contents up to the current format, with the same predictions."""

from collections.abc import Callable
from typing import Any


def _from_version_1(contents: dict[str, Any]) -> None:
    settings = contents["settings"]
    settings["network"] |= {"stride": 32, "global_gates": True, "scales": 1}
    settings["fusion"] |= {"trust": "fixed", "lone_weight": 1.0}
    settings["crf"] |= {"person_reach": 0.0, "threshold": 0.5, "min_peak": 0.5}
    contents["trust"] = None


def _from_version_2(contents: dict[str, Any]) -> None:
    settings = contents["settings"]
    settings["thermal"] = {"palette": "auto", "polarity": "auto", "scale": 1.0}
    settings["fusion"]["lone_reach"] = 0.0
    contents["cameras"] = None


# Each changes contents in place, from its own version to the next.
MIGRATIONS: dict[int, Callable[[dict[str, Any]], None]] = {1: _from_version_1, 2: _from_version_2}
