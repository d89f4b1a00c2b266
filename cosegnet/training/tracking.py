"""Logging a run's numbers to Weights & Biases. Images and weights are never sent."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import wandb

from cosegnet.errors import InputError, first_line
from cosegnet.settings import RunSettings

# Left alone, W&B also records the terminal, the code and details of the machine.
_NOTHING_ELSE: dict[str, Any] = {
    "console": "off",
    "disable_git": True,
    "save_code": False,
    "x_disable_meta": True,
    "x_disable_machine_info": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
}
_SIGNALS = ("agreement", "valid_flow")


def check_tracking(settings: RunSettings) -> None:
    """Fail now on a bad project name, or where W&B would stop and ask for a key."""
    try:
        wandb.Settings(project=settings.wandb.project)
        if settings.wandb.mode == "online" and not wandb.login(prompt=False):
            raise InputError("wandb.mode=online needs `wandb login` or WANDB_API_KEY")
    except wandb.Error as error:
        raise InputError(f"wandb: {first_line(error)}") from None


class Tracker:
    def __init__(self, settings: RunSettings, folder: Path) -> None:
        self.run: Any = None
        self.passes = 0
        if settings.wandb.mode == "disabled":
            return
        try:
            self.run = wandb.init(
                mode=settings.wandb.mode,
                project=settings.wandb.project,
                name=folder.resolve().name,
                dir=folder,
                config=asdict(settings),
                settings=wandb.Settings(silent=True, **_NOTHING_ELSE),
            )
        except wandb.Error as error:
            raise InputError(f"wandb: {first_line(error)}") from None
        self.run.define_metric("train/*", step_metric="pass")
        self.run.define_metric("round/*", step_metric="round")

    def log_losses(self, losses: list[float]) -> None:
        for loss in losses if self.run else ():
            self.passes += 1
            self.run.log({"pass": self.passes, "train/loss": loss})

    def log_round(self, record: dict[str, Any]) -> None:
        if self.run:
            values = {
                f"round/{view}_{key}": value
                for view, scores in record["scores"].items()
                for key, value in scores.items()
            }
            values |= {f"round/{key}": record[key] for key in _SIGNALS}
            self.run.log({"round": record["round"], **values})

    def finish(self, failed: bool) -> None:
        if self.run:
            self.run.finish(exit_code=int(failed))
