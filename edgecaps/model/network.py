"""The part of a model that is deployed."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from edgecaps.config.architecture import Architecture
from edgecaps.model.heads import ArcFaceHead, HeadOutput, build_head
from edgecaps.model.resampling import Resize
from edgecaps.model.standardize import Standardize
from edgecaps.model.trunks import build_trunk


class ForwardOutput(NamedTuple):
    features: Tensor  # [batch, n], from the last convolution before the capsules
    head: HeadOutput


class Network(nn.Module):
    mirror: Tensor

    def __init__(self, architecture: Architecture, classes: int) -> None:
        super().__init__()
        size = architecture.working_size
        self.mirrors = architecture.averages_mirror
        self.register_buffer("mirror", torch.eye(architecture.input_size.width).flip(0), persistent=False)
        self.enlarge = Resize(architecture.input_size, size)
        self.standardize = Standardize(tames_colour=architecture.tames_colour)
        self.features, self.primary = build_trunk(architecture.trunk, architecture.channels, size)
        with torch.no_grad():
            features = self.features.eval()(torch.zeros(1, architecture.channels, size.height, size.width))
            self.feature_count, primary_count = features.numel(), self.primary.eval()(features).numel()
        self.head = build_head(architecture, primary_count, classes)
        self.train()

    def extract(self, images: Tensor, precision: torch.dtype | None = None) -> ForwardOutput:
        """From standardized images at the working size. Only the convolutions run in `precision`."""
        with torch.autocast(images.device.type, precision, enabled=precision is not None):
            features = self.features(images.contiguous(memory_format=torch.channels_last) if self.training else images)
            primary = self.primary(features)
        flat = features.permute(0, 2, 3, 1).flatten(1)  # as channels-last features lie in memory: it copies nothing
        return ForwardOutput(flat, self.head((primary.float() if precision else primary).flatten(1)))

    def classify(self, crops: Tensor) -> HeadOutput:
        """From VLR crops [batch, channels, height, width], 0 to 1."""
        return self.extract(self.standardize(self.enlarge(crops))).head

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        """The outputs of the ONNX graph. With `mirrors`, each is a mean over a crop and its mirror image."""
        output = self.classify(torch.cat([crops, crops @ self.mirror]) if self.mirrors else crops)
        if isinstance(self.head, ArcFaceHead):
            return tuple(self.head.compare(_mean_of_halves(output.capsules)) if self.mirrors else output)
        return (_mean_of_halves(output.scores) if self.mirrors else output.scores,)


def _mean_of_halves(rows: Tensor) -> Tensor:
    return rows.view(2, -1, int(rows.shape[1])).mean(dim=0)
