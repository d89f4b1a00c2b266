"""`voted_people` in ONNX's own operators, since its loops and regions cannot be traced.

Regions are followed on the grid of the votes, and crumbs of a person are kept. In every table of
people here, row 0 is nobody.
"""

# onnxscript reads these functions as source: their values are ONNX tensors, not Python's.
# mypy: ignore-errors

from onnx import TensorProto
from onnxscript import FLOAT, INT64, script
from onnxscript import opset18 as op
from onnxscript.values import Opset

from cosegnet.method.people.grouping import MOST_VOTES, OF_THE_SUREST
from cosegnet.method.people.voting import AGREES, BELONGS, SLACK, SURER, WITHIN

DOMAIN = Opset("cosegnet", 1)
_FLOAT, _INT32, _INT64 = TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64


@script(DOMAIN)
def _shared_area(a: FLOAT, b: FLOAT) -> FLOAT:
    """Boxes are (4, ...), and broadcast over the other axes."""
    spans = op.Relu(op.Min(a[2:4], b[2:4]) - op.Max(a[0:2], b[0:2]))
    return op.Gather(spans, 0) * op.Gather(spans, 1)


@script(DOMAIN)
def _box_iou(a: FLOAT, b: FLOAT) -> FLOAT:
    shared = _shared_area(a, b)
    return shared / op.Max(_shared_area(a, a) + _shared_area(b, b) - shared, 1e-12)


@script(DOMAIN)
def _agreed(votes: FLOAT, areas: FLOAT, min_score: FLOAT, overlap: FLOAT, support: FLOAT) -> FLOAT:
    """(5, people): the boxes and scores that enough of the (5, n) `votes` agree on."""
    found = op.ConstantOfShape([5, 1])
    left = op.Gather(votes, 4)
    score = op.ReduceMax(left, keepdims=0)
    least = op.Max(min_score, score * OF_THE_SUREST)
    goes_on = score >= least
    while goes_on:
        best = op.Gather(votes, op.ArgMax(left), axis=1)
        is_left = left > 0.0
        agrees = is_left & (_box_iou(votes, best) > AGREES)
        weights = left * op.Cast(agrees, to=_FLOAT)
        box = op.ReduceSum(votes[0:4] * weights, [1]) / op.Max(op.ReduceSum(weights), 1e-12)
        area = _shared_area(box, box)
        taken = op.Cast(agrees | (is_left & (_box_iou(votes, box) > overlap)), to=_FLOAT)
        is_within = _shared_area(found, box) > area * WITHIN
        wholes = op.Cast(is_within & (op.Gather(found, 4) > score + SURER), to=_FLOAT)
        is_supported = op.ReduceSum(areas * taken) >= support * area
        is_person = is_supported & (op.ReduceMax(wholes) < 1.0) & (area > 0.0)
        person = op.Compress(op.Concat(box, best[4:5], axis=0), is_person, axis=1)
        found = op.Concat(found, person, axis=1)
        left = op.ScatterElements(left * (1.0 - taken), op.ArgMax(left), [0.0])
        score = op.ReduceMax(left, keepdims=0)
        goes_on = score >= least
    return found


@script(DOMAIN)
def _spread(ids: FLOAT, covered: FLOAT) -> FLOAT:
    """Grow (1, 1, h, w) `ids` until they fill their regions of `covered`."""
    goes_on = op.ReduceMax(ids, keepdims=0) > 0.0
    while goes_on:
        near = op.MaxPool(ids, kernel_shape=[3, 3], pads=[1, 1, 1, 1])
        gained = near * op.Relu(covered - ids)
        ids = ids + gained
        goes_on = op.ReduceMax(gained, keepdims=0) > 0.0
    return ids


@script(DOMAIN)
def _voted(votes: FLOAT, share: FLOAT, middles: FLOAT, cell: FLOAT, limits: FLOAT):
    """Each cell's (1, 1, h, w) id, and the scores."""
    min_score, overlap = op.Gather(limits, 0), op.Gather(limits, 1)
    grid, shares = op.Shape(share), op.Reshape(share, [-1])
    is_cast = op.Cast(shares * 255.0 > 64.5, to=_FLOAT)
    # The first cell is always taken, since not every operator copes with an empty tensor.
    places = op.Gather(op.NonZero(op.ScatterElements(is_cast, [0], [1.0])), 0)
    cast = op.Gather(votes, places, axis=1) * op.Gather(is_cast, places)
    areas = op.Gather(shares, places) / op.Cast(op.Size(shares), to=_FLOAT)
    step = op.Size(places) / MOST_VOTES + 1
    some = op.Range(0, op.Size(places), step)
    polled, areas = op.Gather(cast, some, axis=1), op.Gather(areas, some) * op.Cast(step, to=_FLOAT)
    found = _agreed(polled, areas, op.Gather(limits, 2), overlap, op.Gather(limits, 3))

    boxes, at = op.Unsqueeze(found, [2]), op.Unsqueeze(op.Gather(middles, places, axis=1), [1])
    slack = (boxes[2:4] - boxes[0:2]) * SLACK + cell
    beyond = op.ReduceMax(op.Max(boxes[0:2] - at, at - boxes[2:4]) - slack, [0], keepdims=0)
    fits = _box_iou(op.Unsqueeze(cast, [1]), boxes) * op.Cast(beyond <= 0.0, to=_FLOAT)
    belongs = op.Cast(op.ReduceMax(fits, [0], keepdims=0) > BELONGS, to=_FLOAT)
    seeds = op.Cast(op.ArgMax(fits, keepdims=0), to=_FLOAT) * belongs
    nobody, covered = shares * 0.0, op.Cast(share > 0.0, to=_FLOAT)
    ids = _spread(op.Reshape(op.ScatterElements(nobody, places, seeds), grid), covered)

    left = op.Gather(votes, 4) * is_cast * op.Reshape(op.Relu(1.0 - ids), [-1])
    goes_on = op.ReduceMax(left, keepdims=0) >= min_score
    while goes_on:
        place = op.ArgMax(left)
        vote = op.Gather(votes, place, axis=1)
        is_new = op.ReduceMax(_box_iou(found, vote)) <= overlap
        id = op.Where(is_new, op.Shape(found, start=1), op.ArgMax(_box_iou(found, vote)))
        found = op.Concat(found, op.Compress(vote, is_new, axis=1), axis=1)
        region = _spread(op.Reshape(op.ScatterElements(nobody, place, [1.0]), grid), covered)
        ids = ids + region * op.Cast(id, to=_FLOAT)
        left = left * op.Reshape(1.0 - region, [-1])
        goes_on = op.ReduceMax(left, keepdims=0) >= min_score
    return ids, op.Gather(found, 4)


@script(DOMAIN)
def people(
    mask: FLOAT,
    cells: INT64,
    votes: FLOAT,
    share: FLOAT,
    middles: FLOAT,
    cell: FLOAT,
    limits: FLOAT,
):
    """The (n, 4) boxes, the scores and the id map of an (H, W) bool `mask`, surest first.

    `cells` is (H + W): each row's first cell, and then each column's cell. `votes` are (5, h * w),
    `share` is the (1, 1, h, w) mask on their grid, `middles` are the (2, h * w) cells' own places,
    and `cell` is their (2, 1, 1) size. `limits` are the least score, the overlap, the least score
    that splits a region, the support and the least area. The scores must be above 0.
    """
    at_cells, scores = _voted(votes, share, middles, cell, limits)
    height, width = op.Shape(mask, end=1), op.Shape(mask, start=1)
    pixels = op.Concat(
        op.Constant(value_ints=[0]), op.Gather(op.NonZero(op.Reshape(mask, [-1])), 0), axis=0
    )
    y = pixels / width
    x = pixels - y * width
    places = op.GatherElements(cells, y) + op.GatherElements(cells, x + height)
    own = op.Cast(op.GatherElements(op.Reshape(at_cells, [-1]), places), to=_INT64)
    own = op.ScatterElements(own, [0], [0])  # the pixel that only keeps these from being empty
    zeros = op.Cast(scores * 0.0, to=_INT64)
    areas = op.ScatterElements(zeros, own, op.Sign(own), reduction="add")
    left = op.ScatterElements(zeros + width, own, x, reduction="min")
    top = op.ScatterElements(zeros + height, own, y, reduction="min")
    right = op.ScatterElements(zeros, own, x, reduction="max") + 1
    bottom = op.ScatterElements(zeros, own, y, reduction="max") + 1
    boxes = op.Reshape(op.Concat(left, top, right - left, bottom - top, axis=0), [4, -1])

    is_kept = op.Cast(areas, to=_FLOAT) >= op.Gather(limits, 4)
    _, order = op.TopK(scores, op.Shape(scores))
    is_listed = op.Gather(is_kept, order)
    ranks = op.Cast(is_listed, to=_INT64)
    renamed = op.Cast(op.ScatterElements(zeros, order, op.CumSum(ranks, 0) * ranks), to=_INT32)
    blank = op.Cast(op.Reshape(mask, [-1]), to=_INT32)
    ids = op.ScatterElements(blank, pixels[1:], op.GatherElements(renamed, own)[1:])
    listed = op.Compress(order, is_listed, axis=0)
    return (
        op.Cast(op.Gather(op.Transpose(boxes), listed), to=_INT32),
        op.Gather(scores, listed),
        op.Reshape(ids, op.Shape(mask)),
    )


FUNCTIONS = _shared_area, _box_iou, _agreed, _spread, _voted, people
