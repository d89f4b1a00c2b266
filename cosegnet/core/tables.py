"""CSV files that a spreadsheet opens as text."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from cosegnet.core.errors import InputError
from cosegnet.core.files import replacing

# The byte order mark makes Excel read accents correctly.
_ENCODING = "utf-8-sig"


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with (
        replacing(path) as unfinished,
        unfinished.open("w", encoding=_ENCODING, errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(map(_inert, row) for row in rows)


def check_replaceable(path: Path, header: Sequence[str]) -> None:
    """An earlier table may go, but not one that somebody has added a column to."""
    if path.exists():
        with path.open(encoding=_ENCODING, errors="replace") as file:
            if file.readline(1000).strip() != ",".join(header):
                raise InputError(f"{path} is in the way; move it, or change --out")


def _inert(value: object) -> object:
    """A file name must not be run as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
