"""The files that a job could not read and went on without."""

import logging
from collections.abc import Iterator

logger = logging.getLogger(__name__)


class SkippedFiles:
    """Warns of each file once. Iterating gives the messages, in the order in which they came."""

    def __init__(self) -> None:
        self._messages: dict[str, None] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._messages)

    def add(self, *errors: Exception | str) -> None:
        for message in map(str, errors):
            if message not in self._messages:
                self._messages[message] = None
                logger.warning("%s; skipped", message)
