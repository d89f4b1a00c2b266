"""Telling whether a folder is a public set, or is what one was unpacked into."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cosegnet.core.errors import InputError
from cosegnet.core.views import VIEWS
from cosegnet.data.io.listing import camera_named
from cosegnet.data.pairing.cameras import camera_folders, has_four_channel_files
from cosegnet.data.pairs import SPLITS
from cosegnet.data.public.catalogue import LAYOUTS, Layout
from cosegnet.data.public.release import Release
from cosegnet.data.public.tree import Tree

logger = logging.getLogger(__name__)

_DEEPEST = 2  # an archive's own folder, in one that is named after the archive


def find_release(root: Path) -> Release | None:
    if not (found := list(_releases(root, _DEEPEST)) if root.is_dir() else []):
        return None
    if len(found) > 1:
        listed = " and ".join(f"{one.layout.name} in {one.tree.root}" for one in found)
        raise InputError(f"data.root: {root} holds {listed}; name one of those folders")
    (release,), place = found, found[0].tree.root
    others = [root / name for name in Tree(root).folder_names() if place != root]
    for other in (one for one in others if not place.is_relative_to(one)):
        with suppress(InputError, PermissionError):
            if any(camera_folders(other, 1)):
                logger.warning("left out %s, which is not part of %s", other, release.layout.name)
    return release


def _releases(folder: Path, depth: int) -> Iterator[Release]:
    with suppress(PermissionError):
        names = (tree := Tree(folder)).folder_names()
        if any(name.endswith("_masks") and camera_named(name) for name in names):
            return  # laid out for cosegnet
        if layout := next((one for one in LAYOUTS if _fits(one, tree)), None):
            yield Release(layout, tree)
        elif depth and {*SPLITS}.isdisjoint(names) and not {*VIEWS} <= {*map(camera_named, names)}:
            for name in names:
                yield from _releases(folder / name, depth - 1)


def _fits(layout: Layout, tree: Tree) -> bool:
    if not all(map(tree.has, layout.marks)):
        return False
    return not layout.has_four_channels or has_four_channel_files(tree.root / "images")
