"""What the pipeline keeps from one pair of a video for the next."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

import numpy as np

from cosegnet.core.views import Views, each_view
from cosegnet.method.network.search import Search
from cosegnet.method.ops.windows import grown, highest_in_cells

_OLDEST_FLOW = 8  # pairs
_MOST_MOVED = 0.1  # of the cells that hold people


@dataclass
class Memory:
    """For one pair of cameras, whose pairs come one at a time and in order."""

    searches: Views[Search] = field(default_factory=lambda: each_view(lambda _: Search()))
    _flows: Views[np.ndarray] | None = None
    _key: Hashable = None
    _near: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    _age: int = 0

    def flows(
        self, key: Hashable, thermal: np.ndarray, solve: Callable[[], Views[np.ndarray]]
    ) -> Views[np.ndarray]:
        """The last flows with this `key`, while the people of the `thermal` probability are about
        where they were then. Parallax changes little within a cell.
        """
        cells, self._age = highest_in_cells(thermal > 0.5), self._age + 1
        is_recent = key == self._key and self._age < _OLDEST_FLOW
        if not (
            self._flows and is_recent and (cells > self._near).sum() <= _MOST_MOVED * cells.sum()
        ):
            self._flows, self._key, self._near, self._age = solve(), key, grown(cells, 1), 0
        return self._flows
