"""Working on several items at once, with bounded memory and without crowding the cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import torch

# Past this, threads mostly wait for the interpreter lock.
_MOST_WORKERS = 8


def worker_count() -> int:
    """Follows `OMP_NUM_THREADS` and `torch.set_num_threads`."""
    return min(torch.get_num_threads(), _MOST_WORKERS)


def in_order[T, U](
    function: Callable[[T], U], items: Iterable[T], workers: int, ahead: int = 1
) -> Iterator[U]:
    """`map` on threads that keep `ahead` results ready. With no workers, it is plain `map`.

    The workers divide torch's threads between them: one whole item a core is faster than all
    cores on each layer, and leaves no idle pool spinning.
    """
    if not workers:
        yield from map(function, items)
        return
    threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(workers, "cosegnet", _use_threads, (max(threads // workers, 1),))
    try:
        yield from pool.map(function, items, buffersize=workers + ahead - 1)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


def _use_threads(count: int) -> None:
    # A thread's first use of torch copies the latest count from any thread, so get that over with.
    torch.get_num_threads()
    torch.set_num_threads(count)
