"""The convolutions of each preset, up to and including the primary capsule layer."""

import math

from torch import nn

from edgecaps.options.presets import PAPER_LARGE_SIDE
from edgecaps_runtime.types import Size

_WIDTHS = {"edge": (32, 64, 64, 128, 128), "nano": (16, 32, 32, 64, 96)}

Trunk = tuple[nn.Sequential, nn.Module]  # the layers whose output the HR-anchor loss acts on, and the primary capsules


def build_trunk(name: str, channels: int, size: Size) -> Trunk:
    if name in _WIDTHS:
        return _small(channels, size, *_WIDTHS[name])
    builders = {"directcapsnet": _directcapsnet, "capsnet": _capsnet}
    return builders[name](channels, size)


def _block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, padding: int = 1) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


def _small(channels: int, size: Size, first: int, second: int, third: int, fourth: int, capsule_values: int) -> Trunk:
    """Reduces the image to about 4x4. Each capsule sees all of that, and there are few, so routing is cheap."""
    halvings = max(math.ceil(math.log2(max(size) / 20)), 0)
    layers = _block(channels, first, stride=2 if halvings else 1)
    for _ in range(halvings - 1):
        layers += _block(first, first, stride=2)
    layers += [*_block(first, second, stride=2), *_block(second, third), *_block(third, fourth, stride=2)]
    width, height = (math.ceil(side / 2 ** (halvings + 2)) for side in size)
    primary = nn.Conv2d(fourth, capsule_values, (height, width), bias=False)
    return nn.Sequential(*layers), nn.Sequential(primary, nn.BatchNorm2d(capsule_values))


def _directcapsnet(channels: int, size: Size) -> Trunk:
    """Filter counts follow section 3.3. Kernels and strides are Sabour's, with longer strides in large images."""
    if max(size) > PAPER_LARGE_SIDE:
        layers = [*_block(channels, 16, 5, 2, 2), *_block(16, 32, 5, 2, 2), *_block(32, 128, 5, 1, 2)]
        smallest = math.ceil(min(size) / 4)
    else:
        stride = math.ceil(max(size) / 40)
        layers = _block(channels, 128, 9, stride, 0)
        smallest = (min(size) - 9) // stride + 1
    return nn.Sequential(*layers), nn.Conv2d(128, 256, min(9, smallest), stride=2)


def _capsnet(channels: int, size: Size) -> Trunk:
    """Sabour's CapsNet, which has 1,152 primary capsules at 28x28."""
    stride = math.ceil(max(size) / 40)
    smallest = (min(size) - 9) // stride + 1
    features = nn.Sequential(nn.Conv2d(channels, 256, 9, stride), nn.ReLU(inplace=True))
    return features, nn.Conv2d(256, 256, min(9, smallest), stride=2)
