"""The commands and their options."""

import argparse
import re
from pathlib import Path
from typing import NoReturn

from cosegnet import __version__
from cosegnet.core.errors import InputError

_COMMANDS = {
    "inspect": "show what is paired and how it is read, before a long run: data.root=DIR",
    "train": "learn from unlabelled pairs: data.root=DIR run_dir=OUT [+experiment=NAME]",
    "evaluate": "score a model against masks: checkpoint=OUT/model.ckpt data.root=DIR",
    "predict": "write a person mask for each camera, and a table of the people",
    "export": "write a model as ONNX, with its preprocessing",
    "calibrate": "calibrate the two cameras from pairs that show a heated chessboard",
    "stream": "follow people in videos or live cameras, and print a JSON line for each pair",
    "review": "check and correct people in the browser, for a run or a predict folder",
}
EXTRAS = {
    "flow": "flow/NAME.npz",
    "ids": "ids/CAMERA/NAME.png, 16-bit, with each person's id and 0 for nobody",
    "mot": "mot/CAMERA/RECORDING.txt, the tracks as MOTChallenge text",
    "overlays": "overlays/NAME.jpg, the people outlined on the images",
    "video": "videos/RECORDING.mp4, the same side by side",
    "coco": "annotations/CAMERA/annotations/instances_*.json, with the images",
    "yolo": "annotations/CAMERA/labels and data.yaml, with the images",
    "cvat": "annotations/CAMERA/cvat.zip, with the images",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def _size(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"([1-9]\d{0,3})x([1-9]\d{0,3})", text)):
        raise argparse.ArgumentTypeError(f"expected WIDTHxHEIGHT, not {text}")
    return int(sides[2]), int(sides[1])


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="cosegnet", description="Person masks for colour and thermal cameras.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    epilog = f"KEY=VALUE arguments override the settings in {Path(__file__).parents[1] / 'configs'}"
    for name, summary in _COMMANDS.items():
        commands.add_parser(name, help=summary, description=summary, epilog=epilog)
    inspect, _, _, predict, export, calibrate, *_ = commands.choices.values()
    for command in (inspect, predict, calibrate):
        for flag in ("--color", "--thermal"):
            kinds = "an image, a video or a folder"
            command.add_argument(flag, type=Path, required=command is calibrate, help=kinds)
    inspect.add_argument("--out", type=Path, help="for the picture and the lists; ./inspect")
    predict.add_argument("--pairs", type=Path, help="a CSV file with the columns color,thermal")
    predict.add_argument("--out", type=Path, required=True, help="gets the masks and people.csv")
    predict.add_argument("--checkpoint", type=Path, help="a trained model; else the seed is used")
    for name, files in EXTRAS.items():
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
    for command in (inspect, predict, export, calibrate):
        aside = "move files that are in the way to kept-aside/, instead of refusing"
        command.add_argument("--overwrite", action="store_true", help=aside)
    stream = commands.choices["stream"]
    stream.add_argument("--checkpoint", type=Path, required=True, help="a trained model")
    for flag in ("--color", "--thermal"):
        kinds = "a video, a named pipe, a camera device or an address such as rtsp://HOST/PATH"
        stream.add_argument(flag, metavar="SOURCE", help=kinds)
    video = "also write the views with their people outlined, into a new .mp4 file"
    stream.add_argument("--save-video", type=Path, metavar="FILE", help=video)
    review = commands.choices["review"]
    review.add_argument("folder", type=Path, metavar="RUN_DIR", help="of train or predict")
    review.add_argument("--port", type=int, default=0, help="on 127.0.0.1; else any free one")
    corrected = "write the corrected set into this folder, and serve no page"
    review.add_argument("--export", type=Path, metavar="DIR", help=corrected)
    review.add_argument("--overwrite", action="store_true", help=aside)
    return parser
