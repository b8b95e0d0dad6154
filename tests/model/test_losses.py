import math

import numpy as np
import pytest
import torch
from torch import tensor

from edgecaps.data.stats import DatasetStats
from edgecaps.model import losses
from edgecaps.model.objective import Objective
from edgecaps.model.preprocessing import Resize
from edgecaps.training.defaults import choose_settings
from edgecaps_runtime.imaging.cropping import crops
from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.imaging.images import shrink
from edgecaps_runtime.types import Shape, Size
from tests.helpers import digit_images


def objective(native=32, **options):
    torch.manual_seed(0)
    settings = choose_settings(options, DatasetStats(Size(native, native), 1, Framing(), False), 1000)
    return Objective(settings.architecture(), settings, classes=3)


def losses_of(model, hr, target, spoil=torch.clone):
    return model(hr, spoil(Resize(model.settings.hr, model.settings.vlr.largest)(hr)), target)[0]


def test_margin_loss():
    # (0.9 - 0.6)^2 + 0.5 (0.5 - 0.1)^2 = 0.17, and 0.5 (0.3 - 0.1)^2 = 0.02
    lengths = tensor([[0.6, 0.5, 0.05], [0.3, 0.1, 0.95]])
    assert losses.margin_loss(lengths, tensor([0, 2])).item() == pytest.approx(0.095)


def test_anchor_loss_and_who_moves_the_anchors():
    features = tensor([[1.0, 2.0], [3.0, 0.0]], requires_grad=True)
    anchors = tensor([[0.0, 0.0], [1.0, 1.0]], requires_grad=True)
    loss = losses.anchor_loss(features, anchors, is_hr=tensor([False, True]))
    loss.backward()
    assert loss.item() == pytest.approx((5 / 2 + 5 / 2) / 2)
    assert anchors.grad.tolist() == [[0, 0], [-1, 0.5]]
    assert features.grad.tolist() == [[0.5, 1], [1, -0.5]]


@pytest.mark.parametrize("direction", ["scaled", "paper"])
def test_in_the_whole_model_the_anchors_get_no_gradient_from_vlr_samples(direction):
    model, images, target = objective(direction=direction).eval(), torch.rand(4, 1, 32, 32), tensor([0, 1, 2, 0])

    def anchor_gradient(spoil):
        return torch.autograd.grad(sum(losses_of(model, images, target, spoil).values()), model.anchors)[0]

    assert anchor_gradient(torch.clone).any()
    assert torch.equal(anchor_gradient(torch.rand_like), anchor_gradient(torch.clone))


def test_reconstruction_loss_has_equation_6s_half():
    assert losses.half_squared_distance(tensor([[0.5, 1.0], [0.0, 0.0]]), tensor([[1.0, 0.0], [0.0, 1.0]])) == 0.5625


def test_the_papers_form_reconstructs_the_hr_image_from_both_resolutions():
    model, images = objective(direction="paper", reconstruction_weight=1, hr=16), torch.rand(2, 1, 16, 16)
    for weight in model.decoder.parameters():
        weight.data.zero_()  # so that every pixel comes out as sigmoid(0)
    expected = 0.5 * ((images - 0.5) ** 2).sum() / 2
    torch.testing.assert_close(losses_of(model, images, tensor([0, 1]))["reconstruction"], expected)


def test_pair_loss_moves_only_the_vlr_capsules():
    vlr, hr = tensor([[0.0, 1.0]], requires_grad=True), tensor([[2.0, 1.0]], requires_grad=True)
    loss = losses.pair_loss(vlr, hr)
    loss.backward()
    assert (loss.item(), vlr.grad.tolist(), hr.grad) == (2, [[-2, 0]], None)


def test_arcface_loss():
    # The true class is at 60 degrees, which a margin of 30 makes 90: the logits are 0 and 5 * 0.2.
    loss = losses.arcface_loss(tensor([[0.5, 0.2]]), tensor([0]), scale=5, margin=math.pi / 6)
    assert loss.item() == pytest.approx(math.log(1 + math.e), abs=1e-5)


@pytest.mark.parametrize(
    ("options", "terms"),
    [
        ({}, {"class", "anchor", "reconstruction", "pair"}),
        ({"head": "arcface"}, {"class", "anchor", "reconstruction", "pair"}),
        ({"direction": "paper", "anchor_weight": 0}, {"class", "reconstruction"}),
        ({"direction": "paper", "reconstruction_weight": 0}, {"class", "anchor"}),
        ({"inputs": "vlr"}, {"class", "reconstruction"}),
        ({"head": "linear"}, {"class"}),
    ],
)
def test_each_loss_can_be_set(options, terms):
    assert losses_of(objective(**options), torch.rand(4, 1, 32, 32), tensor([0, 1, 2, 0])).keys() == terms


@pytest.mark.parametrize(("native", "filters", "batch"), [(32, [128], 100), (112, [16, 32, 128], 32)])
def test_the_directcapsnet_preset_follows_section_3_3(native, filters, batch):
    model = objective(native, preset="directcapsnet")
    settings = model.settings
    assert [layer.out_channels for layer in model.network.features[::3]] == filters
    assert (settings.batch_size, settings.anchor_weight, settings.reconstruction_weight) == (batch, 1e-3, 1e-5)


def test_the_capsnet_preset_has_1152_primary_capsules():
    assert objective(28, preset="capsnet").network.head.weights.shape == (3, 8, 1152, 16)


@pytest.mark.parametrize("size", [Size(8, 8), Size(9, 10)])
def test_training_files_and_the_camera_shrink_alike(size):
    images, shape = digit_images(step=10)[0], Shape(1, size.height, size.width)
    from_files = np.array([shrink(image, shape) for image in images])
    in_training = Resize(Size(20, 20), size, eight_bit=True)(tensor(images) / 255).numpy() * 255
    frames = np.pad(images, ((0, 0), (5, 5), (7, 7)), constant_values=200)[..., None].repeat(3, axis=3)
    assert np.abs(in_training - from_files[..., 0]).max() <= 1.001
    box = np.array([[7.0, 5, 27, 25]])
    assert np.array_equal([crops(frame, box, Framing(), shape)[0] for frame in frames], from_files)
