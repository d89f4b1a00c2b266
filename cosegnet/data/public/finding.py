"""Telling whether a folder is a public set, or is what one was unpacked into, or lies in one."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from cosegnet.core.errors import InputError
from cosegnet.core.views import VIEWS
from cosegnet.data.io.listing import camera_named
from cosegnet.data.io.video import file_of
from cosegnet.data.pairing.both_views import is_rgba_png
from cosegnet.data.pairing.cameras import camera_folders, has_four_channel_files, some_pngs
from cosegnet.data.pairs import SPLITS, Pair
from cosegnet.data.public.catalogue import LAYOUTS, Layout
from cosegnet.data.public.release import Release
from cosegnet.data.public.tree import Tree

logger = logging.getLogger(__name__)

_DEEPEST = 2  # an archive's own folder, in one that is named after the archive
_HIGHEST = 4  # from KAIST's images/set06/V000/lwir


def find_release(root: Path) -> Release | None:
    if not (found := list(_releases(root, _DEEPEST)) if root.is_dir() else []):
        return None
    if len(found) > 1:
        listed = " and ".join(one.name for one in found)
        raise InputError(f"data.root: {root} holds {listed}; name one of those folders")
    (release,), place = found, found[0].tree.root
    others = [root / name for name in Tree(root).folder_names() if place != root]
    for other in (one for one in others if not place.is_relative_to(one)):
        with suppress(InputError, PermissionError):
            if any(camera_folders(other, 1)):
                logger.warning("left out %s, which is not part of %s", other, release.layout.name)
    return release


def release_above(folder: Path) -> Release | None:
    """The set that `folder` is a part of."""
    for parent in reversed(_absolute(folder).parents[:_HIGHEST]):
        with suppress(InputError, OSError):
            if release := next(_releases(parent, 0), None):
                return release
    return None


def warn_of_held_out(pairs: Sequence[Pair]) -> None:
    """For training pairs that were named by their folders, and not by a set's splits."""
    if pairs and (release := release_above(file_of(pairs[0].paths.thermal).parent)):
        held_out = release.held_out
        count = sum(_absolute(file_of(pair.paths.thermal)) in held_out for pair in pairs)
        why = f"{release.name} holds out. Set data.root={release.tree.root} to keep to its splits"
    else:
        folders = [pair.name.partition("/")[0] for pair in pairs if "/" in pair.name]
        count = sum(map(folders.count, SPLITS[1:])) if "train" in folders else 0
        why = "lie in val/ or test/. Name each camera's train/ folder to leave them out"
    if count:
        logger.warning("the %d frames to train on include %d that %s", len(pairs), count, why)


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))  # a link may lead out of the set


def _releases(folder: Path, depth: int) -> Iterator[Release]:
    with suppress(PermissionError):
        names = (tree := Tree(folder)).folder_names()
        inner = (name for split in {*SPLITS} & {*names} for name in tree.folder_names(split))
        if any(name.endswith("_masks") and camera_named(name) for name in (*names, *inner)):
            return  # laid out for cosegnet
        fitting = (Release(one, tree) for one in LAYOUTS if _fits(one, tree))
        if release := next((one for one in fitting if not one.is_empty), None):
            yield release
        elif depth and {*SPLITS}.isdisjoint(names) and not {*VIEWS} <= {*map(camera_named, names)}:
            for name in names:
                yield from _releases(folder / name, depth - 1)


def _fits(layout: Layout, tree: Tree) -> bool:
    if not all(map(tree.has, layout.marks)):
        return False
    if not layout.has_four_channels or has_four_channel_files(tree.root / "images"):
        return True
    # Flat heat looks like real alpha. It is taken for heat if nothing else could hold that view.
    files = some_pngs(tree.root / "images")
    is_alone = not any(map(camera_named, (*tree.folder_names(), *(one.stem for one in files))))
    return is_alone and tree.has(r"labels/.+\.png") and any(map(is_rgba_png, files))
