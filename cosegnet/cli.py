"""The command line. Each command imports its own heavy packages, so that help is instant."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from cosegnet import __version__
from cosegnet.errors import InputError

EXIT_BAD_INPUT = 2
EXIT_SKIPPED_FILES = 3
EXIT_INTERRUPTED = 130

_COMMANDS = {
    "train": "learn from unlabelled pairs: data.root=DIR run_dir=OUT [+experiment=NAME]",
    "evaluate": "score a model against masks: checkpoint=OUT/model.ckpt data.root=DIR",
    "predict": "write a person mask for each camera",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit code."""
    # W&B reads this on import, and timm imports it too.
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("cosegnet").setLevel(logging.INFO)
    try:
        skipped = _run(sys.argv[1:] if arguments is None else arguments)
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return EXIT_BAD_INPUT
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    if skipped:
        print(f"finished, but skipped {len(skipped)} unreadable file(s):", file=sys.stderr)
        print("\n".join(f"  {message}" for message in skipped), file=sys.stderr)
    return EXIT_SKIPPED_FILES if skipped else 0


def _run(arguments: Sequence[str]) -> list[str]:
    parser = _parser()
    options, overrides = parser.parse_known_args(arguments)
    if unknown := [word for word in overrides if word.startswith("-")]:
        parser.error(f"unknown option {unknown[0]}")
    if options.command == "train":
        from cosegnet.training.loop import train

        return train(overrides)
    if options.command == "evaluate":
        from cosegnet.evaluation.evaluate import evaluate

        return evaluate(overrides)
    from cosegnet.export.predict import predict
    from cosegnet.views import Views

    inputs = Views(options.color, options.thermal)
    return predict(inputs, options.out, options.checkpoint, options.save_flow, overrides)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="cosegnet", description="Person masks for colour and thermal cameras.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    epilog = f"KEY=VALUE arguments override the settings in {Path(__file__).with_name('configs')}"
    for name, summary in _COMMANDS.items():
        commands.add_parser(name, help=summary, description=summary, epilog=epilog)
    predict = commands.choices["predict"]
    predict.add_argument("--color", type=Path, help="an image, or a folder of them")
    predict.add_argument("--thermal", type=Path, help="an image, or a folder with the same names")
    predict.add_argument("--out", type=Path, required=True, help="gets color/ and thermal/")
    predict.add_argument("--checkpoint", type=Path, help="a trained model; else the seed is used")
    predict.add_argument("--save-flow", action="store_true", help="also write flow/NAME.npz")
    return parser
