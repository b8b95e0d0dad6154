import pytest
import torch

from edgecaps.training.shrinking import LUMA, codec_augment


def test_codec_augment_fades_colour_spares_some_crops_and_keeps_brightness():
    crops = torch.tensor([0.8, 0.2, 0.2])[:, None, None].expand(200, 3, 8, 8)
    degraded = codec_augment(crops, 1.0, torch.Generator().manual_seed(0))
    redness = (degraded[:, 0] - degraded[:, 1]).mean(dim=(1, 2))
    assert 0.05 < torch.isclose(degraded, crops).flatten(1).all(dim=1).float().mean() < 0.3
    assert redness.min() < 0.15
    assert (degraded.mean(dim=(0, 2, 3)) @ torch.tensor(LUMA)).item() == pytest.approx(0.379, abs=0.005)
