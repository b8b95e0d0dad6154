"""The convolutions of each preset, up to and including the primary capsule layer."""

import math
from typing import NamedTuple

from torch import nn

from edgecaps.options.presets import PAPER_LARGE_SIDE
from edgecaps_runtime.types import Size

_WIDTHS = {"edge": (32, 64, 64, 128, 128), "nano": (16, 32, 32, 64, 96)}


class Trunk(NamedTuple):
    # The HR-anchor loss acts on the output of these layers.
    features: nn.Sequential
    primary: nn.Module


def build_trunk(name: str, channels: int, size: Size) -> Trunk:
    if name in _WIDTHS:
        return _small(channels, size, *_WIDTHS[name])
    return {"directcapsnet": _directcapsnet, "capsnet": _capsnet}[name](channels, size)


def _block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, padding: int = 1) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


def _small(channels: int, size: Size, first: int, second: int, third: int, fourth: int, capsule_values: int) -> Trunk:
    """Builds 3x3 convolutions that reduce the image to about 4x4, followed by the primary capsules.

    Each capsule sees the whole feature map. There are only a few capsules, so routing is cheap.
    """
    halvings = max(math.ceil(math.log2(max(size) / 20)), 0)
    layers = _block(channels, first, stride=2 if halvings else 1)
    for _ in range(halvings - 1):
        layers += _block(first, first, stride=2)
    layers += [*_block(first, second, stride=2), *_block(second, third), *_block(third, fourth, stride=2)]
    width, height = (math.ceil(side / 2 ** (halvings + 2)) for side in size)
    primary = nn.Conv2d(fourth, capsule_values, (height, width), bias=False)
    return Trunk(nn.Sequential(*layers), nn.Sequential(primary, nn.BatchNorm2d(capsule_values)))


def _directcapsnet(channels: int, size: Size) -> Trunk:
    """Builds DirectCapsNet's trunk, with the filter counts of that paper's section 3.3.

    Kernels and strides follow Sabour's CapsNet, with larger strides for larger images.
    """
    if max(size) > PAPER_LARGE_SIDE:
        layers = [*_block(channels, 16, 5, 2, 2), *_block(16, 32, 5, 2, 2), *_block(32, 128, 5, 1, 2)]
        smallest = math.ceil(min(size) / 4)
    else:
        stride = math.ceil(max(size) / 40)
        layers, smallest = _block(channels, 128, 9, stride, 0), (min(size) - 9) // stride + 1
    return Trunk(nn.Sequential(*layers), nn.Conv2d(128, 256, min(9, smallest), stride=2))


def _capsnet(channels: int, size: Size) -> Trunk:
    """Builds the trunk of Sabour's CapsNet, which has 1,152 primary capsules at 28x28."""
    stride = math.ceil(max(size) / 40)
    smallest = (min(size) - 9) // stride + 1
    features = nn.Sequential(nn.Conv2d(channels, 256, 9, stride), nn.ReLU(inplace=True))
    return Trunk(features, nn.Conv2d(256, 256, min(9, smallest), stride=2))
