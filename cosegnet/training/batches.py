"""Cutting the next batches while the network trains on this one."""

import time
from collections.abc import Iterator
from typing import Any

from torch.utils.data import DataLoader

from cosegnet.threads import in_order
from cosegnet.training.crops import Crops

# Enough to ride out the reading of new pairs, unless the crops are very large.
_PIXELS_AHEAD = 2**22


class Batches:
    def __init__(self, crops: Crops) -> None:
        settings = crops.settings
        self._loader = DataLoader(crops, settings.batch_size, num_workers=settings.workers)
        self._ahead = max(_PIXELS_AHEAD // (2 * settings.batch_size * settings.crop**2), 1)
        self.seconds_waited = 0.0

    def __len__(self) -> int:
        return len(self._loader)

    def __iter__(self) -> Iterator[Any]:
        batches, asked = iter(self._loader), time.monotonic()
        for batch in in_order(lambda _: next(batches), range(len(self)), 1, self._ahead):
            self.seconds_waited += time.monotonic() - asked
            yield batch
            asked = time.monotonic()
