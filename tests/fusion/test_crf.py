from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from cosegnet.fusion.crf import dense_crf


@pytest.fixture
def reference_crf():
    pytest.importorskip("pydensecrf")
    from cosegnet.fusion.reference_crf import reference_crf

    return reference_crf


def scene(height=72, width=100):
    """Return a noisy, shifted probability for a disc, and a noisy picture of the disc."""
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:height, :width]
    disc = np.hypot(y - height / 2, x - width / 2) < min(height, width) / 3
    colors = np.where(disc[..., None], (170, 90, 60), (70, 110, 130))
    guidance = (colors + rng.normal(0, 6, colors.shape)).clip(0, 255).astype(np.uint8)
    probability = 0.25 + 0.5 * np.roll(disc, 3, axis=1) + rng.normal(0, 0.15, disc.shape)
    return probability.clip(0, 1).astype(np.float32), guidance


def pooled_iou(pairs):
    first, second = np.concatenate([np.reshape(pair, (2, -1)) for pair in pairs], axis=1) > 0.5
    return (first & second).sum() / (first | second).sum()


def brute_force(probability, guidance, bilateral_weight, spatial_weight, iterations):
    """Textbook mean field with both labels and explicit N x N kernels, at the paper's sigmas."""

    def normalized_kernel(features):
        kernel = np.exp(-0.5 * ((features[:, None] - features) ** 2).sum(-1))
        norm = kernel.sum(1) ** -0.5
        return norm[:, None] * kernel * norm

    positions = np.indices(probability.shape).reshape(2, -1).T
    appearance = np.hstack([positions / 50, guidance.reshape(-1, 3) / 10])
    coupling = bilateral_weight * normalized_kernel(appearance)
    coupling += spatial_weight * normalized_kernel(positions / 3)
    prior = np.stack([1 - probability.ravel(), probability.ravel()], axis=1).clip(1e-5, 1)
    belief = prior / prior.sum(1, keepdims=True)
    for _ in range(iterations):
        belief = prior * np.exp(coupling @ belief)
        belief /= belief.sum(1, keepdims=True)
    return belief[:, 1].reshape(probability.shape)


@pytest.mark.parametrize("iterations", [1, 10])
@pytest.mark.parametrize(
    ("bilateral_weight", "spatial_weight", "tolerance"),
    [(0, 3, 0.001), (5, 0, 0.01), (5, 3, 0.01)],  # Only the lattice is a real approximation.
)
def test_matches_brute_force(bilateral_weight, spatial_weight, tolerance, iterations):
    probability, guidance = scene(20, 26)
    settings = {
        "bilateral_weight": bilateral_weight,
        "spatial_weight": spatial_weight,
        "iterations": iterations,
    }
    expected = brute_force(probability, guidance, **settings)
    assert np.abs(expected - probability).mean() > 0.1
    assert np.abs(dense_crf(probability, guidance, **settings) - expected).mean() < tolerance


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"iterations": 1},
        {"bilateral_sigma": 5, "color_sigma": 3, "spatial_sigma": 1},
        {"bilateral_sigma": 80, "color_sigma": 30, "spatial_sigma": 5},
        {"bilateral_weight": 2, "spatial_weight": 6},
    ],
)
def test_matches_reference(reference_crf, settings):
    ours, theirs = dense_crf(*scene(), **settings), reference_crf(*scene(), **settings)
    assert pooled_iou([(ours, theirs)]) >= 0.99
    assert np.abs(ours - theirs).mean() < 0.002


def test_lattice_matches_reference_on_random_colors(reference_crf):
    rng = np.random.default_rng(1)
    probability = rng.random((160, 200))
    guidance = rng.integers(0, 256, (160, 200, 3), dtype=np.uint8)
    settings = {"spatial_weight": 0, "iterations": 1}
    difference = dense_crf(probability, guidance, **settings)
    difference -= reference_crf(probability, guidance, **settings)
    assert np.quantile(np.abs(difference), 0.999) < 0.002


@pytest.mark.parametrize("shape", [(8, 4096), (4096, 8)])
def test_matches_reference_at_4k_coordinates(reference_crf, shape):
    rng = np.random.default_rng(2)
    probability = rng.random(shape)
    guidance = rng.choice(np.array([0, 255], np.uint8), (*shape, 3))
    settings = {"bilateral_sigma": 5, "color_sigma": 3, "spatial_weight": 0, "iterations": 1}
    difference = dense_crf(probability, guidance, **settings)
    difference -= reference_crf(probability, guidance, **settings)
    assert np.quantile(np.abs(difference), 0.99) < 0.01  # Both round to float32.


def test_matches_reference_on_small_real_people(reference_crf, real_data):
    root = real_data / "street" / "val"
    pairs = []
    for index, path in enumerate(sorted((root / "color").iterdir())[::12]):
        guidance = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
        if index % 2:
            thermal = next((root / "thermal").glob(f"{path.stem}.*"))
            guidance[..., 2] = cv2.imread(str(thermal), cv2.IMREAD_GRAYSCALE)
        mask = cv2.imread(str(root / "color_masks" / f"{path.stem}.png"), cv2.IMREAD_GRAYSCALE)
        grown = cv2.dilate(mask, np.ones((7, 7), np.uint8)) > 0
        probability = 0.05 + 0.9 * cv2.GaussianBlur(grown.astype(np.float32), (0, 0), 2)
        pairs.append((dense_crf(probability, guidance), reference_crf(probability, guidance)))
    assert pooled_iou(pairs) >= 0.99


def test_matches_reference_on_large_real_people(reference_crf, real_data):
    blob = cv2.ellipse(np.zeros((480, 640), np.float32), (300, 260), (130, 200), 0, 0, 360, 1, -1)
    probability = 0.1 + 0.8 * cv2.GaussianBlur(blob, (0, 0), 15)
    for path in sorted((real_data / "vap_samples" / "color").iterdir())[::5]:
        guidance = cv2.resize(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB), (640, 480))
        ours, theirs = dense_crf(probability, guidance), reference_crf(probability, guidance)
        assert pooled_iou([(ours, theirs)]) >= 0.99
        assert np.abs(ours - theirs).mean() < 0.001


@pytest.mark.parametrize(("value", "expected"), [(0.4995, 0), (0.5005, 1)])
def test_a_faint_preference_is_amplified(value, expected):
    result = dense_crf(np.full((20, 30), value), np.zeros((20, 30, 3), np.uint8))
    np.testing.assert_allclose(result, expected, atol=0.01)


def test_a_change_reaches_far_parts_that_had_settled(reference_crf):
    guidance = np.zeros((40, 400, 3), np.uint8)
    guidance[10:30] = 200
    probability = np.full((40, 400), 0.001)
    probability[10:30] = np.interp(np.arange(400), [0, 100, 101], [0.99, 0.99, 0.49])
    settings = {"bilateral_sigma": 80, "bilateral_weight": 20, "spatial_weight": 0}
    ours = dense_crf(probability, guidance, **settings)
    assert pooled_iou([(ours, reference_crf(probability, guidance, **settings))]) >= 0.99


def test_swapping_the_labels_swaps_the_result():
    probability, guidance = scene()
    swapped = dense_crf(1 - probability, guidance)
    np.testing.assert_allclose(1 - swapped, dense_crf(probability, guidance), atol=0.005)


@pytest.mark.parametrize(
    "settings", [{"iterations": 0}, {"bilateral_weight": 0, "spatial_weight": 0}]
)
def test_no_smoothing_is_the_identity(settings):
    probability, guidance = scene()
    np.testing.assert_allclose(dense_crf(probability, guidance, **settings), probability, atol=2e-5)


@pytest.mark.parametrize("shape", [(1, 1), (1, 70), (70, 1), (3, 2)])
@pytest.mark.parametrize("value", [0.0, 0.5, 1.0])
def test_tiny_images_keep_a_uniform_label(shape, value):
    result = dense_crf(np.full(shape, value), np.zeros((*shape, 3), np.uint8))
    assert result.shape == shape and result.dtype == np.float32
    np.testing.assert_allclose(result, value, atol=1e-5)


def test_memory_layout_does_not_matter():
    probability, guidance = scene()
    expected = dense_crf(probability, guidance)
    np.testing.assert_array_equal(probability, scene()[0])
    np.testing.assert_array_equal(guidance, scene()[1])
    strided = np.repeat(guidance, 2, axis=1)[:, ::2]
    np.testing.assert_array_equal(
        dense_crf(np.asfortranarray(probability, float), strided), expected
    )
    probability.flags.writeable = guidance.flags.writeable = False
    np.testing.assert_array_equal(dense_crf(probability, guidance), expected)


@pytest.mark.parametrize("width", [97, 104])
def test_an_earlier_call_leaves_no_trace(width):
    images = scene(50, width)
    with ThreadPoolExecutor(1) as fresh_thread:
        expected = fresh_thread.submit(dense_crf, *images).result()
    dense_crf(*scene(120, 160), spatial_sigma=7)
    np.testing.assert_array_equal(dense_crf(*images), expected)


def test_threads_do_not_disturb_each_other():
    scenes = [scene(120, 160), scene(150, 130)] * 3
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda images: dense_crf(*images), scenes))
    for images, result in zip(scenes, results, strict=True):
        np.testing.assert_array_equal(result, dense_crf(*images))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"probability": np.zeros((4, 5, 1))}, "probability must have"),
        ({"probability": np.zeros((0, 5))}, "non-empty"),
        ({"probability": np.zeros((4, 5), np.uint8)}, "floating point"),
        ({"probability": np.full((4, 5), np.nan)}, "NaN"),
        ({"probability": np.full((4, 5), 1.5)}, "between 0 and 1"),
        ({"probability": np.full((4, 5), -np.inf)}, "between 0 and 1"),
        ({"guidance": np.zeros((5, 4, 3), np.uint8)}, "guidance must have shape"),
        ({"guidance": np.zeros((4, 5, 3))}, "uint8"),
        ({"color_sigma": 0}, "color_sigma"),
        ({"color_sigma": 1e-6}, "too small"),
        ({"spatial_weight": -1}, "spatial_weight"),
        ({"bilateral_sigma": np.nan}, "bilateral_sigma"),
        ({"iterations": 2.5}, "iterations"),
    ],
)
def test_bad_input_is_refused(change, message):
    good = {"probability": np.zeros((4, 5)), "guidance": np.zeros((4, 5, 3), np.uint8)}
    with pytest.raises(ValueError, match=message):
        dense_crf(**good | change)
