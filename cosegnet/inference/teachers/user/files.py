"""Label files, which may lie in a folder or in a zip file."""

import codecs
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import ParseError

import yaml

from cosegnet.core.errors import InputError, first_line
from cosegnet.data.io.listing import index_files

type File = Path | zipfile.Path

_LARGEST_FILE = 2**28


def files_below(root: File, suffix: str) -> dict[str, File]:
    """By their path from `root`, without the suffix."""
    if not root.is_dir():
        return {}
    if isinstance(root, Path):
        return dict(index_files(root, ({suffix},)))
    names = (
        name.removeprefix(root.at) for name in root.root.namelist() if name.startswith(root.at)
    )
    return {
        name[: -len(suffix)]: root / name
        for name in names
        if name.lower().endswith(suffix) and "/." not in f"/{name}"
    }


def read_bytes(file: File) -> bytes:
    with file.open("rb") as opened:
        return opened.read(_LARGEST_FILE if isinstance(file, zipfile.Path) else -1)


def read_text(file: File) -> str:
    contents = read_bytes(file)  # Windows PowerShell writes UTF-16
    encoding = "utf-16" if contents.startswith(codecs.BOM_UTF16_LE) else "utf-8-sig"
    return contents.decode(encoding, "replace")


@contextmanager
def errors_naming(origin: object, setting: str = "seed.path") -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        reason = f"no {error}" if isinstance(error, KeyError) else first_line(error)
        raise InputError(f"{setting}: cannot read {origin} ({reason})") from None
    except (zipfile.BadZipFile, yaml.YAMLError, ParseError) as error:
        raise InputError(f"{setting}: cannot read {origin} ({first_line(error)})") from None
