"""Cutting the next batches while the network trains on this one."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from torch.utils.data import DataLoader

from cosegnet.core.threads import in_order
from cosegnet.training.fit.crops import Crops

# Enough to ride out the reading of new pairs, unless the crops are very large.
_PIXELS_AHEAD = 2**22


class Batches:
    """This process's share of each pass from `first_pass` on. Together they are the whole batch."""

    def __init__(
        self, crops: Crops, first_pass: int, share: Callable[[range], Sequence[int]]
    ) -> None:
        settings, size = crops.settings, crops.settings.batch_size
        starts = range(first_pass * size, len(crops), size)
        shares = [list(share(range(start, start + size))) for start in starts]
        self._loader = DataLoader(crops, batch_sampler=shares, num_workers=settings.workers)
        self._ahead = max(_PIXELS_AHEAD // (2 * size * settings.crop**2), 1)
        self.seconds_waited = 0.0

    def __len__(self) -> int:
        return len(self._loader)

    def __iter__(self) -> Iterator[Any]:
        batches, asked = iter(self._loader), time.monotonic()
        for batch in in_order(lambda _: next(batches), range(len(self)), 1, self._ahead):
            self.seconds_waited += time.monotonic() - asked
            yield batch
            asked = time.monotonic()
