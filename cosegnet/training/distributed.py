"""The processes that `torchrun` started for one job. Without it, the world is this one process."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain
from typing import Any, Protocol, Self, cast

import torch
from torch import Tensor, distributed

from cosegnet.core.devices import pick_device
from cosegnet.core.errors import InputError, attempt, unwrapped
from cosegnet.data.io.skipped import SkippedFiles

# One process may wait hours for another's download or seeds. A dead one is noticed at once.
_PATIENCE = timedelta(days=2)
_SHARED_ERRORS = (InputError, OSError)


class _Mergeable(Protocol):
    def extend(self, other: Self) -> None: ...


@dataclass(frozen=True)
class World:
    """Every process must make the same calls in the same order.

    Bad input that one of them meets in `work` is raised in all of them.
    """

    device: torch.device
    rank: int = 0
    size: int = 1
    local_rank: int = 0  # among those on this machine
    local_size: int = 1
    group: Any = None  # passes Python objects, on the CPU whatever the device

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def share[T](self, items: Sequence[T]) -> Sequence[T]:
        """This process's part, unbroken so that a video is read in order.

        >>> [World(torch.device("cpu"), rank, 3).share("abcdefg") for rank in range(3)]
        ['ab', 'cd', 'efg']
        """
        start, end = (len(items) * rank // self.size for rank in (self.rank, self.rank + 1))
        return items[start:end]

    def gather[T](self, work: Callable[[], T]) -> list[T]:
        """Each process works, and gets all the results in the order of rank."""
        if self.size == 1:
            return [work()]
        outcomes: list[Any] = [None] * self.size
        distributed.all_gather_object(outcomes, attempt(work, _SHARED_ERRORS), self.group)
        return [unwrapped(outcome) for outcome in outcomes]

    def merged[T: _Mergeable](self, work: Callable[[], T]) -> T:
        """Each process works, and gets the first result extended by all the others."""
        first, *others = self.gather(work)
        for other in others:
            first.extend(other)
        return first

    def pool(self, skipped: SkippedFiles) -> None:
        """Let every process know of the files that any has skipped."""
        skipped.add(*chain(*self.gather(lambda: list(skipped))))

    def on_leader[T](self, work: Callable[[], T]) -> T:
        """Only the leader works, and all get the result."""
        if self.size == 1:
            return work()
        outcome = [attempt(work, _SHARED_ERRORS) if self.leads else None]
        distributed.broadcast_object_list(outcome, 0, self.group)
        return cast(T, unwrapped(outcome[0]))

    def total(self, own: Tensor) -> Tensor:
        """The sum over all processes. Its gradient is scaled up to undo DDP's mean."""
        if self.size == 1:
            return own
        distributed.all_reduce(total := own.detach().clone())
        return total + self.size * (own - own.detach())

    def one_first[T](self, work: Callable[[], T]) -> T:
        """Each keeps its own result. One on each machine goes first, and so fills its caches."""
        results: list[T] = []
        self.gather(lambda: None if self.local_rank else results.append(work()))
        self.gather(lambda: results.append(work()) if self.local_rank else None)
        return results[0]


@contextmanager
def joined_world(device_name: str) -> Iterator[World]:
    if not distributed.is_torchelastic_launched() or os.environ["WORLD_SIZE"] == "1":
        yield World(pick_device(device_name))
        return
    names = "RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"
    rank, size, local_rank, local_size = (int(os.environ[name]) for name in names)
    if ":" in device_name:
        raise InputError("under torchrun, choose devices with CUDA_VISIBLE_DEVICES, not device=")
    if (device := pick_device(device_name)).type == "cuda":
        torch.cuda.set_device(device := pick_device(f"cuda:{local_rank}"))
    if rank:
        logging.getLogger("cosegnet").setLevel(logging.ERROR)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        group = distributed.new_group(backend="gloo", timeout=_PATIENCE)
        world = World(device, rank, size, local_rank, local_size, group)
        if len(set(world.gather(lambda: (local_size, device.type)))) > 1:
            raise InputError("every machine needs the same --nproc-per-node and kind of device")
        yield world
    finally:
        distributed.destroy_process_group()
