"""A training step neither copies from the host nor waits for the device."""

from contextlib import contextmanager

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import edgecaps
from edgecaps.training import batches
from edgecaps.training.distributed import DistributedContext
from edgecaps.training.optimizers import Muon
from tests.helpers import digit_images

# What reads a value back, has a size that depends on values, or makes a tensor of the host's data.
BLOCKING = {"_local_scalar_dense", "is_nonzero", "equal", "nonzero", "masked_select", "lift_fresh"}
RECIPES = [
    {},
    {"vlr": "8-16"},
    {"head": "arcface", "flip": True},
    {"head": "linear", "recolor": True},
    {"preset": "directcapsnet"},
]


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = set()

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        self.names.add(function.overloadpacket.__name__)
        return function(*arguments, **(options or {}))


def train_watching_later_steps(monkeypatch, watcher, **options):
    """The first step makes the optimizers' state."""
    load = batches.Batches.load

    def watched(self, positions):
        steps = load(self, positions)
        yield next(steps)
        with watcher:
            yield from steps

    monkeypatch.setattr(batches.Batches, "load", watched)
    images, labels = digit_images(step=25)
    np.savez("colour.npz", images=images[..., None].repeat(3, axis=3), labels=labels)
    return edgecaps.train("colour.npz", out="run", epochs=1, batch_size=16, **options)


@pytest.mark.parametrize("options", RECIPES, ids=str)
def test_no_operation_of_a_step_would_block_a_gpu(monkeypatch, options):
    train_watching_later_steps(monkeypatch, seen := Operations(), device="cpu", wear=1, **options)
    assert "convolution_backward" in seen.names
    assert not seen.names & BLOCKING


def test_nor_with_the_scaled_gradients_of_fp16(monkeypatch):
    monkeypatch.setattr(DistributedContext, "precision", torch.float16)
    train_watching_later_steps(monkeypatch, seen := Operations(), device="cpu")
    assert "_amp_update_scale_" in seen.names
    assert not seen.names & BLOCKING


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs torch with a CUDA GPU")
@pytest.mark.parametrize("share", [0.5, 0], ids=["resident", "streamed"])
@pytest.mark.parametrize("options", RECIPES, ids=str)
def test_cuda_itself_sees_no_wait(monkeypatch, options, share):
    @contextmanager
    def waits_fail():
        torch.cuda.set_sync_debug_mode("error")
        try:
            yield
        finally:
            torch.cuda.set_sync_debug_mode("default")

    monkeypatch.setattr(batches, "SHARE_OF_FREE_MEMORY", share)
    assert train_watching_later_steps(monkeypatch, waits_fail(), device="cuda", wear=1, **options).model.exists()


def test_muon_unscales_gradients_and_skips_a_step_that_overflowed():
    def after(gradients, scaler):
        kernel = torch.nn.Parameter(torch.ones(4, 2, 3, 3))
        muon = Muon([kernel], 0.1, 0.1, torch.float32)
        for gradient in gradients:
            scaler.scale((kernel * gradient).sum()).backward()
            scaler.step(muon)
            scaler.update()
            muon.zero_grad()
        return kernel.detach()

    first, second = torch.randn(2, 4, 2, 3, 3, generator=torch.Generator().manual_seed(0))
    plain = after([first, second], torch.amp.GradScaler("cpu", enabled=False))
    torch.testing.assert_close(after([first, first * torch.inf, second], torch.amp.GradScaler("cpu")), plain)
