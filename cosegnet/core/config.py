"""Composing settings from `configs/` and Hydra-style overrides."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from cosegnet.core.constraints import validated
from cosegnet.core.errors import InputError, first_line
from cosegnet.core.settings import PipelineSettings, RunSettings

CONFIG_DIR = Path(__file__).parents[1] / "configs"
# What can change over a trained network.
STAGE_KEYS = ("size", "thermal", "crop", "descriptor", "matcher", "fusion", "crf", "people")

PATH_KEYS = {
    "cache_dir",
    "calibration",
    "checkpoint",
    "data.color",
    "data.pairs",
    "data.root",
    "data.thermal",
    "network.weights",
    "run_dir",
    "seed.detector",
    "seed.path",
    "seed.segmenter",
    "seed.weights",
}


def run_settings(overrides: Sequence[str] = ()) -> RunSettings:
    """The default settings with `overrides`, such as `["rounds=2", "seed=background"]`.

    >>> run_settings(["train.steps=5"]).train.steps
    5
    """
    # Hydra allows one instance, and the caller's own program may be using it.
    callers_hydra = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with initialize_config_dir(str(CONFIG_DIR), version_base="1.3"):
            config = compose("config", [_with_path_quoted(override) for override in overrides])
        values = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except MissingConfigException as error:
        options = ", ".join(error.options or ())
        raise InputError(f"no config {error.missing_cfg_file}; choose from: {options}") from None
    except (HydraException, OmegaConfBaseException) as error:
        if unknown := re.match(r"Could not override '(.+?)'", str(error)):
            raise InputError(f"unknown config key {unknown[1]}") from None
        raise InputError(f"cannot apply the overrides: {first_line(error)}") from None
    finally:
        GlobalHydra.instance().hydra = callers_hydra
    settings = validated(RunSettings, values)
    if settings.sync.drift and settings.sync.offset is None:
        raise InputError("sync.drift needs sync.offset; leave both out to have them estimated")
    # A preset speaks for its own data only. For anybody else's, it is the user who must ask.
    is_users_own = (
        settings.data.root or settings.data.color or settings.data.pairs or settings.checkpoint
    )
    if is_users_own and not any(re.match(r"\+*wandb\b.*\bmedia\s*[=:]", o) for o in overrides):
        return replace(settings, wandb=replace(settings.wandb, media=False))
    return settings


def with_stage_overrides(stored: PipelineSettings, overrides: Sequence[str]) -> PipelineSettings:
    """A checkpoint's settings, changed only in the stages and keys that `overrides` name."""
    keys = [override_key(override) for override in overrides]
    if not any(key.split(".")[0] in STAGE_KEYS for key in keys):
        return stored
    requested = OmegaConf.create(run_settings(overrides).pipeline_values())
    values = OmegaConf.create(stored.pipeline_values())
    for key, override in zip(keys, overrides, strict=True):
        if key.split(".")[0] not in STAGE_KEYS:
            continue
        group_file = CONFIG_DIR / key / f"{override.partition('=')[2]}.yaml"
        changed = [key]
        if group_file.is_file():
            changed = [f"{key}.{name!s}" for name in OmegaConf.load(group_file)]
        for name in changed:
            OmegaConf.update(values, name, OmegaConf.select(requested, name))
    return validated(PipelineSettings, OmegaConf.to_container(values))


def refuse_other_keys(overrides: Sequence[str], allowed: Collection[str], job: str) -> None:
    """A setting that the job would ignore is an error, not a silent no-op."""
    for key in map(override_key, overrides):
        if key.split(".")[0] not in allowed:
            raise InputError(f"{key} is not a setting of {job}, which takes {', '.join(allowed)}")


def preset_name(overrides: Sequence[str]) -> str | None:
    """
    >>> preset_name(["rounds=2", "+experiment=demo"])
    'demo'
    """
    names = (o.partition("=")[2] for o in overrides if override_key(o) == "experiment")
    return next(names, None)


def override_key(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def _with_path_quoted(override: str) -> str:
    """Unquoted, Hydra rejects commas and accents, and reads 2024_01_05 as a number."""
    key, equals, value = override.partition("=")
    if not equals:
        raise InputError(f"expected KEY=VALUE, not {override}")
    if override_key(override) not in PATH_KEYS or value == "null":
        return override
    if not value:
        raise InputError(f"{key} is empty")
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        value = value[1:-1]
    literal = re.sub(r"(\\*)\$\{", r"\1\1\\${", str(Path(value).expanduser()))
    return f"{key}={QuotedString(literal, Quote.single).with_quotes()}"
