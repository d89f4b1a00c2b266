"""Writing files without leaving half of one behind, or harming the job's own input."""

import errno
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cosegnet.core.errors import InputError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_UNFINISHED = ".unfinished-"


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[Path]:
    """A hidden path for a file or folder, which replaces `path` only if the block ends well.

    A `durable` one is on the disk by then, so that not even a power cut leaves half of it.
    """
    unfinished = path.with_name(f"{_UNFINISHED}{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield unfinished
        if durable:
            flush(unfinished)
        if unfinished.is_dir() and path.is_dir():
            shutil.rmtree(path)
        unfinished.replace(path)
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        advice = "Make room and give the command again; what was saved before is unharmed"
        raise InputError(f"the disk is full: cannot write {path} ({error}). {advice}") from None
    finally:
        if unfinished.is_dir():
            shutil.rmtree(unfinished, ignore_errors=True)
        elif unfinished.exists():
            unfinished.unlink()


def flush(path: Path) -> None:
    """Wait until a file, or every file under a folder, is on the disk."""
    for one in filter(Path.is_file, (path, *path.rglob("*"))):
        with one.open("rb+") as file:
            os.fsync(file.fileno())


def remove_unfinished(folder: Path) -> None:
    """Remove the files that a killed process was writing into `folder`."""
    for path in folder.glob(f"{_UNFINISHED}*"):
        path.unlink()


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


def check_version(path: Path, stored: object, known: int) -> None:
    """Refuse a stored file in any format version but the `known` one."""
    if stored != known:
        is_later = isinstance(stored, int) and stored > known
        reason = "from a later release; upgrade cosegnet" if is_later else "which no release wrote"
        raise InputError(f"{path} has format version {stored}, {reason}")


def check_absent(paths: Iterable[Path], overwrite: bool) -> None:
    if not overwrite and (path := next(filter(Path.exists, paths), None)):
        raise InputError(f"{path} exists; add --overwrite to replace it, or change --out")


def check_apart(inputs: Iterable[Path | str | None], outputs: Iterable[Path]) -> None:
    """Refuse an output that lies in an input, or an input that lies in an output."""
    written = [(output, output.resolve()) for output in outputs]
    for path in map(Path, filter(None, inputs)):
        source = path.resolve()
        for output, target in written:
            if source.is_relative_to(target) or target.is_relative_to(source):
                raise InputError(f"writing {output} would mix results with the input {path}")
