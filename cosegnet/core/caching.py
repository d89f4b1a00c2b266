"""Where cached files live, and the digests that name them."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np


def cache_folder(chosen: str | None) -> Path:
    if chosen:
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cosegnet"


def file_states(paths: Iterable[Path]) -> str:
    """Text that changes whenever one of the files does, without reading them."""
    statuses = ((path.absolute(), path.stat()) for path in paths)
    return "\n".join(f"{path} {status.st_size} {status.st_mtime_ns}" for path, status in statuses)


def digest(parts: Iterable[str | np.ndarray | Path]) -> str:
    """A digest of text, of arrays and of the contents of files."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path):
            with part.open("rb") as file:
                total.update(hashlib.file_digest(file, "sha256").digest())
        elif isinstance(part, np.ndarray):
            total.update(f"{part.shape}".encode() + part.tobytes())
        else:
            total.update(f"{part}\0".encode(errors="surrogateescape"))
    return total.hexdigest()
