"""Conversion of HDR video, as phones film it, to the ordinary colours that the networks are trained on (BT.2408)."""

from functools import cache

import cv2
import numpy as np

from edgecaps_runtime.types import Array

PQ, HLG = 16, 18  # as a frame's `color_trc` gives them
WHITE_NITS = 203.0
GAMMA = 2.4
LEVELS = 2**14  # of linear light up to white, which leaves room in 16 bits for brighter pixels
BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])


def to_sdr(image: Array, transfer: int) -> Array:
    bgr_matrix = BT2020_TO_BT709[::-1, ::-1].copy()
    linear = cv2.transform(cv2.LUT(image, _to_linear(transfer)), bgr_matrix)
    return np.asarray(_from_linear()[np.asarray(linear, np.uint16)])


@cache
def _to_linear(transfer: int) -> Array:
    signal = np.arange(256) / 255
    if transfer == PQ:
        power = signal ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)
    else:
        light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        nits = 1000 * light**1.2
    return np.asarray((LEVELS * nits / WHITE_NITS).round().clip(0, 2**16 - 1), np.uint16)


@cache
def _from_linear() -> Array:
    return np.asarray((255 * np.minimum(np.arange(2**16) / LEVELS, 1) ** (1 / GAMMA)).round(), np.uint8)
