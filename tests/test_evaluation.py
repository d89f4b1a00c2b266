import numpy as np

from cosegnet.data.decoding import write_image, write_mask
from cosegnet.data.images import Frame
from cosegnet.data.pairs import Pair, ScoredPair
from cosegnet.data.reader import PairReader
from cosegnet.evaluation.metrics import Overlap
from cosegnet.evaluation.report import report_page
from cosegnet.evaluation.scoring import score
from cosegnet.segmentation import Segmentation
from cosegnet.views import Views


def columns(start, stop):
    mask = np.zeros((4, 10), np.float32)
    mask[:, start:stop] = 1
    return mask


def scored_example(folder, thermal_truth):
    masks = Views(folder / "color.png", folder / "thermal.png")
    write_mask(masks.color, columns(0, 4))
    write_mask(masks.thermal, thermal_truth)
    images = Views(np.zeros((4, 10, 3), np.uint8), np.zeros((4, 10), np.uint8))
    segmentation = Segmentation(
        frames=images.map(lambda image: Frame(image, (4, 10))),
        unfused=Views(columns(0, 1), columns(0, 0)),
        fused=Views(columns(0, 2), columns(2, 6)),
        flows=Views(np.full((4, 10, 2), (2, 0), "f4"), np.zeros((4, 10, 2), "f4")),
        valid=Views(*np.ones((2, 4, 10), bool)),
    )
    pair, reader = Pair("a", masks), PairReader(10)
    return score([(pair, segmentation)], [ScoredPair(pair, masks)], reader, folder, 1), reader


def test_scores_by_hand(tmp_path):
    scores, _ = scored_example(tmp_path, columns(2, 6))
    keys = ("iou", "iou_unfused", "iou_carried")
    assert [round(scores["color"][key]) for key in keys] == [50, 25, 100]
    assert [round(scores["thermal"][key]) for key in keys] == [100, 0, 33]
    assert scores["mean"]["iou"] == 75
    assert (tmp_path / "a.jpg").is_file()


def test_a_mask_of_the_wrong_size_is_named_and_left_out(tmp_path):
    scores, reader = scored_example(tmp_path, np.zeros((5, 5)))
    assert list(scores) == ["color"]
    assert "thermal.png is 5x5" in reader.skipped[0]


def test_empty_frames_do_not_pad_the_per_image_mean():
    overlap = Overlap()
    overlap.add(columns(0, 0) > 0, columns(0, 0) > 0)
    assert overlap.pooled() == overlap.per_image() == 100
    overlap.add(columns(0, 1) > 0, columns(0, 4) > 0)
    assert overlap.pooled() == overlap.per_image() == 25


def test_names_in_the_report_stay_text(tmp_path):
    write_image(tmp_path / '"><b>.jpg', np.zeros((4, 4), np.uint8))
    page = report_page([{"round": 0, "agreement": 1, "scores": {}}], [tmp_path], "root: <i>")
    assert "&lt;b&gt;" in page and "<b>" not in page and "<i>" not in page
