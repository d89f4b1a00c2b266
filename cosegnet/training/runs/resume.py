"""Deciding whether a command starts a run, continues one, or must be refused."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path

from omegaconf import OmegaConf

from cosegnet.core.config import override_key
from cosegnet.core.constraints import validated
from cosegnet.core.errors import InputError
from cosegnet.core.files import check_apart
from cosegnet.core.folders import changed_settings, dotted
from cosegnet.core.settings import RunSettings
from cosegnet.training.runs.folder import RunFolder
from cosegnet.training.runs.identity import Identity

_DEFAULT_PARENT = Path("runs")
# They do not change what a round gives.
_FREE_KEYS = (
    *("run_dir", "overwrite", "rounds", "device", "cache_dir", "wandb", "train.workers"),
    *("baseline", "compare_seeds", "compare_rivals", "stop_early"),
)
# What they lead to is compared instead.
_PATH_KEYS = (
    "data.root",
    "data.color",
    "data.thermal",
    "data.pairs",
    "seed.path",
    "calibration",
    "checkpoint",
)
_NOTE = ", started by release 0.1.0"
# Since that release. The values stand in for settings that it did not have.
_CHANGED_DEFAULTS = {
    **dict.fromkeys(("network.scales", "seed.min_score", "seed.segmenter_size")),
    **dict.fromkeys(
        ("train.invert_share", "train.degrade_share", "train.foreign_share", "train.far_share"), 0
    ),
    **dict.fromkeys(("train.steps", "train.optimizer", "matcher.iterations")),
    **dict.fromkeys(("fusion.trust", "crf.threshold", "crf.min_peak")),
    **dict.fromkeys(("network.instances", "seed.time", "seed.int8", "stop_early"), False),
    "crf.large_threshold": 0.05,
}


def with_earlier_defaults(settings: RunSettings, overrides: Sequence[str]) -> RunSettings:
    """A run that release 0.1.0 started goes on as it began, unless the command says otherwise."""
    folder = RunFolder(Path(settings.run_dir or ""))
    if not settings.run_dir or settings.overwrite or not _is_from_first_release(folder):
        return settings
    stored, values = folder.stored_settings(), OmegaConf.create(asdict(settings))
    unnamed = dotted(asdict(settings)).keys() - map(override_key, overrides)
    for key, then in _CHANGED_DEFAULTS.items():
        if key in unnamed and (value := stored.get(key, then)) is not None:
            OmegaConf.update(values, key, value)
    return validated(RunSettings, OmegaConf.to_container(values))


def _is_from_first_release(folder: RunFolder) -> bool:
    stored = folder.stored_settings()
    return bool(stored) and ("network.instances" not in stored or _NOTE in folder.header())


def named_folder(settings: RunSettings) -> RunFolder:
    """The folder that the command asks for, after the checks that need no footage."""
    folder = RunFolder(Path(settings.run_dir or _DEFAULT_PARENT / f"{datetime.now():%F_%H%M%S}"))
    check_apart([settings.checkpoint, settings.network.weights], folder.entries)
    folder.check_usable()
    if not settings.overwrite:
        _check_settings(folder, settings)
    return folder


def chosen_folder(
    named: RunFolder, settings: RunSettings, now: Identity, public_set: str
) -> RunFolder:
    """Without a `run_dir`, the dated folder in which this same run was cut short, if any."""
    dated = sorted(_DEFAULT_PARENT.glob("????-??-??_??????"), reverse=True)
    for folder in map(RunFolder, () if settings.run_dir or settings.overwrite else dated):
        with suppress(InputError, OSError):
            if folder.is_cut_short():
                folder.check_usable()
                _check_same_run(folder, settings, now)
                return folder
    if not settings.overwrite:
        earlier = public_set and _is_from_first_release(named) and Identity.load(named.path)
        if earlier and now.changes_since(earlier):
            why = f"release 0.1.0 did not read {public_set} by its own splits and labels"
            named.refuse("other data", [why])
        _check_same_run(named, settings, now)
    return named


def begin(folder: RunFolder, settings: RunSettings, now: Identity, locks: ExitStack) -> Identity:
    """Lock the folder and make it ready for the next round. A run that goes on keeps its id."""
    locks.enter_context(folder.locked())
    if settings.overwrite:
        folder.clear()
    _check_same_run(folder, settings, now)  # another process may have come and gone meanwhile
    earlier = Identity.load(folder.path)
    identity = replace(now, run_id=earlier.run_id) if earlier else now
    folder.write_settings(settings, _NOTE * _is_from_first_release(folder))
    identity.save(folder.path)
    folder.publish()
    return identity


def _check_settings(folder: RunFolder, settings: RunSettings) -> None:
    if not (stored := folder.stored_settings()):
        return
    ignored = [*_FREE_KEYS, *_PATH_KEYS]
    if settings.thermal.scale is None:  # until the footage has been opened
        ignored.append("thermal.scale")
    ignored += dotted(asdict(settings)).keys() - stored.keys() - {"network.instances"}
    if changes := changed_settings({"network.instances": False} | stored, settings, ignored):
        folder.refuse("other settings", changes)
    if (last := len(folder.results()[0]) - 1) > settings.rounds:
        folder.refuse("more rounds", [f"it has finished {last}, and rounds is {settings.rounds}"])


def _check_same_run(folder: RunFolder, settings: RunSettings, now: Identity) -> None:
    earlier = Identity.load(folder.path)
    if earlier and (changes := now.changes_since(earlier)):
        every = changed_settings(folder.stored_settings(), settings, ())
        folder.refuse("other data", [c for c in every if c.startswith(_PATH_KEYS)] + changes)
    _check_settings(folder, settings)
