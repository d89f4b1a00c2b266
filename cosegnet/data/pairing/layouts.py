"""Recognising what a data folder holds, and which of its pairs are trained on or scored."""

from collections.abc import Sequence
from dataclasses import replace
from operator import methodcaller
from pathlib import Path

from cosegnet.core.errors import InputError
from cosegnet.core.views import Views, each_view
from cosegnet.data import vap
from cosegnet.data.io.video import file_of
from cosegnet.data.pairing.cameras import camera_folders
from cosegnet.data.pairing.listed import masks_beside
from cosegnet.data.pairing.pair_list import PairList
from cosegnet.data.pairing.pairer import Pairer, attach_masks
from cosegnet.data.pairs import SPLITS, Dataset, Pair, spread
from cosegnet.data.public.finding import find_release, release_above

_NO_LAYOUT = (
    ", which holds neither color/ and thermal/ (name two other folders with data.color and "
    "data.thermal) nor VAP scenes"
)

# One folder that holds both cameras, each camera's own folder or video, or a list of pairs.
Root = Path | Views[Path] | PairList


def training_set(
    root: Root, train_frames: int, test_frames: int, pairer: Pairer | None = None
) -> Dataset:
    """The pairs to train on, and those to score after each round."""
    pairer = pairer or Pairer()
    if isinstance(root, Path) and (release := find_release(root)):
        return release.training_set(pairer)
    if isinstance(root, Path) and (scenes := _vap_scenes(root)):
        return vap.split_scenes(scenes, train_frames, test_frames)
    if isinstance(root, Path) and _has_splits(root):
        if not (root / "train").is_dir():
            raise InputError(f"data.root: {root} has no train/ beside its other splits")
        train = _paired(root / "train", pairer)
        scoring = _first_with_masks(root, ("val", "test"), pairer) or train
        among = scoring.train if scoring.scored else []
        return Dataset(train.train, scoring.scored, among, train.places + scoring.places)
    return _paired(root, pairer)


def scoring_set(
    root: Root,
    split: str | None,
    test_frames: int,
    stored_frames: Sequence[str],
    pairer: Pairer | None = None,
) -> Dataset:
    """What to evaluate. On VAP, `stored_frames` are the test frames of the scored run."""
    pairer = pairer or Pairer()
    if isinstance(root, Views):
        raise InputError("scoring needs data.root, with the masks beside the images, or data.pairs")
    if isinstance(root, PairList):
        if split:
            raise InputError(
                "data.split does not apply to data.pairs; list only the pairs to score"
            )
        if (listed := _listed(root.path, pairer)).scored:
            return listed
        raise InputError(
            f"nothing to score: name the masks of {root} in the columns color_mask and "
            "thermal_mask, or put them in color_masks/ and thermal_masks/ beside it"
        )
    if release := find_release(root):
        return release.scoring_set(split, pairer)
    found: Dataset | None
    if scenes := _vap_scenes(root):
        if split:
            raise InputError("data.split does not apply to VAP, which is scored on its test frames")
        found = _vap_test_frames(scenes, test_frames, stored_frames)
    elif split is None and not _has_splits(root):
        found = _paired(root, pairer)
    else:
        found = _first_with_masks(root, [split] if split else SPLITS[::-1], pairer)
    if not (found and found.scored):
        where = root / split if split else root
        if whole := release_above(root):
            raise InputError(f"{root} is a part of {whole.name}; score that, and set data.split")
        raise InputError(f"nothing to score: no mask in {where} has the name of a pair")
    return found


def _vap_scenes(root: Path) -> list[Path]:
    """The VAP scenes under `root`, or none for a folder layout."""
    if not root.is_dir():
        raise InputError(f"data.root: {root} is not a folder")
    return [] if _holds_cameras(root, 0) or _has_splits(root) else vap.find_scenes(root)


def _vap_test_frames(scenes: list[Path], count: int, stored: Sequence[str]) -> Dataset:
    if not stored:
        return vap.split_scenes(scenes, 0, count)
    frames = {frame.pair.name: frame for scene in scenes for frame in vap.scene_frames(scene)}
    missing = [name for name in stored if name not in frames or not any(frames[name].masks)]
    if missing:
        raise InputError(
            f"{scenes[0].parent} lacks {len(missing)} of the run's {len(stored)} test frames or "
            f"their masks, such as {missing[0]}"
        )
    scored, everything = [frames[name] for name in stored], [one.pair for one in frames.values()]
    return Dataset([], scored, [one.pair for one in scored], scenes, True, everything)


def _holds_cameras(folder: Path, depth: int) -> bool:
    return folder.is_dir() and any(camera_folders(folder, depth))


def _has_splits(root: Path) -> bool:
    splits = [root / split for split in SPLITS]
    return not _holds_cameras(root, 0) and any(
        _holds_cameras(s, 3) or _has_masks(s) for s in splits
    )


def _paired(root: Root, pairer: Pairer) -> Dataset:
    if isinstance(root, PairList):
        return _listed(root.path, pairer)
    if isinstance(root, Views):
        return Dataset(pairs := pairer.pair_paths(root), [], pairs, list(root))
    if found := list(camera_folders(root)):
        pairs = pairer.pair_cameras({one.prefix: one.folders for one in found}, str(root))
        masks = {one.prefix: one.masks for one in found}
        places = [path for one in found for path in (*one.folders, *one.masks)]
    else:
        pairs, masks = pairer.pair_shared(root, _NO_LAYOUT), {"": _mask_folders(root)}
        places = [*_some_files(pairs), *masks[""]]
    return Dataset(pairs, attach_masks(pairs, masks, pairer.person), pairs, places)


def _listed(path: Path, pairer: Pairer) -> Dataset:
    rows = pairer.read_list(path)
    pairs, scored = [row.pair for row in rows], [row for row in rows if any(row.masks)]
    if not scored:
        masks = each_view(lambda view: masks_beside(path.parent, pairs, view))
        found = (replace(row, masks=masks.map(methodcaller("get", row.pair.name))) for row in rows)
        scored = [row for row in found if any(row.masks)]
    places = [path, *_some_files(pairs), *_mask_folders(path.parent)]
    return Dataset(pairs, scored, pairs, places)


def _some_files(pairs: list[Pair]) -> list[Path]:
    """Their folder is no place of its own, so that a run folder may lie among the files."""
    return [file_of(source) for pair in spread(pairs, 100) for source in pair.paths]


def _mask_folders(folder: Path) -> Views[Path]:
    return each_view(lambda view: folder / f"{view}_masks")


def _has_masks(folder: Path) -> bool:
    return any(masks.is_dir() for masks in _mask_folders(folder))


def _first_with_masks(root: Path, splits: Sequence[str], pairer: Pairer) -> Dataset | None:
    for folder in (root / split for split in splits):
        found = camera_folders(folder) if folder.is_dir() else ()
        has_masks = any(masks.is_dir() for cameras in found for masks in cameras.masks)
        if (has_masks or _has_masks(folder)) and (paired := _paired(folder, pairer)).scored:
            return paired
    return None
