"""What correcting the review page's first frames gains, beside correcting as many at random.

It trains on the synthetic rig, puts the true people into those frames as a user would, trains again
with the command that the page shows, and scores on other people in other rooms. Finished runs in
FOLDER are not repeated.
"""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cosegnet import CoSegmenter, cli
from cosegnet.core.people import Person, sightings
from cosegnet.core.views import VIEWS, Views
from cosegnet.data.io.decoding import write_image
from cosegnet.data.synthetic import SyntheticScene, SyntheticSettings
from cosegnet.data.synthetic.scene import SCENE_NUMBERS, SyntheticFrame
from cosegnet.inference.teachers.user.reviewed import Correction, CorrectionStore
from cosegnet.results.metrics import Overlap
from cosegnet.review.commands import retrain_command
from cosegnet.review.footage import Footage
from cosegnet.review.ordering import helpful_order

TRAINING, TESTING = SyntheticSettings(frames=40, seed=0), SyntheticSettings(frames=30, seed=1)
CORRECTED = 20


def rendered(settings: SyntheticSettings) -> dict[str, SyntheticFrame]:
    scenes = {number: SyntheticScene(number, settings) for number in SCENE_NUMBERS}
    return {
        f"scene{number}/{index:03}": scene.render(index)
        for number, scene in scenes.items()
        for index in range(settings.frames)
    }


def true_people(frame: SyntheticFrame) -> Correction:
    color, thermal = sightings(frame.color_mask), sightings(frame.thermal_mask)
    people = (Person(id, 1.0, color.get(id), thermal.get(id), True) for id in color | thermal)
    shapes = {"color": frame.color_mask.shape, "thermal": frame.thermal_mask.shape}
    return Correction(shapes, tuple(people), is_accepted=True)


def run(arguments: Sequence[str]) -> None:
    if failure := cli.main(arguments):
        raise SystemExit(failure)


def mean_iou(model: Path, frames: dict[str, SyntheticFrame]) -> float:
    segmenter, overlaps = CoSegmenter.load(model), Views(Overlap(), Overlap())
    for frame in frames.values():
        result = segmenter.predict(frame.color, frame.thermal)
        overlaps.color.add(result.color_mask, frame.color_mask > 0)
        overlaps.thermal.add(result.thermal_mask, frame.thermal_mask > 0)
    return float(np.mean([one.pooled() for one in overlaps]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--draws", type=int, default=2, help="random choices of frames")
    options, overrides = parser.parse_known_args()
    folder, frames, tests = options.folder, rendered(TRAINING), rendered(TESTING)
    for name, frame in frames.items():
        for view in VIEWS:
            write_image(folder / "frames" / view / f"{name}.png", getattr(frame, view))
    places = f"data.root={folder / 'frames'}", f"run_dir={folder / 'first'}"
    run(["train", *places, "size=320", "rounds=1", *overrides])
    footage = Footage.open(folder / "first")
    choices = {"page": helpful_order(footage.entries)} | {
        f"random{draw}": np.random.default_rng(draw).permutation(len(footage.entries))
        for draw in range(options.draws)
    }
    print(f"IoU before: {mean_iou(footage.checkpoint, tests):.1f}", flush=True)
    for name, order in choices.items():
        store, wrong = CorrectionStore(folder / f"{name}-corrections"), 0
        for index in order[:CORRECTED]:
            pair = footage.entries[index].pair
            store.write(pair, truth := true_people(frames[pair.name]))
            shown, true = footage.found(index).as_people(), truth.as_people()
            wrong += sum(np.count_nonzero(shown.mask(view) != true.mask(view)) for view in VIEWS)
        command = shlex.split(retrain_command(footage))[1:]
        run([*command, f"seed.path={store.folder}", f"run_dir={folder / name}"])
        score = mean_iou(folder / name / "model.ckpt", tests)
        print(f"IoU after {name}: {score:.1f}, with {wrong} pixels corrected", flush=True)


if __name__ == "__main__":
    main()
