"""Each operator gives the same for input that is not contiguous, and leaves its input alone."""

import numpy as np
import pytest
import torch

import cosegnet.method.batched  # noqa: F401
from cosegnet.baseline import descriptors
from cosegnet.baseline.overlap import as_regions, frame_overlap
from cosegnet.baseline.regions import Blob
from cosegnet.core.arrays import pixel_grid
from cosegnet.fusion.guidance import fill_holes, fused_guidance
from cosegnet.fusion.guided import refine_along_edges
from cosegnet.fusion.regions import connected_regions
from cosegnet.method.matching.descriptors import oriented_gradients, unit_descriptors
from cosegnet.method.matching.edge_filter import blur_within_edges
from cosegnet.method.matching.solver import cost_volume, minimize
from cosegnet.method.matching.warping import consistent, rescale_flow, warp
from cosegnet.method.ops import imaging
from cosegnet.method.ops.contrast import stretch
from tests.support import texture

SHAPE = (24, 32)
RNG = np.random.default_rng(0)
COLOR = RNG.integers(256, size=(*SHAPE, 3), dtype=np.uint8)
GREY, MASK = texture(*SHAPE), texture(*SHAPE, seed=1) > 100
VALUES, FLOW = RNG.random(SHAPE, np.float32), RNG.normal(size=(*SHAPE, 2)).astype(np.float32)
COSTS = RNG.random((4, 3, 3, 5), np.float32)

ALSO_FOR_TENSORS = {
    "resize": (lambda image: imaging.resize(image, (9, 50)), COLOR),
    "halve": (imaging.halve, COLOR),
    "blur": (lambda image: imaging.blur(image, 1.5), FLOW),
    "slopes": (lambda image: imaging.slopes(image)[0], VALUES),
    "blur_within_edges": (lambda *both: blur_within_edges(*both, 5, 30), FLOW, COLOR),
    "sample": (imaging.sample, COLOR, pixel_grid(SHAPE) + FLOW),
    "as_grey": (imaging.as_grey, COLOR),
    "as_rgb": (imaging.as_rgb, GREY),
    "stretch": (stretch, VALUES),
    "oriented_gradients": (oriented_gradients, COLOR),
    "unit_descriptors": (lambda cells: unit_descriptors(cells, standardize=True), FLOW),
    "cost_volume": (lambda *both: cost_volume(*both, 2, 2), FLOW, -FLOW),
    "minimize": (lambda costs: minimize(costs, 0.2, 0.5, 0.01, 2), COSTS),
    "warp": (warp, VALUES, FLOW),
    "consistent": (lambda *flows: consistent(*flows, 1), FLOW, -FLOW),
    "fused_guidance": (fused_guidance, COLOR, GREY),
    "fill_holes": (fill_holes, COLOR, MASK),
    "refine_along_edges": (lambda *both: refine_along_edges(*both, 0.2), VALUES, COLOR),
    "connected_regions": (lambda mask: connected_regions(mask)[0], MASK),
}
FOR_ARRAYS = ALSO_FOR_TENSORS | {
    "rescale_flow": (lambda flow: rescale_flow(flow, SHAPE, (30, 40), (12, 16)), FLOW),
    "hog": (lambda color, mask: descriptors.hog(color, Blob.of(mask)), COLOR, MASK),
    "hof": (lambda flow, mask: descriptors.hof(flow, Blob.of(mask)), FLOW, MASK),
    "hiog": (lambda levels, mask: descriptors.hiog(levels, Blob.of(mask)), GREY, MASK),
    "overlap": (lambda a, b: frame_overlap(as_regions(a, b), b), MASK, GREY // 100),
}


@pytest.mark.parametrize("name", FOR_ARRAYS)
@pytest.mark.parametrize(
    "scattered", [np.asfortranarray, lambda a: a.repeat(2, 1)[:, ::-1].copy()[:, ::-2]]
)
def test_arrays(name, scattered):
    operator, *inputs = FOR_ARRAYS[name]
    given = [scattered(array) for array in inputs]
    assert not any(array.flags.c_contiguous for array in given)
    np.testing.assert_allclose(operator(*given), operator(*map(np.copy, inputs)), atol=1e-5)
    assert all(map(np.array_equal, given, inputs, strict=True))


@pytest.mark.parametrize("name", ALSO_FOR_TENSORS)
def test_tensors(name):
    operator, *inputs = ALSO_FOR_TENSORS[name]
    batches = [np.stack([array, array[::-1]]) for array in inputs]
    given = [torch.from_numpy(np.asfortranarray(batch)) for batch in batches]
    np.testing.assert_allclose(operator(*given), operator(*map(torch.tensor, batches)), atol=1e-4)
    assert all(map(np.array_equal, given, batches, strict=True))
