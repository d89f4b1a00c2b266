"""Threads that last, for short jobs that release the interpreter lock."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache


def at_once[T, U](function: Callable[[T], U], items: Sequence[T]) -> list[U]:
    """`map`, with the first item on the caller's thread and each other on one of its own.

    The caller also takes any item that has not been started, so calls may nest.

    >>> at_once(abs, [-1, -2, 3])
    [1, 2, 3]
    """
    if len(items) < 2:
        return [function(item) for item in items]
    jobs = [(item, _pool(os.getpid()).submit(function, item)) for item in items[1:]]
    try:
        first = function(items[0])
        return [first, *(function(item) if job.cancel() else job.result() for item, job in jobs)]
    finally:
        wait([job for _, job in jobs if not job.cancel()])


def read_ahead[T, U](function: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """`map`, which works on the next item on a thread while the caller has the last one.

    >>> list(read_ahead(abs, [-1, -2, 3]))
    [1, 2, 3]
    """
    with ThreadPoolExecutor(1, "cosegnet") as thread:
        yield from thread.map(function, items, buffersize=1)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Threads do not survive a fork, so each process has its own."""
    return ThreadPoolExecutor(thread_name_prefix="cosegnet")
