"""The part of a model that is deployed."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from edgecaps.model.heads import Answer, ArcFaceHead, build_head
from edgecaps.model.resampling import Resize
from edgecaps.model.trunks import build_trunk
from edgecaps.settings import Settings


class Seen(NamedTuple):
    features: Tensor  # [batch, n], from the last convolution before the capsules
    answer: Answer


def standardize(images: Tensor) -> Tensor:
    """Zero mean and unit variance for each image, so that exposure and contrast do not matter."""
    centred = images - images.mean(dim=(1, 2, 3), keepdim=True)
    return centred / ((centred * centred).mean(dim=(1, 2, 3), keepdim=True) + 1e-4).sqrt()


class Network(nn.Module):
    def __init__(self, settings: Settings, classes: int) -> None:
        super().__init__()
        size = settings.working_size
        self.enlarge = Resize(settings.vlr, size)
        self.features, self.primary = build_trunk(settings.preset, settings.channels, size)
        with torch.no_grad():
            features = self.features.eval()(torch.zeros(1, settings.channels, size.height, size.width))
            self.feature_count, primary_count = features.numel(), self.primary.eval()(features).numel()
        self.head = build_head(settings, primary_count, classes)
        self.train()

    def see(self, images: Tensor, precision: torch.dtype | None = None) -> Seen:
        """From standardized images at the working size. Only the convolutions run in `precision`."""
        with torch.autocast(images.device.type, precision, enabled=precision is not None):
            features = self.features(images.contiguous(memory_format=torch.channels_last) if self.training else images)
            primary = self.primary(features)
        if self.training:  # this is how channels-last features lie in memory, so it copies nothing
            return Seen(features.permute(0, 2, 3, 1).flatten(1), self.head(primary.flatten(1).float()))
        return Seen(features, self.head(primary.flatten(1)))

    def answer(self, crops: Tensor) -> Answer:
        """From VLR crops [batch, channels, height, width], 0 to 1."""
        return self.see(standardize(self.enlarge(crops))).answer

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        """The outputs of the ONNX graph."""
        answer = self.answer(crops)
        return tuple(answer) if isinstance(self.head, ArcFaceHead) else (answer.scores,)
