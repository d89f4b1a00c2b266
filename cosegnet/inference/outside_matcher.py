"""Running somebody else's matcher in place of ours."""

import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from cosegnet.core.errors import InputError, first_line
from cosegnet.method.matching.matcher import MatchInput


class OutsideMatcher:
    """Builds the class that `target` names, and checks the flows that it returns."""

    def __init__(self, target: str, options: dict[str, Any]) -> None:
        self.target = target
        # Unlike a script, the installed command does not look for modules in the current folder.
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        try:
            self.matcher = resolve_name(target)(**options)
        except (ImportError, AttributeError, TypeError, ValueError) as error:
            raise InputError(
                f"matcher._target_: cannot build {target}: {first_line(error)}"
            ) from None

    def __call__(self, pair: MatchInput) -> tuple[np.ndarray, np.ndarray]:
        flows = [np.ascontiguousarray(flow, np.float32) for flow in self.matcher(pair)]
        expected = [(*image.shape[:2], 2) for image in pair.images]
        if (shapes := [flow.shape for flow in flows]) != expected:
            raise InputError(f"{self.target} returned flows of shapes {shapes}, not {expected}")
        if not all(np.isfinite(flow).all() for flow in flows):
            raise InputError(f"{self.target} returned a flow with NaN or infinite values")
        return flows[0], flows[1]
