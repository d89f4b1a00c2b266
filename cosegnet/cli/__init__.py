"""The command line. Each command imports its own heavy packages, so that help is instant."""

import argparse
import logging
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from cosegnet import __version__
from cosegnet.core.errors import InputError
from cosegnet.core.installation import require_onnx, require_opencv

EXIT_BAD_INPUT = 2
EXIT_SKIPPED_FILES = 3
EXIT_INTERRUPTED = 130

_COMMANDS = {
    "inspect": "show what is paired and how it is read, before a long run: data.root=DIR",
    "train": "learn from unlabelled pairs: data.root=DIR run_dir=OUT [+experiment=NAME]",
    "evaluate": "score a model against masks: checkpoint=OUT/model.ckpt data.root=DIR",
    "predict": "write a person mask for each camera",
    "export": "write a model as ONNX, with its preprocessing",
    "calibrate": "calibrate the two cameras from pairs that show a heated chessboard",
}
_EXTRAS = {
    "flow": "flow/NAME.npz",
    "overlays": "overlays/NAME.jpg, the masks drawn on the images",
    "video": "videos/RECORDING.mp4, the same side by side",
    "coco": "annotations/CAMERA/coco.json, with the images",
    "yolo": "annotations/CAMERA/labels and data.yaml, with the images",
    "cvat": "annotations/CAMERA/cvat.zip, with the images",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit code."""
    # W&B reads this on import, and timm imports it too.
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    logging.basicConfig(format="%(message)s")
    logging.raiseExceptions = False  # on a full disk, W&B's own log would bury our message
    logging.getLogger("cosegnet").setLevel(logging.INFO)
    try:
        skipped = _run(sys.argv[1:] if arguments is None else arguments)
    except (InputError, OSError) as error:
        code, lines = EXIT_BAD_INPUT, [f"error: {error}"]
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    else:
        if not skipped:
            return 0
        heading = f"finished, but skipped {len(skipped)} unreadable file(s):"
        code, lines = EXIT_SKIPPED_FILES, [heading, *skipped]
    # Only now has the error let go of any progress bar that it cut short.
    print("\n  ".join(lines), file=sys.stderr)
    return code


def _run(arguments: Sequence[str]) -> list[str]:
    parser = _parser()
    options, overrides = parser.parse_known_args(arguments)
    if unknown := [word for word in overrides if word.startswith("-")]:
        parser.error(f"unknown option {unknown[0]}")
    require_opencv()
    from cosegnet.cli.process import tune_process

    tune_process()
    jobs = {"inspect": _inspect, "predict": _predict, "export": _export, "calibrate": _calibrate}
    return jobs.get(options.command, _experiment)(options, overrides)


def _experiment(options: argparse.Namespace, overrides: list[str]) -> list[str]:
    from cosegnet.core.config import run_settings

    settings = run_settings(overrides)
    if settings.method != "neural":
        require_opencv(hog_for="the baseline")
    if settings.method == "baseline":
        from cosegnet.baseline.run import run_baseline

        return run_baseline(settings)
    if settings.method == "compare":
        from cosegnet.baseline.comparison.table import compare

        return compare(settings, overrides)
    from cosegnet.training.distributed import joined_world

    with joined_world(settings.device) as world:
        if options.command == "train":
            from cosegnet.training.run import train

            return train(settings, overrides, world)
        from cosegnet.cli.evaluate import evaluate

        return evaluate(settings, overrides, world)


def _inspect(options: argparse.Namespace, overrides: list[str]) -> list[str]:
    from cosegnet.cli.inspection import inspect

    paths = {"data.color": options.color, "data.thermal": options.thermal}
    return inspect([*overrides, *(f"{k}={p}" for k, p in paths.items() if p)], options.out)


def _predict(options: argparse.Namespace, overrides: list[str]) -> list[str]:
    from cosegnet.core.views import Views
    from cosegnet.results.export.outputs import Destination

    extras = frozenset(name for name in _EXTRAS if getattr(options, f"save_{name}"))
    inputs, to = (
        Views(options.color, options.thermal),
        Destination(options.out, extras, options.overwrite),
    )
    if options.checkpoint and options.checkpoint.suffix == ".npz":
        require_opencv(hog_for="the baseline")
        from cosegnet.baseline.predict import predict_baseline

        return predict_baseline(inputs, options.depth, to, options.checkpoint, overrides)
    if options.depth:
        raise InputError("--depth is only for the baseline: --checkpoint RUN/baseline.npz")
    from cosegnet.cli.predict import predict

    return predict(inputs, to, options.checkpoint, overrides)


def _export(options: argparse.Namespace, overrides: list[str]) -> list[str]:
    require_onnx("export")
    from cosegnet.results.export.onnx_export import export

    export(
        options.checkpoint, options.out, options.view, options.size, options.overwrite, overrides
    )
    return []


def _calibrate(options: argparse.Namespace, overrides: list[str]) -> list[str]:
    from cosegnet.cli.calibrate import calibrate
    from cosegnet.core.views import Views

    inputs, board = Views(options.color, options.thermal), (options.board, options.square)
    return calibrate(inputs, options.depth, *board, options.out, options.overwrite, overrides)


def _size(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"([1-9]\d{0,3})x([1-9]\d{0,3})", text)):
        raise argparse.ArgumentTypeError(f"expected WIDTHxHEIGHT, not {text}")
    return int(sides[2]), int(sides[1])


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="cosegnet", description="Person masks for colour and thermal cameras.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    epilog = f"KEY=VALUE arguments override the settings in {Path(__file__).parents[1] / 'configs'}"
    for name, summary in _COMMANDS.items():
        commands.add_parser(name, help=summary, description=summary, epilog=epilog)
    inspect, _, _, predict, export, calibrate = commands.choices.values()
    for command in (inspect, predict, calibrate):
        for flag in ("--color", "--thermal"):
            kinds = "an image, a video or a folder"
            command.add_argument(flag, type=Path, required=command is calibrate, help=kinds)
    inspect.add_argument("--out", type=Path, help="for the picture and the lists; ./inspect")
    predict.add_argument("--out", type=Path, required=True, help="gets color/ and thermal/")
    predict.add_argument("--checkpoint", type=Path, help="a trained model; else the seed is used")
    for name, files in _EXTRAS.items():
        predict.add_argument(f"--save-{name}", action="store_true", help=f"also write {files}")
    export.add_argument("--checkpoint", type=Path, required=True)
    export.add_argument("--out", type=Path, required=True, help="the .onnx file")
    export.add_argument("--view", choices=("color", "thermal"), help="only this camera's head")
    export.add_argument("--size", type=_size, help="that camera's WIDTHxHEIGHT; else as trained")
    predict.add_argument("--depth", type=Path, help="a folder of depth images, for the baseline")
    calibrate.add_argument("--depth", type=Path, help="a folder; else the board's pose gives depth")
    calibrate.add_argument("--board", type=_size, required=True, help="inner corners, as 4x6")
    calibrate.add_argument("--square", type=float, default=30, help="its side in mm; 30")
    calibrate.add_argument("--out", type=Path, required=True, help="gets calibVars.yml")
    for command in (predict, export, calibrate):
        command.add_argument("--overwrite", action="store_true", help="replace earlier results")
    return parser
