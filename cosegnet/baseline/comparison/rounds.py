"""Finding the models of the other rounds of a checkpoint's run."""

import filecmp
from pathlib import Path


def other_rounds(checkpoint: Path) -> list[Path]:
    """None where the checkpoint was copied out of its run, or into another."""
    for rounds in (checkpoint.parent / "rounds", checkpoint.resolve().parent.parent):
        if rounds.name != "rounds":
            continue
        files = [path for path in rounds.glob("*/model.ckpt") if path.parent.name.isdecimal()]
        others = [path for path in files if not filecmp.cmp(path, checkpoint, shallow=False)]
        if others != files:
            return others
    return []
