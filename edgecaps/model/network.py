"""The part of a model that is deployed."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from edgecaps.model.heads import Answer, ArcFaceHead, build_head
from edgecaps.model.resampling import Resize
from edgecaps.model.standardize import Standardize
from edgecaps.model.trunks import build_trunk
from edgecaps.settings import Settings


class Seen(NamedTuple):
    features: Tensor  # [batch, n], from the last convolution before the capsules
    answer: Answer


class Network(nn.Module):
    mirror: Tensor

    def __init__(self, settings: Settings, classes: int) -> None:
        super().__init__()
        size = settings.working_size
        self.mirrors = settings.flip and settings.preset == "edge"
        self.register_buffer("mirror", torch.eye(settings.vlr.width).flip(0), persistent=False)
        self.enlarge = Resize(settings.vlr, size)
        self.standardize = Standardize(tames_colour=settings.channels == 3 and settings.wear > 0)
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
        flat = features.permute(0, 2, 3, 1).flatten(1)  # as channels-last features lie in memory: it copies nothing
        return Seen(flat, self.head((primary.float() if precision else primary).flatten(1)))

    def answer(self, crops: Tensor) -> Answer:
        """From VLR crops [batch, channels, height, width], 0 to 1."""
        return self.see(self.standardize(self.enlarge(crops))).answer

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        """The outputs of the ONNX graph. With `mirrors`, each is a mean over a crop and its mirror image."""
        answer = self.answer(torch.cat([crops, crops @ self.mirror]) if self.mirrors else crops)
        if isinstance(self.head, ArcFaceHead):
            return tuple(self.head.compare(_mean_of_halves(answer.capsules)) if self.mirrors else answer)
        return (_mean_of_halves(answer.scores) if self.mirrors else answer.scores,)


def _mean_of_halves(rows: Tensor) -> Tensor:
    return rows.view(2, -1, int(rows.shape[1])).mean(dim=0)
