"""Recognising what a data folder holds, and which of its pairs are trained on or scored."""

from collections.abc import Sequence
from pathlib import Path

from cosegnet.data import vap
from cosegnet.data.pairs import Dataset, Pair, ScoredPair, attach_masks, pair_folders
from cosegnet.errors import InputError
from cosegnet.views import each_view

SPLITS = ("train", "val", "test")


def training_set(root: Path, train_frames: int, test_frames: int) -> Dataset:
    """The pairs to train on, and those to score after each round."""
    if scenes := _vap_scenes(root):
        return vap.split_scenes(scenes, train_frames, test_frames)
    if _holds_pairs(root):
        pairs = _pairs(root)
        return Dataset(pairs, _with_masks(root, pairs), pairs)
    return Dataset(_pairs(root / "train"), *_first_with_masks(root, ("val", "test", "train")))


def scoring_set(
    root: Path, split: str | None, test_frames: int, stored_frames: Sequence[str]
) -> list[ScoredPair]:
    """The pairs to evaluate. On VAP, `stored_frames` are the test frames of the scored run."""
    if scenes := _vap_scenes(root):
        if split:
            raise InputError("data.split does not apply to VAP, which is scored on its test frames")
        scored = _vap_test_frames(scenes, test_frames, stored_frames)
    elif split is None and _holds_pairs(root):
        scored = _with_masks(root, _pairs(root))
    else:
        scored = _first_with_masks(root, [split] if split else SPLITS[::-1])[0]
    if not scored:
        where = root / split if split else root
        raise InputError(f"nothing to score: no mask in {where} has the name of a pair")
    return scored


def _vap_scenes(root: Path) -> list[Path]:
    """The VAP scenes under `root`, or none for a folder layout. Anything else is refused."""
    if not root.is_dir():
        raise InputError(f"data.root: {root} is not a folder")
    if _holds_pairs(root) or any(_holds_pairs(root / split) for split in SPLITS):
        return []
    if scenes := vap.find_scenes(root):
        return scenes
    raise InputError(
        f"data.root: {root} holds neither color/ and thermal/, nor train/color/ and "
        "train/thermal/, nor VAP scenes"
    )


def _vap_test_frames(scenes: list[Path], count: int, stored: Sequence[str]) -> list[ScoredPair]:
    if not stored:
        return vap.split_scenes(scenes, 0, count).scored
    frames = {frame.pair.name: frame for scene in scenes for frame in vap.scene_frames(scene)}
    missing = [name for name in stored if name not in frames or not any(frames[name].masks)]
    if missing:
        raise InputError(
            f"{scenes[0].parent} lacks {len(missing)} of the run's {len(stored)} test frames or "
            f"their masks, such as {missing[0]}"
        )
    return [frames[name] for name in stored]


def _holds_pairs(folder: Path) -> bool:
    return (folder / "color").is_dir() or (folder / "thermal").is_dir()


def _pairs(folder: Path) -> list[Pair]:
    return pair_folders(each_view(lambda view: folder / view))


def _with_masks(folder: Path, pairs: list[Pair]) -> list[ScoredPair]:
    return attach_masks(pairs, each_view(lambda view: folder / f"{view}_masks"))


def _first_with_masks(root: Path, splits: Sequence[str]) -> tuple[list[ScoredPair], list[Pair]]:
    """The first split that has masks: its scored pairs, and all of its pairs."""
    for folder in (root / split for split in splits):
        pairs = _pairs(folder) if any(folder.glob("*_masks")) else []
        if scored := _with_masks(folder, pairs):
            return scored, pairs
    return [], []
