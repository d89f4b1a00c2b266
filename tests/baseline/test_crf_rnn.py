import shutil

import numpy as np
import pytest
import torch

from cosegnet.baseline.crf_rnn import training
from cosegnet.baseline.crf_rnn.layer import CrfLayer
from cosegnet.core.config import run_settings
from cosegnet.data.pairing.layouts import training_set
from cosegnet.fusion import dense_crf
from cosegnet.fusion.batched_crf import patch_kernels
from cosegnet.fusion.crf import CrfParameters
from cosegnet.fusion.regions import Patch

NARROW = CrfParameters(bilateral_sigma=4, spatial_sigma=1, color_sigma=40)


def random_case(seed, shape=(2, 5, 6)):
    """A layer whose parameters have all moved, and its inputs."""
    torch.manual_seed(seed)
    layer = CrfLayer(NARROW).double()
    for parameter in layer.parameters():
        parameter.data = torch.randn_like(parameter)
    images = torch.randint(100, 200, (*shape, 3), dtype=torch.uint8)
    return layer, torch.randn(shape, dtype=torch.double), images


def test_untrained_it_is_the_dense_crf(rendered):
    frame = rendered[1]
    guess = np.where(np.roll(frame.color_mask, 4, axis=1) > 0, 0.8, 0.1).astype(np.float32)
    layer = CrfLayer(CrfParameters()).eval()
    found = layer(torch.tensor(guess).logit()[None], torch.tensor(frame.color)[None])[0] > 0
    expected = dense_crf(guess, frame.color) > 0.5
    assert (found.numpy() != expected).sum() < 0.02 * (expected != (guess > 0.5)).sum()


@pytest.mark.parametrize("seed", range(3))
def test_it_is_the_papers_algorithm_on_both_labels(seed):
    layer, unary, images = random_case(seed)
    kernels = patch_kernels([Patch(unary, images, NARROW.bilateral_sigma)], NARROW)
    scores = torch.stack([torch.zeros(unary.numel()), unary.flatten()])
    beliefs = scores.softmax(0)
    for _ in range(5):
        messages = torch.stack([torch.stack([*map(kernel, beliefs)]) for kernel in kernels])
        weighted = (layer.weights[..., None] * messages).sum(0)
        beliefs = (scores - layer.compatibility @ weighted).softmax(0)
    assert torch.allclose(layer(unary, images).sigmoid().flatten(), beliefs[1])


@pytest.mark.parametrize("seed", range(2))
def test_its_gradients_match_finite_differences(seed):
    layer, unary, images = random_case(seed, (2, 4, 3))

    def refined(unary, weights, compatibility):
        parameters = {"weights": weights, "compatibility": compatibility}
        return torch.func.functional_call(layer, parameters, (unary, images))

    inputs = unary.requires_grad_(), layer.weights, layer.compatibility
    assert torch.autograd.gradcheck(refined, inputs)
    assert all(one.abs().min() > 0 for one in torch.autograd.grad(refined(*inputs).sum(), inputs))


def test_the_images_of_a_batch_do_not_reach_each_other():
    layer, unary, images = random_case(0)
    assert torch.allclose(layer(unary, images)[1:], layer(unary[1:], images[1:]))


def test_training_grows_with_the_size_and_the_pairs_up_to_a_limit():
    def steps(size, pairs):
        return [stage.steps for stage in training.schedule(run_settings([f"size={size}"]), pairs)]

    assert steps(160, 32) == [113, 23] and steps(640, 32) == [450, 90]
    assert steps(640, 128) == [900, 180] and steps(640, 10**5) == [1800, 360]


@pytest.mark.slow
def test_it_learns_end_to_end_from_no_mask_or_test_frame_and_is_kept(
    vap_root, tmp_path, monkeypatch
):
    root, taught, fit = shutil.copytree(vap_root, tmp_path / "vap"), [], training.fit
    quick = "seed=background", "size=96", "matcher.rig=resize", "network.weights=null"
    quick += "train.steps=60", "train.batch_size=2", "data.train_frames=21", "data.test_frames=15"
    settings, dataset = run_settings([f"data.root={root}", *quick]), training_set(root, 21, 15)
    # As if a checkpoint had been tested on one of this split's training frames.
    scored = [dataset.train[3], *(item.pair for item in dataset.scored)]

    def watched(averaged, crops, *more):
        taught.append(crops.pairs)
        return fit(averaged, crops, *more)

    monkeypatch.setattr(training, "fit", watched)
    model, _ = training.trained_crf_rnn(settings, scored)
    assert taught == [[pair for pair in dataset.train if pair not in scored]] * 2
    start = CrfLayer(CrfParameters()).state_dict()
    for layer in model.crfs.values():
        assert all((layer.state_dict()[name] != start[name]).all() for name in start)

    blank = min(root.glob("**/rgbMasks/*")).read_bytes()
    for mask in root.glob("**/*Masks/*"):
        mask.write_bytes(blank)
    again, _ = training.trained_crf_rnn(settings, scored)
    assert len(taught) == 2
    torch.testing.assert_close(again.state_dict(), model.state_dict(), rtol=0, atol=0)
