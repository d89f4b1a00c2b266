"""Finding each camera's files under one folder, by the names that people give them."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from cosegnet.core.errors import InputError
from cosegnet.core.views import VIEWS, View, Views, each_view
from cosegnet.data.io.decoding import is_written_mask
from cosegnet.data.io.listing import (
    CAMERA_WORDS,
    camera_named,
    index_files,
    visible_entries,
    without_camera_words,
)
from cosegnet.data.pairing.affixes import Tokens, tokens
from cosegnet.data.pairing.both_views import holds_four_channels
from cosegnet.data.pairing.matches import WAY_OUT
from cosegnet.data.pairing.schemes import camera_of, without_marks

logger = logging.getLogger(__name__)

_DEEPEST = 5
_NOT_FOOTAGE = re.compile(r"(?<![a-z])(mask|label|annotation)s?(?![a-z])", re.IGNORECASE)
_FILLER_WORDS = {"", "image", "images", "img", "imgs", "frames", "video", "videos", "cam", "camera"}


@dataclass(frozen=True)
class CameraFolders:
    prefix: str  # where they lie under the root: "" or "day/1/"
    folders: Views[Path]

    @property
    def masks(self) -> Views[Path]:
        """`color_masks`, or the same after the camera folder's own name."""

        def folder(view: View) -> Path:
            usual = self.folders[view].with_name(f"{view}_masks")
            return usual if usual.is_dir() else usual.with_name(f"{self.folders[view].name}_masks")

        return each_view(folder)


def camera_folders(root: Path, depth: int = _DEEPEST, prefix: str = "") -> Iterator[CameraFolders]:
    """The two cameras' folders in `root`, or else in the folders below it."""
    names = [name for name, is_folder in visible_entries(root) if is_folder]
    names = [name for name in names if not _holds_results(root / name)]
    found = each_view(lambda view: _folders_of(view, names))
    if all(found):
        for several in (one for one in found if len(one) > 1):
            raise InputError(
                f"{root} holds both {several[0]}/ and {several[1]}/; choose with data.color "
                f"and data.thermal, or {WAY_OUT}"
            )
        yield CameraFolders(prefix, found.map(lambda one: root / one[0]))
    elif "images" in names and has_four_channel_files(root / "images"):
        yield CameraFolders(prefix, Views(root / "images", root / "images"))
    elif any(found) and prefix:
        logger.warning("left out %s, which has only one camera's folder", root)
    elif depth:
        for name in filter(_is_footage, names):
            yield from camera_folders(root / name, depth - 1, f"{prefix}{name}/")


def footage_in(root: Path) -> dict[str, Path]:
    """The files of a folder that both cameras share, without masks and results."""
    files = {name: path for name, path in index_files(root).items() if _is_footage(name)}
    folders = {folder for path in files.values() for folder in path.relative_to(root).parents[:-1]}
    results = tuple(f"{folder.as_posix()}/" for folder in folders if _holds_results(root / folder))
    return {name: path for name, path in files.items() if not name.startswith(results)}


def by_camera(files: dict[str, Path]) -> Views[dict[str, Path]]:
    """The files whose names show their camera: walk_ir, DJI_0001_T, or HM1 beside HM1.VIS."""

    def form(name: str, view: View) -> tuple[str, Tokens]:
        folder, _, stem = name.rpartition("/")
        return folder, tuple(filter(str.isalpha, tokens(without_marks(stem, view))))

    cameras = {name: camera_of(name.rpartition("/")[2]) for name in files}
    marked = each_view(lambda view: {form(name, view) for name in files if cameras[name] == view})
    for name in [name for name in files if cameras[name] is None]:
        # Beside both cameras' files, one with no mark is a third thing, such as a preview.
        lacking = [view for view in VIEWS if form(name, view) not in marked[view]]
        cameras[name] = lacking[0] if len(lacking) == 1 and not marked[lacking[0]] else None
    return each_view(lambda view: {name: files[name] for name in files if cameras[name] == view})


def _folders_of(view: View, names: list[str]) -> list[str]:
    """The best kind of match: the view's own name, another word for it, or a name with the word."""
    worded = [name for name in names if camera_named(name) == view and _is_footage(name)]
    return (
        [name for name in worded if name == view]
        or [name for name in worded if name.lower() in CAMERA_WORDS[view]]
        or [name for name in worded if _rest(name) in _FILLER_WORDS]
    )


def _rest(name: str) -> str:
    return without_camera_words(name).lower().replace("bit", "").strip("-_ 0123456789")


def _is_footage(name: str) -> bool:
    return not _NOT_FOOTAGE.search(name)


def _holds_results(folder: Path) -> bool:
    """`train` and `predict` write color/ and thermal/ too, which must not be taken for footage."""
    if (folder / "split.json").exists() and (folder / "rounds").is_dir():
        return True
    if not (folder.parent / "review.csv").exists() or folder.name not in (*VIEWS, "overlays"):
        return False
    first = next(folder.rglob("*.png"), None)
    return folder.name == "overlays" or (first is not None and is_written_mask(first))


def has_four_channel_files(folder: Path) -> bool:
    return any(map(holds_four_channels, some_pngs(folder)))


def some_pngs(folder: Path) -> list[Path]:
    return list(islice(folder.glob("[!.]*.[pP][nN][gG]"), 3))
