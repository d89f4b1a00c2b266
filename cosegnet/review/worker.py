"""One thread for all of SAM's work, on which a click goes before anything that is done ahead."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from cosegnet.core.threads import torch_on_one_thread

_PAUSE = 0.15  # seconds, so that a frame which is only passed costs nothing


class Worker:
    def __init__(self) -> None:
        self._urgent = deque[tuple[Callable[[], Any], Future]]()
        self._ahead, self._not_before = deque[Callable[[], object]](), 0.0
        self._change = threading.Condition()
        # Unlike an executor's thread, it does not hold up the exit during a download.
        threading.Thread(target=self._work, name="outliner", daemon=True).start()

    def submit[T](self, job: Callable[[], T]) -> Future[T]:
        with self._change:
            self._urgent.append((job, future := Future[T]()))
            self._change.notify()
        return future

    def when_idle(self, jobs: Iterable[Callable[[], object]]) -> None:
        """They take the place of any such jobs that have not begun."""
        with self._change:
            self._ahead, self._not_before = deque(jobs), time.monotonic() + _PAUSE
            self._change.notify()

    def _work(self) -> None:
        while True:
            job, future = self._next()
            if future is None:
                # The other cores are the page's. Whoever needs the result will meet the error.
                with suppress(Exception), torch_on_one_thread():
                    job()
                continue
            try:
                future.set_result(job())
            except Exception as error:
                future.set_exception(error)

    def _next(self) -> tuple[Callable[[], Any], Future | None]:
        with self._change:
            while not self._urgent:
                wait = self._not_before - time.monotonic()
                if self._ahead and wait <= 0:
                    return self._ahead.popleft(), None
                self._change.wait(wait if self._ahead else None)
            return self._urgent.popleft()
