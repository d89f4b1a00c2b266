"""The commands that the page shows: to export the corrected set, and to train on it."""

import json
import shlex
from dataclasses import asdict
from itertools import count
from pathlib import Path

from cosegnet.core.config import PATH_KEYS, run_settings
from cosegnet.core.folders import dotted
from cosegnet.inference.teachers.user.reviewed import FOLDER_NAME
from cosegnet.review.footage import Footage

# The model brings its own network, and only the user may ask for anything to be uploaded.
_NOT_CARRIED = {
    *("network", "pretrain", "wandb", "baseline", "method", "compare_seeds", "compare_rivals"),
    *("run_dir", "overwrite", "rounds", "stop_early", "checkpoint"),
    *("seed.name", "seed.path", "seed.view", "seed.person", "seed.fixed"),
}


def export_folder(footage: Footage) -> Path:
    return footage.folder.resolve() / "corrected"


def export_command(footage: Footage) -> str:
    folders = footage.folder.resolve(), export_folder(footage)
    return shlex.join(["cosegnet", "review", str(folders[0]), "--export", str(folders[1])])


def retrain_command(footage: Footage) -> str | None:
    """One more round on the same footage. None where the job's settings are not known."""
    if not (settings := footage.settings):
        return None
    folder, seed = footage.folder.resolve(), f"seed={settings['seed.name']}"
    defaults = dotted(asdict(run_settings([seed])))
    words = [seed] * (settings["seed.name"] != run_settings().seed.name)
    for key, value in settings.items():
        is_carried = key in defaults and not {key, key.partition(".")[0]} & _NOT_CARRIED
        if is_carried and value != defaults[key]:
            words.append(f"{key}={_as_typed(key, value, footage)}")
        elif key.startswith("matcher.options."):
            words.append(f"+{key}={json.dumps(value)}")
    if footage.checkpoint:
        words.append(f"checkpoint={footage.checkpoint.resolve()}")
    places = (Path(f"{folder}-corrected{f'-{n}' * (n > 1)}") for n in count(1))
    free = next(place for place in places if not place.exists())
    ends = f"seed.path={folder / FOLDER_NAME}", f"run_dir={free}", "rounds=1"
    return shlex.join(["cosegnet", "train", *words, *ends])


def _as_typed(key: str, value: object, footage: Footage) -> str:
    if key in PATH_KEYS and isinstance(value, str):  # or else the name of a model on the hub
        return str(path) if (path := footage.locate(value)).exists() else value
    return json.dumps(value, separators=(",", ":"))
