"""Writing files without leaving half of one behind, or harming the job's own input."""

import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cosegnet.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden path for a file or folder, which replaces `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield unfinished
        if unfinished.is_dir() and path.is_dir():
            shutil.rmtree(path)
        unfinished.replace(path)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.unlink(missing_ok=True)


def check_apart(inputs: Iterable[Path | str | None], outputs: Iterable[Path]) -> None:
    """Refuse an output that lies in an input, or an input that lies in an output."""
    written = [(output, output.resolve()) for output in outputs]
    for path in map(Path, filter(None, inputs)):
        source = path.resolve()
        for output, target in written:
            if source.is_relative_to(target) or target.is_relative_to(source):
                raise InputError(f"writing {output} would mix results with the input {path}")
