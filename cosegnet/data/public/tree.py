"""Finding files by patterns, which have a regular expression for each part of a path."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path

from cosegnet.data.io.listing import visible_entries


class Tree:
    """What lies under `root`. Each folder is listed once, however many patterns ask."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._entries = cache(visible_entries)

    def has(self, pattern: str) -> bool:
        """Whether a file or folder has such a path, suffix and all."""
        *parts, last = pattern.split("/")
        fits, folders = re.compile(last).fullmatch, self._folders(self.root, parts)
        return any(fits(name) for folder, _ in folders for name, _ in self._entries(folder))

    def folder_names(self, below: str = "") -> list[str]:
        return [name for name, is_folder in self._entries(self.root / below) if is_folder]

    def files(
        self, patterns: Iterable[str], suffixes: Collection[str], split: str = ""
    ) -> dict[str, Path]:
        """By name: the pattern's groups, joined by slashes. Its last part lacks the suffix."""
        for pattern in patterns:
            *parts, last = pattern.replace("{}", split).split("/")
            fits = re.compile(last).fullmatch
            found = {
                "/".join((*groups, *match.groups())): folder / name
                for folder, groups in self._folders(self.root, parts)
                for name, is_folder in self._entries(folder)
                for stem, dot, suffix in [name.rpartition(".")]
                if not is_folder and dot + suffix.lower() in suffixes and (match := fits(stem))
            }
            if found:
                return found
        return {}

    def _folders(self, folder: Path, parts: list[str]) -> Iterator[tuple[Path, tuple[str, ...]]]:
        if not parts:
            yield folder, ()
            return
        for name, is_folder in self._entries(folder):
            if is_folder and (match := re.fullmatch(parts[0], name)):
                for inner, groups in self._folders(folder / name, parts[1:]):
                    yield inner, (*match.groups(), *groups)
