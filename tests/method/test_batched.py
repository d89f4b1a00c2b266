"""The tensor kernels that a GPU runs, against the CPU kernels."""

from contextlib import contextmanager
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from cosegnet import CoSegmenter, InputError
from cosegnet.core.arrays import as_float, is_batch, namespace, pixel_grid
from cosegnet.core.views import VIEWS, each_view
from cosegnet.data.io.reader import PairReader
from cosegnet.data.pairing.layouts import training_set
from cosegnet.fusion import dense_crf
from cosegnet.fusion.batched_crf import solve_patches
from cosegnet.fusion.crf import CrfParameters
from cosegnet.fusion.fuser import Fuser
from cosegnet.fusion.regions import Patch, connected_regions
from cosegnet.fusion.trust import WEIGHT_COUNT, Trust
from cosegnet.inference.batching import run_batch
from cosegnet.inference.recordings import segment_pairs
from cosegnet.method.matching.edge_filter import blur_within_edges
from cosegnet.method.matching.solver import cost_volume, minimize
from cosegnet.method.ops import contrast, imaging
from tests.support import pooled_iou, texture

DEVICES = [torch.device("cpu"), *([torch.device("cuda:0")] if torch.cuda.is_available() else [])]
pytestmark = pytest.mark.parametrize("device", DEVICES, ids=str)


class RefuseNumpy(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        assert function not in (torch.Tensor.numpy, torch.Tensor.__array__), "a trip to the host"
        if function not in (torch.tensor, torch.Tensor.new_tensor):
            assert not any(isinstance(leaf, np.ndarray) for leaf in tree_leaves((args, kwargs)))
        return function(*args, **(kwargs or {}))


@contextmanager
def as_strict_as_a_gpu():
    """On the CPU, tensors mix with arrays, and with tensors that were made on no named device."""
    with torch.device("meta"), RefuseNumpy():
        yield


def both_ways(function, items, device):
    def strictly(batch):
        with as_strict_as_a_gpu():
            return function(batch)

    return np.stack(run_batch(strictly, items, device)), np.stack(run_batch(function, items, None))


@pytest.mark.parametrize("channels", [(), (3,)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 0.01), (np.uint8, 1)])
@pytest.mark.parametrize(
    "kernel",
    [
        lambda image: imaging.resize(image, (9, 13)),
        lambda image: imaging.resize(image, (50, 99)),
        lambda image: imaging.blur(image, 1.5),
        imaging.halve,
        imaging.as_grey,
        imaging.as_rgb,
    ],
)
def test_image_kernels(device, kernel, dtype, tolerance, channels):
    images = np.random.default_rng(0).integers(0, 256, (2, 21, 30, *channels)).astype(dtype)
    batched, plain = both_ways(kernel, images, device)
    assert batched.dtype == plain.dtype
    np.testing.assert_allclose(batched.astype(float), plain, atol=tolerance)


@pytest.mark.parametrize("shape", [(10, 18), (40, 72), (15, 8)])
def test_resizing_by_simple_ratios(device, shape):
    images = np.random.default_rng(0).integers(0, 256, (2, 20, 36, 3)).astype(np.uint8)
    batched, plain = both_ways(lambda image: imaging.resize(image, shape), images, device)
    np.testing.assert_allclose(batched.astype(float), plain, atol=1)


@pytest.mark.parametrize(("step", "outlier"), [(1, 65535), (1, 0), (0.01, 1e30), (0.01, -9999)])
def test_counted_percentiles_are_the_sorted_ones(device, step, outlier):
    heat = np.float32(np.random.default_rng(0).normal(9000, 300, (2, 300, 400)).round() * step)
    heat[:, :20], heat[0, 50:60] = outlier, np.nan

    def levels(image):
        xp = namespace(image)
        ordered = contrast.ascending(image, xp.isfinite(image))
        found = contrast.percentiles(ordered, (0, 1, 10, 30, 90, 99.9))
        return xp.stack(found, -1).reshape((-1,) * is_batch(image) + (6,))

    np.testing.assert_allclose(*both_ways(levels, heat, device), rtol=1e-5)


def test_a_batch_that_does_not_fit_is_split(device):
    def double(batch, room=2):
        if len(batch) > room:
            raise torch.OutOfMemoryError
        return 2 * batch

    items = np.arange(7.0).reshape(7, 1, 1)
    assert np.array_equal(run_batch(double, items, device), 2 * items)
    with pytest.raises(InputError, match="out of memory"):
        run_batch(lambda batch: double(batch, room=0), items, device)


def test_sampling_inside_and_outside_the_image(device):
    images = np.random.default_rng(0).random((2, 12, 16, 2), np.float32)
    points = pixel_grid((20, 9)) * np.float32([2.25, 0.75]) - 2

    def read(image):
        where = image.new_tensor(points[None]) if is_batch(image) else points
        return imaging.sample(image, where)

    np.testing.assert_allclose(*both_ways(read, images, device), atol=1e-4)


def test_the_edge_aware_filter(device):
    guides = [np.dstack([texture(60, 80, seed + c) // 4 for c in range(3)]) for seed in (0, 3)]

    def smooth(guide):
        return blur_within_edges(imaging.blur(as_float(guide[..., :2]), 3), guide, 15, 30)

    batched, plain = both_ways(smooth, guides, device)
    assert np.abs(batched - plain).mean() < 0.01


@pytest.mark.parametrize("pool", [1, 3])
def test_the_flow_solver(device, pool):
    descriptors = np.random.default_rng(0).normal(size=(2, 10, 14, 6)).astype(np.float32)

    def costs(both):
        return cost_volume(both[..., :3], both[..., 3:], 2, pool)

    np.testing.assert_allclose(*both_ways(costs, descriptors, device), atol=1e-5)
    shifts = both_ways(lambda both: minimize(costs(both), 0.2, 0.5, 0.01, 2), descriptors, device)
    assert np.array_equal(*shifts) and shifts[0].any()


@given(seed=st.integers(0, 1000), density=st.sampled_from([0, 0.2, 0.45, 1]))
def test_connected_regions(device, seed, density):
    masks = np.random.default_rng(seed).random((2, 24, 31)) < density
    labels, regions = connected_regions(torch.tensor(masks, device=device))
    for n, mask in enumerate(masks):
        own = [region for region in regions if region.image == (slice(n, n + 1),)]
        boxes = [
            sorted((r.x, r.y, r.width, r.height, r.area) for r in rs)
            for rs in (own, connected_regions(mask)[1])
        ]
        assert boxes[0] == boxes[1]
        assert all((labels[n] == region.label).sum() == region.area for region in own)


def test_patches_of_many_sizes_are_solved_as_if_alone(device, rendered):
    patches, expected = [], []
    for frame, (height, width), sigma in zip(
        rendered, [(240, 320), (150, 90), (7, 200), (1, 1)], [50, 8, 2, 1], strict=False
    ):
        guess = 0.3 + 0.5 * cv2.GaussianBlur((frame.color_mask > 0).astype(np.float32), (0, 0), 5)
        inputs = guess[-height:, -width:], frame.color[-height:, -width:]
        expected.append(dense_crf(*inputs, bilateral_sigma=sigma))
        patches.append(Patch(*(torch.tensor(part[None], device=device) for part in inputs), sigma))
    with as_strict_as_a_gpu():
        results = solve_patches(patches, CrfParameters())
    assert (expected[0] > 0.5).any()
    for result, alone in zip(results, expected, strict=True):
        assert np.abs(result[0].cpu().numpy() - alone).mean() < 2e-4


@pytest.mark.parametrize(
    "overrides",
    [[], ["descriptor=trunk", "fusion=max", "crf.person_reach=0", "matcher.rig=resize"]],
    ids=["default", "paper"],
)
def test_the_whole_pipeline_gives_the_same_masks(device, overrides, model, few_pairs, monkeypatch):
    def load(name, batch_device=None):
        segmenter = CoSegmenter.load(model, overrides, name)
        trust = Trust(tuple(np.linspace(-0.5, 0.5, WEIGHT_COUNT).tolist()))
        fuser = Fuser(segmenter.settings.fusion, segmenter.settings.crf, trust)
        pipeline = replace(segmenter.pipeline, fuser=fuser, batch_device=batch_device)
        return replace(segmenter, pipeline=pipeline)

    def strictly(function, items, where):
        def run(batch):
            with as_strict_as_a_gpu():
                return function(batch)

        return run_batch(run, items, where)

    def segment(segmenter):
        pairs = training_set(few_pairs, 1, 1).train
        reader = PairReader(160, segmenter.profile)
        found = [s for _, s in segment_pairs(segmenter, reader, pairs, None)]
        return found, segmenter.pipeline.segment_alone([s.frames.thermal for s in found], "thermal")

    plain, plain_alone = segment(load("cpu"))
    monkeypatch.setattr("cosegnet.inference.pipeline.run_batch", strictly)
    for module in (
        "inference.pipeline",
        "method.matching.matcher",
    ):  # the strictness holds for one thread only
        monkeypatch.setattr(f"cosegnet.{module}.each_view_at_once", each_view)
    batched, batched_alone = segment(load(str(device), device))
    for view in VIEWS:
        assert pooled_iou(*([s.full_mask(view) for s in run] for run in (plain, batched))) > 98
        flows = [np.stack([s.flows[view] for s in run]) for run in (plain, batched)]
        assert np.abs(flows[0] - flows[1]).mean() < 0.05
    assert (
        pooled_iou(
            *([s.people.mask("thermal") for s in run] for run in (plain_alone, batched_alone))
        )
        > 98
    )
