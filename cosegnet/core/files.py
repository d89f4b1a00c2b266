"""Writing files without leaving half of one behind, or harming the job's own input."""

import errno
import json
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from cosegnet.core.caching import digest
from cosegnet.core.errors import InputError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
UNFINISHED = ".unfinished-"


class Guard(Protocol):
    """What `replacing` asks of a `Ledger`."""

    def covers(self, path: Path) -> bool: ...

    def install(self, new: Path, path: Path) -> None: ...


# The ledgers that are recording. So every writer, however deep in a command, goes through them.
guards: list[Guard] = []


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[Path]:
    """A hidden path for a file, which replaces `path` only if the block ends well.

    A `durable` one is on the disk by then, so that not even a power cut leaves half of it.
    """
    guard = next((guard for guard in guards if guard.covers(path)), None)
    # A result has one writer, who uses up what a killed one left. A cached file may have several.
    mark = digest([path.name])[:32] if guard else uuid.uuid4().hex
    unfinished = path.with_name(f"{UNFINISHED}{mark}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield unfinished
        if durable:
            flush(unfinished)
        (guard.install if guard else Path.replace)(unfinished, path)
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        advice = "Make room and give the command again; what was saved before is unharmed"
        raise InputError(f"the disk is full: cannot write {path} ({error}). {advice}") from None
    finally:
        if unfinished.exists():
            unfinished.unlink()


def flush(path: Path) -> None:
    """Wait until a file, or every file under a folder, is on the disk."""
    for one in filter(Path.is_file, (path, *path.rglob("*"))):
        with one.open("rb+") as file:
            os.fsync(file.fileno())


def flush_folder(folder: Path) -> None:
    """Wait until the names in a folder are on the disk."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def remove_unfinished(folder: Path) -> None:
    """Remove the files that a killed process was writing into `folder`."""
    for path in folder.glob(f"{UNFINISHED}*"):
        path.unlink()


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as unfinished:
        unfinished.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    with replacing(path, durable=True) as unfinished:
        unfinished.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, values: Any) -> None:
    write_text(path, json.dumps(values, indent=2) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        raise InputError(f"{path} is damaged") from None


def check_version(path: Path, stored: object, known: int, *earlier: int) -> None:
    """Refuse a stored file in any format version but the `known` one and the `earlier` ones."""
    if stored not in (known, *earlier):
        is_later = isinstance(stored, int) and stored > known
        reason = "from a later release; upgrade cosegnet" if is_later else "which no release wrote"
        raise InputError(f"{path} has format version {stored}, {reason}")


def check_apart(inputs: Iterable[Path | str | None], outputs: Iterable[Path]) -> None:
    """Refuse an output that lies in an input, or an input that lies in an output."""
    written = [(output, _real(output)) for output in outputs]
    for path in filter(None, inputs):
        source = _real(path)
        for output, target in written:
            if source.startswith(target) or target.startswith(source):
                raise InputError(f"writing {output} would mix results with the input {path}")


def _real(path: Path | str) -> str:
    """As text that ends in a separator, which is quick enough for a list of a million files."""
    return os.path.realpath(path).rstrip(os.sep) + os.sep
