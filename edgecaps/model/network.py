"""The part of the recognizer that is deployed, without the parts that only training needs."""

import torch
from torch import Tensor, nn

from edgecaps.model.heads import ArcFaceHead, HeadOutput, build_head
from edgecaps.model.preprocessing import Resize, Standardize
from edgecaps.model.trunks import build_trunk
from edgecaps.options.architecture import Architecture

CHANGE_GAIN = 2.0  # of the differences between stacked frames


class Network(nn.Module):
    mirror: Tensor
    differences: Tensor

    def __init__(self, architecture: Architecture, classes: int) -> None:
        super().__init__()
        size = architecture.working_size
        self.frames = frames = architecture.frames
        channels = architecture.channels * frames
        self._input_sides = channels, size.height, size.width
        differences = CHANGE_GAIN * (torch.eye(frames).roll(1, dims=0) - torch.eye(frames))
        self.register_buffer("differences", torch.cat([torch.eye(frames)[:1], differences[1:]]), persistent=False)
        self.mirrors = architecture.averages_mirror
        self.register_buffer("mirror", torch.eye(architecture.input_size.width).flip(0), persistent=False)
        self.enlarge = Resize(architecture.input_size, size, frames)
        self.standardize = Standardize(
            tames_colour=architecture.tames_colour, keeps_contrast=architecture.keeps_contrast
        )
        self.features, self.primary = build_trunk(architecture.trunk, channels, size)
        with torch.no_grad():
            features = self.features.eval()(torch.zeros(1, *self._input_sides))
            primary_count = self.primary.eval()(features).numel()
        self.feature_count = features.numel()
        self.head = build_head(architecture, primary_count, classes)
        self.train()

    def extract(self, images: Tensor, precision: torch.dtype | None = None) -> tuple[Tensor, HeadOutput]:
        """Returns the features [batch, n] before the capsules, and the head's output.

        `images` are standardized and at the working size. Only the convolutions run in `precision`.
        """
        if self.frames > 1:
            images = self._as_channels(images)
        with torch.autocast(images.device.type, precision, enabled=precision is not None):
            features = self.features(images.contiguous(memory_format=torch.channels_last) if self.training else images)
            primary = self.primary(features)
        # This order matches the memory layout of channels-last features, so flattening them copies nothing.
        flat = features.permute(0, 2, 3, 1).flatten(1)
        return flat, self.head((primary.float() if precision else primary).flatten(1))

    def _as_channels(self, images: Tensor) -> Tensor:
        """Turns stacked frames into channels: the newest frame, and the differences between consecutive frames."""
        channels, height, width = self._input_sides
        return (self.differences @ images.reshape(-1, self.frames, height * width)).view(-1, channels, height, width)

    def classify(self, crops: Tensor) -> HeadOutput:
        """`crops` is [batch, channels, height, width], from 0 to 1."""
        _, output = self.extract(self.standardize(self.enlarge(crops)))
        return output

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        """The ONNX graph. With `mirrors`, each output is averaged over a crop and its mirror image."""
        output = self.classify(torch.cat([crops, crops @ self.mirror]) if self.mirrors else crops)
        if isinstance(self.head, ArcFaceHead):
            return tuple(self.head.compare(_mean_of_halves(output.capsules)) if self.mirrors else output)
        return (_mean_of_halves(output.scores) if self.mirrors else output.scores,)


def _mean_of_halves(rows: Tensor) -> Tensor:
    return rows.view(2, -1, int(rows.shape[1])).mean(dim=0)
