import io
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from PIL import Image
from pycocotools.coco import COCO

from cosegnet import CoSegmenter
from cosegnet.cli import main
from cosegnet.core.people import sightings
from cosegnet.core.views import VIEWS
from cosegnet.data.io.decoding import read_pixels, write_image
from cosegnet.data.io.masks import read_mask
from cosegnet.data.synthetic import SyntheticScene, SyntheticSettings
from cosegnet.data.thermal.drawn import without_drawings
from cosegnet.inference.checkpoint import Checkpoint
from cosegnet.method.matching.orientation import as_recorded, turning_matrix
from cosegnet.method.matching.rig import Rig
from cosegnet.method.ops.imaging import resize
from cosegnet.results.review import HEADER
from tests.support import QUICK_RUN, error_line, pooled_iou, predict, read_table

EVERYTHING = [f"--save-{name}" for name in ("ids", "overlays", "video", "coco", "yolo", "cvat")]
NAMES = {"color": "día, [1]/=rgb_{}", "thermal": "día, [1]/ir_{}"}
NUMBERS = (1, 4, 5, 12)


@pytest.fixture(scope="module")
def footage(pairs_root, tmp_path_factory):
    """Awkward names, and a smaller, 16-bit thermal camera."""
    root = tmp_path_factory.mktemp("in") / "café, [2024]"
    for number in NUMBERS:
        color, thermal = (read_pixels(pairs_root / view / f"{number:05}.jpg") for view in VIEWS)
        write_image(root / "rgb" / f"{NAMES['color'].format(number)}.JPG", color)
        raw = resize(np.atleast_3d(thermal)[..., 0].astype(np.uint16) + 7000, (90, 120))
        write_image(root / "ir" / f"{NAMES['thermal'].format(number)}.tif", raw)
    return root


@pytest.fixture(scope="module")
def out(footage, model, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    assert predict(footage / "rgb", footage / "ir", out, model, *EVERYTHING) == 0
    return out


def ids_by_flat_name(out, view):
    ids = {n: read_pixels(out / "ids" / view / f"{NAMES['color'].format(n)}.png") for n in NUMBERS}
    assert any(one.any() for one in ids.values())
    for number, one in ids.items():
        mask = read_mask(out / view / f"{NAMES['color'].format(number)}.png")
        assert np.array_equal(one > 0, mask)
    return {NAMES[view].format(number).replace("/", "__"): one for number, one in ids.items()}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("view", VIEWS)
def test_pycocotools_reads_the_same_people_back(out, view):
    folder, expected = out / "annotations" / view, ids_by_flat_name(out, view)
    for split in ("train", "val"):
        coco = COCO(folder / f"annotations/instances_{split}.json")
        for image in coco.imgs.values():
            ids, annotations = expected.pop(image["file_name"][:-4]), coco.imgToAnns[image["id"]]
            with Image.open(folder / "images" / split / image["file_name"]) as saved:
                assert saved.size == (image["width"], image["height"]) == ids.shape[::-1]
            assert [one["person_id"] for one in annotations] == np.unique(ids[ids > 0]).tolist()
            for annotation in annotations:
                instance = coco.annToMask(annotation)
                assert np.array_equal(instance, ids == annotation["person_id"])
                assert annotation["area"] == instance.sum() and 0 < annotation["score"] <= 1
                assert tuple(annotation["bbox"]) == cv2.boundingRect(instance)
    assert not expected


@pytest.mark.parametrize("view", VIEWS)
def test_cvat_archives_have_the_documented_layout(out, view):
    expected = ids_by_flat_name(out, view)
    with zipfile.ZipFile(out / "annotations" / view / "cvat.zip") as archive:
        assert archive.read("ImageSets/Segmentation/default.txt").decode().splitlines() == [
            *expected
        ]
        assert "\nperson:192,128,128::\n" in archive.read("labelmap.txt").decode()
        for name, ids in expected.items():
            classes, objects = (
                np.array(Image.open(io.BytesIO(archive.read(f"Segmentation{kind}/{name}.png"))))
                for kind in ("Class", "Object")
            )
            assert np.array_equal(classes, (ids > 0)[..., None] * (192, 128, 128))
            count = len(np.unique(ids[ids > 0]))
            voc = [(128, 0, 0), (0, 128, 0), (128, 128, 0), (0, 0, 128), (128, 0, 128)]
            used = set(map(tuple, objects[ids > 0].tolist()))
            assert len(used) == count and used >= set(voc[:count])


def test_each_yolo_image_has_its_labels(out):
    folder = out / "annotations/thermal"
    described = yaml.safe_load((folder / "data.yaml").read_text())
    train, val = (list((folder / described[split]).glob("*.png")) for split in ("train", "val"))
    assert described["names"] == {0: "person"} and (len(train), len(val)) == (3, 1)
    for image in train + val:
        assert (
            (folder / "labels" / image.relative_to(folder / "images")).with_suffix(".txt").exists()
        )


def test_overlays_show_both_views(out):
    for number, ids in zip(NUMBERS, ids_by_flat_name(out, "thermal").values(), strict=True):
        picture = read_pixels(out / "overlays" / f"{NAMES['color'].format(number)}.jpg")
        assert picture.shape == (120, 320, 3)
        assert (np.ptp(picture[:, 160:], axis=2).max() > 100) == ids.any()  # thermal is grey
    assert (out / "videos/día, [1].mp4").stat().st_size > 1000


def test_the_pair_whose_views_differ_is_reviewed_first(model, pairs_root, tmp_path):
    sources = {"a": (4, 4), "=cmd()": (1, 4), "c": (1, 1)}
    for name, numbers in sources.items():
        for view, number in zip(VIEWS, numbers, strict=True):
            image = read_pixels(pairs_root / view / f"{number:05}.jpg")
            write_image(tmp_path / view / f"{name}.png", image)
    assert predict(tmp_path / "color", tmp_path / "thermal", tmp_path / "out", model) == 0
    rows = read_table(tmp_path / "out/review.csv")
    assert tuple(rows[0]) == HEADER and len(rows) == 3
    assert rows[0]["name"] == "'=cmd()" and float(rows[0]["thermal_only"]) > 0.5


@pytest.mark.parametrize("flag", EVERYTHING)
def test_an_untouched_export_is_written_again(footage, model, out, tmp_path, flag):
    copy = shutil.copytree(out, tmp_path / "out")
    assert predict(footage / "rgb", footage / "ir", copy, model, flag) == 0
    assert len(list(copy.rglob("*"))) == len(list(out.rglob("*")))


def test_a_failed_export_leaves_the_earlier_one(model, out, tmp_path):
    copy, broken = shutil.copytree(out, tmp_path / "out"), tmp_path / "broken.png"
    broken.touch()
    before = sorted(copy.rglob("*"))
    assert predict(None, broken, copy, model, "--save-cvat", "--overwrite") == 2
    assert sorted(copy.rglob("*")) == before


def test_exported_images_are_never_both_input_and_output(model, out, capsys):
    images = out / "annotations/thermal/images"
    assert predict(None, images, out, model, "--save-coco", "--overwrite") == 2
    assert "would mix" in error_line(capsys) and images.is_dir()


def test_a_review_table_with_notes_is_kept(footage, model, tmp_path, capsys):
    (tmp_path / "review.csv").write_text(",".join(HEADER) + ",notes\n")
    assert predict(footage / "rgb", footage / "ir", tmp_path, model) == 2
    assert "review.csv is in the way" in error_line(capsys)


def test_inspect_shows_pairs_forms_and_leftovers(footage, tmp_path, capsys):
    root = shutil.copytree(footage, tmp_path / footage.name)
    (stray := root / "ir/preview.png").touch()
    assert main(["inspect", f"data.root={root}", f"run_dir={tmp_path}"]) == 0
    printed = capsys.readouterr().out
    assert (
        "4 pairs" in printed and "thermal: 120x90, 16-bit grey (4 of 4 sampled); 1 unp" in printed
    )
    assert read_table(tmp_path / "inspect/unpaired.csv") == [
        {"camera": "thermal", "file": str(stray)}
    ]
    assert read_pixels(tmp_path / "inspect/rig.png").shape == (4 * 480, 3 * 640, 3)
    flags = f"--color={root / 'rgb'}", f"--thermal={root / 'ir'}", f"--out={root / 'ir'}"
    assert main(["inspect", *flags]) == 2


@pytest.mark.usefixtures("barely_trained")
def test_a_small_sensor_is_enlarged_at_most_twice(footage, tmp_path):
    root = tmp_path / "in"
    for camera in ("rgb", "ir"):
        (root / camera).mkdir(parents=True)
        for path in (footage / camera).rglob("*_*"):
            for copy in "ab":
                shutil.copy(path, root / camera / f"{path.stem}{copy}{path.suffix}")
    assert main(["train", f"data.root={root}", f"run_dir={tmp_path}", *QUICK_RUN, "size=480"]) == 0
    assert CoSegmenter.load(tmp_path / "model.ckpt").profile.scale == 0.5
    assert read_pixels(tmp_path / "rounds/0/labels/thermal/=rgb_4a.png").shape == (180, 240)
    assert read_pixels(tmp_path / "labels/thermal/=rgb_4a.png").shape == (90, 120)


@pytest.fixture
def onnxruntime():
    reason = "needs the onnx extra; onnxruntime has no build for Python 3.15"
    return pytest.importorskip("onnxruntime", reason=reason)


@pytest.mark.usefixtures("onnxruntime")
def test_the_thermal_model_needs_only_onnxruntime_and_numpy(footage, model, tmp_path, capsys):
    exported = tmp_path / "thermal.onnx"
    command = ["export", f"--checkpoint={model}", f"--out={exported}", "--view=thermal"]
    assert main([*command, "--size=120x90"]) == 0
    assert predict(None, footage / "ir", tmp_path, model) == 0
    files = sorted((footage / "ir").rglob("*.tif"))
    np.save(tmp_path / "raw.npy", [read_pixels(file) for file in files])
    script = (
        "import numpy, onnxruntime; run = onnxruntime.InferenceSession('thermal.onnx').run;"
        "frames = numpy.load('raw.npy').astype('float32');"
        "numpy.save('masks', [run(['thermal_mask'], {'thermal': f})[0] for f in frames])"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    expected = [read_mask(tmp_path / "thermal/día, [1]" / f"{file.stem}.png") for file in files]
    assert any(map(np.any, expected)) and pooled_iou(np.load(tmp_path / "masks.npy"), expected) > 99
    assert b"site-packages" not in exported.read_bytes()
    capsys.readouterr()
    assert main(command) == 2
    assert "add --overwrite" in error_line(capsys)


def test_both_heads_are_exported_at_the_training_size(onnxruntime, model, pairs_root, tmp_path):
    assert main(["export", f"--checkpoint={model}", f"--out={tmp_path / 'both.onnx'}"]) == 0
    color, thermal = (read_pixels(pairs_root / view / "00004.jpg") for view in VIEWS)
    # An exported model does not remove the timestamp.
    thermal = without_drawings(np.atleast_3d(thermal)[..., 0].astype(np.float32))
    inputs = {"color": color, "thermal": thermal}
    session, segmenter = (
        onnxruntime.InferenceSession(tmp_path / "both.onnx"),
        CoSegmenter.load(model),
    )
    expected = (
        segmenter.predict(color, None).color_mask,
        segmenter.predict(None, thermal).thermal_mask,
    )
    assert pooled_iou(session.run(["color_mask", "thermal_mask"], inputs), expected) > 99
    assert (
        pooled_iou([ids > 0 for ids in session.run(["color_ids", "thermal_ids"], inputs)], expected)
        > 99
    )
    released = ["color_mask", "color_probability", "thermal_mask", "thermal_probability"]
    assert [output.name for output in session.get_outputs()][:4] == released


def test_a_large_turned_frame_is_searched_and_gives_its_people(onnxruntime, model, tmp_path):
    stored = Checkpoint.load(model)
    replace(stored, rig=Rig().with_thermal_turned(turning_matrix(1))).save(tmp_path / "turned.ckpt")
    fixed = ["size=470", "thermal.scale=1", "thermal.polarity=white_hot"]
    flags = [f"--checkpoint={tmp_path / 'turned.ckpt'}", f"--out={tmp_path / 'large.onnx'}"]
    assert main(["export", *flags, "--view=thermal", "--size=350x470", *fixed]) == 0
    assert {
        node.domain for node in pytest.importorskip("onnx").load(tmp_path / "large.onnx").graph.node
    } == {""}
    session = onnxruntime.InferenceSession(tmp_path / "large.onnx")
    segmenter = CoSegmenter.load(tmp_path / "turned.ckpt", fixed)
    scene = SyntheticScene(1, SyntheticSettings(frames=24, width=160, height=120))
    mosaic = np.tile(scene.render(0).thermal, (3, 3))[:350, :470].astype(np.float32)
    mosaic[:120, :160] = scene.render(10).thermal  # people of the size that the model knows
    heat = without_drawings(as_recorded(mosaic, 1))
    assert segmenter.profile.orientation == 1
    expected = segmenter.predict(None, heat)
    _, _, boxes, scores, ids = session.run(None, {"thermal": heat})
    assert len(scores) == len(expected.people) > 1 and sorted(scores, reverse=True) == list(scores)
    assert pooled_iou([ids > 0], [expected.thermal_mask]) > 99
    assert [one.box for one in sightings(ids).values()] == list(map(tuple, boxes))
    np.testing.assert_allclose(
        sorted(boxes.tolist()), sorted(one.thermal.box for one in expected.people), atol=3
    )
    for blank in (0, np.nan):
        _, _, boxes, scores, ids = session.run(None, {"thermal": np.full_like(heat, blank)})
        assert (boxes.shape, scores.shape, ids.any()) == ((0, 4), (0,), False)
