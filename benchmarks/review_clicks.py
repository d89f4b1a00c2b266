"""How well and how fast the review page outlines a missed person, with scripted clicks.

  clicks   each person of the synthetic rig, or of the real pairs in --real, from each view in turn
  follow   true outlines, carried on for 25 frames
  speed    a first and a second click and the mirror, with the save

The first click is at the point deepest inside the person, and each next one at the deepest point of
the largest error. On the synthetic rig, a person counts if they cover 0.5% of both views.
"""

import argparse
import csv
import json
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from cosegnet.core.config import run_settings
from cosegnet.core.people import People, Person, sightings
from cosegnet.core.views import VIEWS, View, Views, each_view, opposite
from cosegnet.data.io.decoding import read_pixels, write_image
from cosegnet.data.io.masks import read_mask
from cosegnet.data.io.reader import PairReader
from cosegnet.data.pairs import Pair
from cosegnet.data.synthetic import SCENE_NUMBERS, SyntheticScene, SyntheticSettings
from cosegnet.inference.rigs import RigChooser
from cosegnet.method.matching.orientation import as_recorded
from cosegnet.method.matching.rig import rig_landings
from cosegnet.method.ops.imaging import as_grey, fit_shape, resize, sample
from cosegnet.method.people.boxes import box_iou, corners, share_within
from cosegnet.method.people.id_maps import region_ids, regions_in, resize_ids
from cosegnet.results.frame_index import frame_record, index_path, index_writer
from cosegnet.review import answers, editing
from cosegnet.review.closeups import iou
from cosegnet.review.edits import Mirror, Outline, Remove
from cosegnet.review.footage import Footage
from cosegnet.review.outliner import Click, Outliner
from cosegnet.review.sam_outliner import SamOutliner
from cosegnet.review.session import Session

GOOD, GOOD_MIRRORED, MOST_CLICKS = 0.8, 0.7, 5
LEAST_SHARE = 0.005
STORY_SECONDS, FOLLOWED = 40, 25


@dataclass(frozen=True)
class Shot:
    images: Views[np.ndarray]
    ids: Views[np.ndarray]  # the true people
    counted: list[int]


def synthetic(scene: SyntheticScene, index: int) -> Shot:
    frame = scene.render(index)
    ids = Views(frame.color_mask, frame.thermal_mask)
    counted = [
        id for id in sightings(ids.color) if all((one == id).mean() >= LEAST_SHARE for one in ids)
    ]
    return Shot(Views(frame.color, frame.thermal), ids, counted)


def synthetic_shots(settings: SyntheticSettings) -> list[Shot]:
    scenes = [SyntheticScene(number, settings) for number in SCENE_NUMBERS]
    return [synthetic(scene, index) for scene in scenes for index in range(settings.frames)]


def real_shots(folder: Path) -> list[Shot]:
    """The masks do not tell people apart, so those count whose region is one listed box's."""
    with (folder / "thermal_people.csv").open() as file:
        rows = list(csv.DictReader(file))
    names, shots = sorted({row["name"] for row in rows}), []
    paths = [each_view(lambda v: next((folder / v).glob(f"{name}.*"))) for name in names]  # noqa: B023
    rig = settled([Pair(*one) for one in zip(names, paths, strict=True)]).profile.rig
    for name, path in zip(names, paths, strict=True):
        sides = ("x", "y", "width", "height")
        boxes = np.array([corners([float(r[k]) for k in sides]) for r in rows if r["name"] == name])
        ids = each_view(lambda v: region_ids(read_mask(folder / f"{v}_masks/{name}.png")))  # noqa: B023
        landings = rig_landings(rig, ids.color.shape, ids.thermal.shape).color
        linked, counted = np.zeros_like(ids.color), []
        for id, seen in sightings(ids.thermal).items():
            box, there = corners(seen.box), sample(seen.mask.view(np.uint8), landings) > 0
            is_alone = np.count_nonzero(share_within(boxes, box) > 0.3) == 1
            if is_alone and box_iou(boxes, box).max() > 0.5:
                for region in regions_in(ids.color > 0):
                    if iou(region.mask, there) > 0.2 and 0.6 < region.area / there.sum() < 1.6:
                        linked[region.mask] = id
                counted += [id] * bool((linked == id).any())
        images = Views(read_pixels(path.color), as_grey(read_pixels(path.thermal)))
        shots.append(Shot(images, Views(linked, ids.thermal), counted))
    return shots


def altered(shot: Shot, view: View, long_side: int | None, orientation: int = 0) -> Shot:
    """As another camera would have taken that view."""
    image, ids = shot.images[view], shot.ids[view]
    shape = fit_shape(image.shape, long_side or max(image.shape))
    image, ids = resize(image, shape), resize_ids(ids.astype(np.int32), shape)
    images = replace(shot.images, **{view: as_recorded(image, orientation)})
    return Shot(images, replace(shot.ids, **{view: as_recorded(ids, orientation)}), shot.counted)


def settled(pairs: list[Pair]) -> PairReader:
    return RigChooser(is_used=True).settled(PairReader.for_run(run_settings()), pairs)


def session_of(shots: list[Shot], folder: Path) -> Session:
    """As if a job had found the true people."""
    pairs = []
    for index, shot in enumerate(shots):
        paths = each_view(lambda view: folder / view / f"{index}.png")  # noqa: B023
        pairs.append(Pair(f"{index:04}", paths))
        for view in VIEWS:
            write_image(paths[view], shot.images[view])
    with index_writer(index_path(folder), run_settings(), settled(pairs)) as write:
        for pair, shot in zip(pairs, shots, strict=True):
            seen = shot.ids.map(sightings)
            found = [Person(id, 1.0, seen.color.get(id), seen.thermal[id]) for id in seen.thermal]
            people = People.of(found, {view: shot.ids[view].shape for view in VIEWS})
            write(json.dumps(frame_record(pair, people, shot.images.thermal, 0)) + "\n")
    return Session(Footage.open(folder))


def next_click(mask: np.ndarray, truth: np.ndarray) -> Click:
    error = max([*regions_in(truth & ~mask), *regions_in(mask & ~truth)], key=lambda one: one.area)
    depth = cv2.distanceTransform(np.pad(error.in_box, 1).view(np.uint8), cv2.DIST_L2, 5)
    y, x = np.add(np.unravel_index(depth.argmax(), depth.shape), error.box[1::-1]) - 1
    return x + 0.5, y + 0.5, bool(truth[y, x])


def mask_of(session: Session, index: int, id: int | None, view: View) -> np.ndarray:
    frame = session.frame(index)
    seen = (person := editing.person_in(frame, id or 0)) and person[view]
    return seen.mask if seen else np.zeros(frame.shapes[view], bool)


def missed(
    session: Session, outliner: Outliner, shots: list[Shot]
) -> Iterator[tuple[int, View, Views[np.ndarray]]]:
    """Each person's true masks, once for each view, with nobody left in their frame."""
    for index, shot in enumerate(shots):
        for id, view in ((id, view) for id in shot.counted for view in VIEWS):
            for person in session.frame(index).people:
                session.apply(index, Remove(kind="remove", id=person.id), outliner)
            yield index, view, each_view(lambda view: shot.ids[view] == id)  # noqa: B023


def measure_clicks(session: Session, outliner: Outliner, shots: list[Shot]) -> None:
    rows = {view: [] for view in VIEWS}
    for index, view, truth in missed(session, outliner, shots):
        id, clicks, scores, other = None, [], [0.0], opposite(view)
        while scores[-1] < GOOD and len(clicks) < MOST_CLICKS:
            clicks.append(next_click(mask_of(session, index, id, view), truth[view]))
            edit = Outline(kind="outline", view=view, id=id, clicks=clicks)
            id = session.apply(index, edit, outliner).person
            scores.append(iou(mask_of(session, index, id, view), truth[view]))
        session.apply(index, Mirror(kind="mirror", view=view, id=id), outliner)
        mirrored = iou(mask_of(session, index, id, other), truth[other])
        rows[view].append((len(clicks) + (scores[-1] < GOOD), scores[1], mirrored))
    for name, some in (rows | {"either": rows["color"] + rows["thermal"]}).items():
        clicks, first, mirrored = np.array(some).T
        print(
            f"{len(some)} clicked in {name}: first IoU {np.median(first):.2f}, "
            f"median {np.median(clicks):g} clicks, {np.mean(clicks <= 2):.0%} within 2, "
            f"{np.mean(clicks <= MOST_CLICKS):.0%} within {MOST_CLICKS}; other view: median "
            f"{np.median(mirrored):.2f}, mean {mirrored.mean():.2f}, "
            f"{np.mean(mirrored >= GOOD_MIRRORED):.0%} reach {GOOD_MIRRORED}"
        )


def measure_following(session: Session, outliner: Outliner, shots: list[Shot]) -> None:
    """`shots` are clips, one after another."""
    ious, growths, lost, left, kept_on = [], [], 0, 0, 0
    for start in range(0, len(shots), FOLLOWED + 1):
        for id, view in ((id, view) for id in shots[start].counted for view in VIEWS):
            seen = sightings(shots[start].ids[view])[id]
            for index in range(start + 1, start + FOLLOWED + 1):
                seen = outliner.follow(session.scene(index - 1), session.scene(index), view, seen)
                if not (truth := shots[index].ids[view] == id).any():
                    left, kept_on = left + 1, kept_on + bool(seen)
                    break
                if not seen:
                    is_visible = truth.mean() >= LEAST_SHARE
                    lost, left = lost + is_visible, left + (not is_visible)
                    break
                ious.append(iou(seen.mask, truth))
            else:
                growths.append((ious[-1], seen.area / truth.sum()))
    print(
        f"{len(ious)} outlines: median IoU {np.median(ious):.2f}, "
        f"{np.mean(np.array(ious) < 0.5):.0%} under 0.5; {lost} tracks lost early; {left} people "
        f"left or were hidden, and {kept_on} of them were still outlined; {len(growths)} lasted"
    )
    if growths:
        print("at the last frame: median IoU {:.2f}, area x{:.2f}".format(*np.median(growths, 0)))


def measure_speed(session: Session, outliner: Outliner, shots: list[Shot]) -> None:
    times = {}

    def timed(name, function, *arguments):
        start = np.array([time.perf_counter(), time.process_time()])
        result = function(*arguments)
        times.setdefault(name, []).append([time.perf_counter(), time.process_time()] - start)
        return result

    outliner.outline(session.scene(0), "color", [(1, 1, True)], None, None)  # waits for the model
    for index, view, truth in missed(session, outliner, shots):
        session.scene.cache_clear()
        outliner.prepare(session.scene(index))
        time.sleep(0.3)
        timed("next picture", answers.picture, session, (index + 1) % len(shots), view)
        time.sleep(max(1.7 - times["next picture"][-1][0], 0))
        id, clicks = None, []
        for name in ("first", "second"):
            clicks.append(next_click(mask_of(session, index, id, view), truth[view]))
            edit = Outline(kind="outline", view=view, id=id, clicks=clicks)
            id = timed(f"{name} click", session.apply, index, edit, outliner).person
            mirror = Mirror(kind="mirror", view=view, id=id)
            timed(f"{name} mirror", session.apply, index, mirror, outliner)
    for name, some in times.items():
        (median, cpu), (most, most_cpu) = 1000 * np.percentile(some, (50, 100), axis=0)
        print(
            f"{name}, {len(some)} times: median {median:.0f} ms, at most {most:.0f}; "
            f"processor time {cpu:.0f} ms, at most {most_cpu:.0f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["clicks", "follow", "speed"])
    parser.add_argument("--width", type=int, default=320)
    parser.add_argument("--frames", type=int, default=11, help="of each scene")
    parser.add_argument("--seed", type=int, default=1, help="the constants were chosen on 0")
    parser.add_argument("--rate", type=int, default=25, help="frames a second, for follow")
    parser.add_argument("--real", type=Path, help="a folder laid out as the campus set")
    parser.add_argument("--color-side", type=int, help="resize the colour frames")
    parser.add_argument("--thermal-side", type=int, help="resize the thermal frames")
    parser.add_argument("--orientation", type=int, default=0, help="turn the thermal frames")
    options, overrides = parser.parse_known_args()
    story = SyntheticSettings(options.frames, options.width, options.width * 3 // 4, options.seed)
    if options.what == "follow":
        story, shots = replace(story, frames=STORY_SECONDS * options.rate), []
        for number in SCENE_NUMBERS:
            scene, start = SyntheticScene(number, story), int((0.05 + 0.2 * number) * story.frames)
            shots += [synthetic(scene, start + step) for step in range(FOLLOWED + 1)]
    else:
        shots = real_shots(options.real) if options.real else synthetic_shots(story)
    shots = [altered(one, "color", options.color_side) for one in shots]
    shots = [altered(one, "thermal", options.thermal_side, options.orientation) for one in shots]
    measure = {"clicks": measure_clicks, "follow": measure_following, "speed": measure_speed}
    with tempfile.TemporaryDirectory() as folder:
        session = session_of(shots, Path(folder))
        outliner = SamOutliner.start(run_settings(overrides), session.footage)
        measure[options.what](session, outliner, shots)


if __name__ == "__main__":
    main()
