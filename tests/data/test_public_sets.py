import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from cosegnet import CoSegmenter
from cosegnet.cli import main
from cosegnet.core.config import run_settings
from cosegnet.core.errors import InputError
from cosegnet.core.people import People
from cosegnet.core.views import VIEWS, Views, each_view
from cosegnet.data.io.images import Frame
from cosegnet.data.io.reader import PairReader
from cosegnet.data.pairing.layouts import scoring_set, training_set
from cosegnet.inference.checkpoint import Checkpoint
from cosegnet.results.people_metrics import PeopleMatches, TrueBox
from cosegnet.results.scoring import score, score_table
from cosegnet.training.inputs import gather_inputs
from tests.data import public_fakes as fakes
from tests.data.public_fakes import FAKES, PEOPLE, SHAPE
from tests.results.test_evaluation import example
from tests.support import read_json, touch, train

each_fake = pytest.mark.parametrize("key", FAKES)


def thermal_files(pairs):
    return [pair.paths.thermal for pair in pairs]


def scored_files(root, split=None):
    return thermal_files(item.pair for item in scoring_set(root, split, 1, []).scored)


def scores_for(root, *boxes, reader=None):
    """Of a model that finds these boxes in each frame, the first most surely."""
    ids, zeros = np.zeros(SHAPE, np.int32), np.zeros(SHAPE, np.float32)
    for id, (x, y, width, height) in enumerate(boxes, 1):
        ids[y : y + height, x : x + width] = id
    people = People(dict.fromkeys(VIEWS, ids), np.linspace(0.9, 0.5, len(boxes)))
    found = replace(
        example(),
        frames=each_view(lambda _: Frame(np.uint8(zeros), SHAPE)),
        unfused=Views(zeros, zeros),
        flows=each_view(lambda _: np.dstack([zeros, zeros])),
        given=people,
    )
    scored = scoring_set(root, None, 1, []).scored
    return score([(item.pair, found) for item in scored], scored, reader or PairReader(64)).scores()


@each_fake
@pytest.mark.parametrize("below", ["", "ir_seg_dataset", "archive/set"])
def test_each_split_has_its_own_frames(key, below, tmp_path):
    _, make, usual = FAKES[key]
    files = make(tmp_path / below)
    dataset = training_set(tmp_path, 1, 1)
    assert thermal_files(dataset.train) == files["train"]
    assert {*files["train"]}.isdisjoint(thermal_files(dataset.scored_among))
    assert scored_files(tmp_path) == files[usual]
    assert {split: scored_files(tmp_path, split) for split in files} == files


@each_fake
def test_inspect_names_the_set_and_its_sizes(key, tmp_path, capsys):
    name, make, _ = FAKES[key]
    files = make(tmp_path / "set")
    options = f"data.root={tmp_path / 'set'}", f"run_dir={tmp_path}", "matcher.rig=resize"
    assert main(["inspect", *options]) == 0
    first, *lines = capsys.readouterr().out.splitlines()
    assert first == f"public set: {name}"
    expected = [[f"{split}:", str(len(own))] for split, own in files.items()]
    assert [line.split()[:2] for line in lines[: len(files)]] == expected


@each_fake
def test_finding_one_of_two_people_scores_a_half(key, tmp_path):
    FAKES[key][1](tmp_path)
    half, whole = scores_for(tmp_path, PEOPLE[0]), scores_for(tmp_path, *PEOPLE)
    assert list(half) == (["thermal"] if key == "flir_v1" else [*VIEWS, "mean"])
    for view in half:
        if key.startswith(("mfnet", "msrs")):
            assert (half[view]["iou"], whole[view]["iou"]) == (50, 100)
        else:
            assert (half[view]["box_precision"], half[view]["box_recall"]) == (100, 50)
            assert half[view]["box_ap50"] == pytest.approx(100 * 51 / 101)  # COCO's recall steps
            assert whole[view]["box_ap"] == pytest.approx(100)
            assert "box AP50" in score_table(half) and "IoU" not in score_table(half)


@pytest.mark.parametrize(
    ("key", "precision"), [("kaist", 100), ("kaist_plain", 100), ("llvip", 200 / 3)]
)
def test_somebody_found_in_a_crowd_does_not_count(key, precision, tmp_path):
    FAKES[key][1](tmp_path)
    scores = scores_for(tmp_path, (20, 4, 6, 12), *PEOPLE)["thermal"]
    assert [scores["box_precision"], scores["box_ap50"]] == pytest.approx([precision] * 2)


def test_box_ap_is_what_cocos_own_summary_gives():
    random, matches, truths, results = np.random.default_rng(0), PeopleMatches(), [], []
    for number in range(20):
        true = random.uniform(10, 60, (5, 4))
        found, scores = true[1:] + random.normal(0, 3, (4, 4)), random.random(4)
        boxes = [TrueBox(tuple(box), bool(random.random() < 0.2)) for box in true]
        matches.add_boxes(boxes, map(tuple, found), scores)
        ids = {"image_id": number, "category_id": 1, "area": 100}
        for box, is_crowd in boxes:
            truths.append(ids | {"id": len(truths) + 1, "bbox": list(box), "iscrowd": is_crowd})
        results += [ids | {"bbox": [*b], "score": s} for b, s in zip(found, scores, strict=True)]
    coco, images = COCO(), [{"id": number} for number in range(20)]
    coco.dataset = {"info": {}, "images": images, "categories": [{"id": 1}], "annotations": truths}
    coco.createIndex()
    evaluation = COCOeval(coco, coco.loadRes(results), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    measured = matches.scores()
    assert 10 < measured["ap"] < measured["ap50"] < 100
    assert [measured["ap"], measured["ap50"]] == pytest.approx(100 * evaluation.stats[:2])


@each_fake
def test_a_run_is_given_only_training_frames(key, tmp_path, monkeypatch):
    files = FAKES[key][1](tmp_path)
    settings, seen = run_settings([f"data.root={tmp_path}", "matcher.rig=resize"]), []
    monkeypatch.setattr("cosegnet.training.inputs.Teachers", lambda *_: Spy(seen))
    inputs = gather_inputs(settings, torch.device("cpu"), [tmp_path / "run"])
    assert thermal_files(inputs.dataset.train) == files["train"]
    assert seen == [files["train"]] * 2
    assert inputs.cameras.views == (("thermal",) if key == "flir_v2" else VIEWS)


class Spy:
    """Notes the pairs that settle the cameras' profiles, and those that teach."""

    def __init__(self, seen):
        self.seen = seen

    def settled(self, pairs, reader, user_labels):
        self.seen.append(thermal_files(pairs))
        return reader

    def for_pairs(self, pairs, reader, user_labels=None, asked=None):
        if user_labels is not None:
            self.seen.append(thermal_files(pairs))

    def quick(self, *_):
        return lambda pair: None


def test_a_frame_that_two_lists_name_is_not_trained_on(tmp_path):
    files = fakes.mfnet(tmp_path)
    fakes.write(tmp_path / "train.txt", "00001D\n00006D\n00010D\n")
    assert thermal_files(training_set(tmp_path, 1, 1).train) == files["train"][:1]


@pytest.mark.parametrize("key", sorted(FAKES.keys() - {"kaist_plain", "m3fd", "tardal"}))
def test_a_set_without_its_labels_keeps_its_splits(key, tmp_path):
    files = FAKES[key][1](tmp_path / "set")
    for pattern in ("*.xml", "coco.json", "*_annotations.json", "*labels"):
        for path in list(tmp_path.rglob(pattern)):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert thermal_files(training_set(tmp_path, 1, 1).train) == files["train"]
    with pytest.raises(InputError, match="has no labels to score"):
        scored_files(tmp_path)


@pytest.mark.parametrize(
    "others",
    [
        ["labels/1.txt", "train.txt", "test.txt"],
        ["images/1.png", "labels/1.png", "train.txt"],
        ["meta/train.txt"],
        ["Annotation/1.xml", "color_masks/9.png"],
        ["Annotations/1.xml"],
    ],
)
def test_a_users_folders_are_no_public_set(others, tmp_path):
    touch(tmp_path, *others)
    files = [fakes.pair(tmp_path / f"vi/{n}.png", tmp_path / f"ir/{n}.png") for n in range(5)]
    dataset = training_set(tmp_path, 1, 1)
    assert (dataset.public_set, thermal_files(dataset.train)) == ("", files)


def test_a_set_beside_the_users_cameras_is_not_taken_for_them(tmp_path):
    fakes.llvip(tmp_path / "LLVIP")
    own = fakes.pair(tmp_path / "color/a.png", tmp_path / "thermal/a.png")
    assert thermal_files(training_set(tmp_path, 1, 1).train) == [own]


def test_footage_beside_a_set_is_named(tmp_path, caplog):
    files = fakes.m3fd(tmp_path / "M3FD_Detection")
    fakes.pair(tmp_path / "M3FD_Fusion/Vis/1.png", tmp_path / "M3FD_Fusion/Ir/1.png")
    assert thermal_files(training_set(tmp_path, 1, 1).train) == files["train"]
    assert "M3FD_Fusion, which is not part of M3FD" in caplog.text


@pytest.mark.parametrize(
    "form", ["{}_{}_{}", "{}/{}/visible/{}.jpg", "data\\images\\{}\\{}\\lwir\\{}.jpg"]
)
def test_kaists_lists_may_name_frames_in_other_ways(form, tmp_path):
    files = fakes.kaist(tmp_path)
    for path in tmp_path.glob("imageSets/*"):
        lines = (form.format(*line.split("/")) for line in path.read_text().split())
        path.write_text("\r\n".join(lines), "utf-8-sig")
    assert thermal_files(training_set(tmp_path, 1, 1).train) == files["train"]
    assert scored_files(tmp_path) == files["test"]


def test_a_list_that_names_no_frame_is_reported(tmp_path, caplog):
    fakes.mfnet(tmp_path)
    fakes.write(tmp_path / "val.txt", "6\n7\n")
    training_set(tmp_path, 1, 1)
    assert caplog.messages == [f"{tmp_path / 'val.txt'} names none of the frames, such as 00001D"]


@pytest.mark.parametrize("warm", [30, 200])
def test_mfnets_fourth_channel_is_heat_however_flat(warm, tmp_path):
    files = fakes.mfnet(tmp_path)
    pixels = np.array(Image.open(files["train"][0]))
    pixels[..., 3], pixels[8:28, 4:14, 3] = 30, warm
    for path in tmp_path.glob("images/*"):
        Image.fromarray(pixels).save(path)
    pairs = training_set(tmp_path, 1, 1).train
    assert thermal_files(pairs) == files["train"]
    thermal = PairReader(64).load(pairs[0]).thermal.image
    assert np.array_equal(thermal > thermal.min(), pixels[..., 3] > 30)


def test_an_mfnet_file_without_heat_is_not_paired_with_itself(tmp_path):
    plain = fakes.image(fakes.mfnet(tmp_path)["train"][0], 3)
    reader = PairReader(64)
    assert len(list(reader.readable(training_set(tmp_path, 1, 1).train))) == 4
    (message,) = reader.skipped
    assert f"{plain}: it has no fourth channel" in message


def test_a_users_opaque_files_are_not_mfnet(tmp_path):
    touch(tmp_path, "labels/1.png", "train.txt", "images/1_ir.png")
    for end in ("rgb", "ir"):
        path = fakes.image(tmp_path / f"images/1_{end}.png")
        Image.open(path).convert("RGBA").save(path)
    assert thermal_files(training_set(tmp_path, 1, 1).train) == [path]


def test_an_unlabelled_llvip_of_png_files_keeps_its_splits(tmp_path):
    files = [
        fakes.pair(tmp_path / "visible" / name, tmp_path / "infrared" / name)
        for name in ("train/1.png", "test/2.png")
    ]
    assert thermal_files(training_set(tmp_path, 1, 1).train) == files[:1]


def test_a_folder_that_pairs_up_in_another_way_is_the_users_own(tmp_path):
    touch(tmp_path, "Annotation/1.xml")
    own = fakes.pair(tmp_path / "vi/rgb_1.png", tmp_path / "ir/ir_1.png")
    assert thermal_files(training_set(tmp_path, 1, 1).train) == [own]


def test_the_users_masks_in_a_split_are_still_scored(tmp_path):
    first, *_ = fakes.msrs(tmp_path)["test"]
    fakes.class_mask(mask := tmp_path / "test/color_masks" / first.name)
    assert [item.masks.color for item in scoring_set(tmp_path, None, 1, []).scored] == [mask]


@pytest.mark.parametrize(
    ("key", "places", "counts"),
    [
        ("llvip", ["color=visible", "thermal=infrared"], "8 frames to train on include 3"),
        ("llvip", ["thermal=infrared"], "8 frames to train on include 3"),
        ("llvip", ["color=visible/train", "thermal=infrared/train"], None),
        ("msrs", ["root=test"], "3 frames to train on include 3"),
        ("msrs", ["root=train"], None),
        ("mfnet", ["root=images"], "12 frames to train on include 5"),
        ("kaist", ["root=images/set11"], "1 frames to train on include 1"),
    ],
)
def test_training_on_a_part_of_a_set_warns_of_its_test_frames(
    key, places, counts, tmp_path, monkeypatch, caplog
):
    FAKES[key][1](tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("cosegnet.training.inputs.Teachers", lambda *_: Spy([]))
    settings = run_settings([*(f"data.{one}" for one in places), "matcher.rig=resize"])
    gather_inputs(settings, torch.device("cpu"), [])
    warning = f"the {counts} that {FAKES[key][0]} in {tmp_path} holds out"
    told = [line.partition(". Set")[0] for line in caplog.messages if "holds out" in line]
    assert told == [warning] * bool(counts)


def test_inspect_warns_of_anybodys_test_folder_among_the_frames(tmp_path, caplog):
    for name in ("train/a.png", "train/b.png", "test/c.png"):
        fakes.pair(tmp_path / "visible" / name, tmp_path / "infrared" / name)
    options = f"data.root={tmp_path}", f"run_dir={tmp_path}", "matcher.rig=resize"
    assert main(["inspect", *options]) == 0
    assert "the 3 frames to train on include 1 that lie in val/ or test/" in caplog.text


def test_scoring_a_part_of_a_set_names_the_whole(tmp_path):
    fakes.msrs(tmp_path)
    with pytest.raises(InputError, match=f"is a part of MSRS in {tmp_path};"):
        scored_files(tmp_path / "test")


@pytest.mark.slow
def test_a_run_that_the_first_release_began_on_a_set_is_refused(tmp_path, capsys):
    root, run = tmp_path / "M3FD", tmp_path / "run"
    fakes.m3fd(root)
    (root / "color_masks").mkdir()  # so that it is read as one heap, as it was then
    assert train(root, run, "rounds=0", "network.instances=false") == 0
    (root / "color_masks").rmdir()
    config = run / "config.yaml"
    config.write_text(config.read_text().replace("  instances: false\n", ""))
    assert train(root, run, "rounds=0") == 2
    assert "release 0.1.0 did not read M3FD by its own splits" in capsys.readouterr().err


def test_two_sets_or_a_missing_split_are_refused(tmp_path):
    fakes.llvip(tmp_path / "a")
    with pytest.raises(InputError, match=r"data\.split=val; its splits are train, test"):
        scored_files(tmp_path, "val")
    fakes.msrs(tmp_path / "b")
    with pytest.raises(InputError, match=r"holds LLVIP in .* and MSRS in"):
        scored_files(tmp_path)


@pytest.mark.parametrize("damage", ["<annotation>", "<a><object><bndbox/></object></a>"])
def test_a_damaged_label_is_named_and_skipped(damage, tmp_path):
    fakes.llvip(tmp_path)
    fakes.write(damaged := tmp_path / "Annotations/010006.xml", damage)
    reader = PairReader(64)
    assert scores_for(tmp_path, *PEOPLE, reader=reader)["color"]["box_people"] == 4
    (message,) = reader.skipped
    assert str(damaged) in message


@pytest.mark.parametrize("name", ["rgb_to_thermal_vid_map.json", "video_rgb_test/coco.json"])
def test_a_damaged_json_file_is_refused(name, tmp_path):
    fakes.flir_v2(tmp_path)
    fakes.write(tmp_path / name, "[]")
    with pytest.raises(InputError, match=name):
        scores_for(tmp_path)


def test_evaluate_gives_full_marks_for_the_models_own_boxes(model, few_pairs, tmp_path, capsys):
    root, segmenter = tmp_path / "LLVIP", CoSegmenter.load(model)
    for number, both in enumerate(
        zip(*(sorted(few_pairs.glob(f"{v}/*")) for v in VIEWS), strict=True)
    ):
        for path, camera in zip(both, ("visible", "infrared"), strict=True):
            (root / camera / "test").mkdir(parents=True, exist_ok=True)
            Image.open(path).save(root / f"{camera}/test/{number}.png")
        people = segmenter.predict(*both).people
        boxes = [("person", one.thermal.box) for one in people if one.thermal]
        fakes.voc(root / f"Annotations/{number}.xml", boxes)
    options = f"checkpoint={model}", f"run_dir={tmp_path / 'out'}", "people.track=false"
    assert main(["evaluate", f"data.root={root}", *options]) == 0
    record = read_json(tmp_path / "out/metrics.json")
    assert (record["set"], record["split"], record["format_version"]) == ("LLVIP", "test", 1)
    assert record["scores"]["thermal"]["box_ap50"] == pytest.approx(100)
    assert "box AP50" in capsys.readouterr().out


def test_flir_v2_is_trained_and_scored_by_thermal_alone(model, tmp_path):
    files = fakes.flir_v2(root := tmp_path / "flir")
    assert train(root, tmp_path / "run", "rounds=0") == 0
    assert read_json(tmp_path / "run/split.json")["train"] == [f.stem for f in files["train"]]
    stored = Checkpoint.load(model)
    lone = replace(stored, cameras=replace(stored.cameras, views=("thermal",)))
    lone.save(path := tmp_path / "model.ckpt")
    assert main(["evaluate", f"data.root={root}", f"checkpoint={path}"]) == 0
    scores = read_json(tmp_path / "evaluation/metrics.json")["scores"]
    assert list(scores) == ["thermal"] and scores["thermal"]["box_people"] == 6
