"""The pair list: a CSV file that says which frames go together."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cosegnet.core.errors import InputError
from cosegnet.core.tables import write_table
from cosegnet.core.views import VIEWS, View, Views, each_view
from cosegnet.data.io.video import Source, VideoFrame, file_of, is_video
from cosegnet.data.pairs import Pair

HEADER = ("name", "color", "color_frame", "thermal", "thermal_frame", "stale")

# What `write_table` adds: a quote before a formula, and an escape for a byte that is not UTF-8.
_QUOTE = re.compile(r"^'(?=\s*[-=+@])")
_RAW_BYTE = re.compile(r"\\u(dc[89a-f][0-9a-f])")


@dataclass(frozen=True)
class PairList:
    path: Path

    def __str__(self) -> str:
        return str(self.path)


@dataclass(frozen=True, slots=True)
class Row:
    where: str  # the list and the line, for messages
    name: str  # may be empty
    sources: Views[Source | None]
    masks: Views[Path | None]
    is_stale: bool


def write_pair_list(path: Path, pairs: Iterable[Pair]) -> None:
    """With absolute paths, so that the list works wherever it is written or copied to."""
    write_table(path, HEADER, map(_pair_row, pairs))


def _pair_row(pair: Pair) -> tuple[object, ...]:
    def place(source: Source) -> tuple[str, int | None]:
        index = source.index if isinstance(source, VideoFrame) else None
        return str(file_of(source).absolute()), index

    return pair.name, *place(pair.paths.color), *place(pair.paths.thermal), int(pair.is_stale)


def read_pair_list(path: Path) -> list[Row]:
    try:
        rows = [_row(f"{path}, line {line}", cells, path.parent) for line, cells in _records(path)]
    except OSError as error:
        raise InputError(f"cannot read the pair list {path}: {error.strerror}") from None
    except (csv.Error, UnicodeError) as error:
        raise InputError(f"cannot read the pair list {path}: {error}; save it as CSV") from None
    return [row for row in rows if any(row.sources)]


def _records(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    text = _decoded(path.read_bytes())
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        # Excel may name the delimiter in a line of its own.
        first = next((row for row in reader if any(row) and not row[0].startswith("sep=")), [])
        header = [cell.strip().lower().replace("colour", "color") for cell in first]
        if all(header.count(view) == 1 for view in VIEWS):
            break
    else:
        raise InputError(f"{path} is no pair list: its first line must be the header color,thermal")
    for cells in reader:
        if any(cell.strip() for cell in cells[len(header) :]):
            raise InputError(
                f"{path}, line {reader.line_num} has more cells than the header; put double "
                f"quotes round a path that holds {delimiter!r}"
            )
        yield reader.line_num, dict(zip(header, map(as_written, cells), strict=False))


def _decoded(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:  # Excel's plain CSV
        return data.decode("cp1252")


def as_written(cell: str) -> str:
    return _RAW_BYTE.sub(lambda found: chr(int(found[1], 16)), _QUOTE.sub("", cell))


def _row(where: str, cells: dict[str, str], folder: Path) -> Row:
    def source(view: View) -> Source | None:
        path = _path(folder, cells.get(view, ""))
        if not (path and is_video(path) and (frame := cells.get(f"{view}_frame", "").strip())):
            return path
        if not (found := re.fullmatch(r"([0-9]{1,12})([.,]0*)?", frame)):
            raise InputError(f"{where}: {view}_frame must be a frame number from 0, not {frame!r}")
        return VideoFrame(path, int(found[1]))

    sources = each_view(source)
    name = cells.get("name", "").strip()
    if isinstance(sources.color, Path):
        name = _restored(name, sources.color.stem)
    masks = each_view(lambda view: _path(folder, cells.get(f"{view}_mask", "")))
    is_stale = cells.get("stale", "").strip().lower() in ("1", "1.0", "true", "yes")
    return Row(where, name, sources, masks, is_stale)


def _path(folder: Path, cell: str) -> Path | None:
    if not cell.strip():
        return None
    tidy = cell.strip().replace("\\", "/")
    return folder / (cell if tidy != cell and (folder / cell).exists() else tidy)


def _restored(name: str, stem: str) -> str:
    """A spreadsheet takes a name for a number, and saves 0007 as 7, or a time as 1.70445E+12."""
    with suppress(ValueError):
        digits = len(re.sub(r"\D", "", name.upper().partition("E")[0]).lstrip("0"))
        is_rounded = "E+" in name.upper() or (digits >= 10 and "." in stem)
        shown = float(f"{float(stem):.{max(digits, 1)}g}") if is_rounded else float(stem)
        if float(name.replace(",", ".")) == shown:
            return stem
    return name
