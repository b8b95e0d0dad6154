"""A network together with the parts that only training needs: the HR anchors, the decoder and the losses."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgecaps.model.heads import HeadOutput
from edgecaps.model.losses import anchor_loss, arcface_loss, half_squared_distance, margin_loss, one_hot, pair_loss
from edgecaps.model.network import Network
from edgecaps.model.preprocessing import Resize
from edgecaps.options.architecture import Architecture
from edgecaps.options.training import Settings


class Decoder(nn.Module):
    """Three fully connected layers that reconstruct a flat image from the true class's capsule alone."""

    def __init__(self, capsule_values: int, widths: tuple[int, int], pixels: int) -> None:
        super().__init__()
        first, second = widths
        self.layers = nn.Sequential(
            nn.Linear(capsule_values, first), nn.ReLU(), nn.Linear(first, second), nn.ReLU(), nn.Linear(second, pixels)
        )

    def forward(self, capsules: Tensor, target: Tensor) -> Tensor:
        if capsules.dim() == 3:
            capsules = capsules * one_hot(target, capsules.shape[1])[..., None]
        flat: Tensor = self.layers(capsules.flatten(1))
        return flat


class Objective(nn.Module):
    """The total training loss of DirectCapsNet's Equation 6.

    In the paper's form, the anchor and reconstruction losses are sums over raw features and pixels. So they grow with
    the network, and shrinking every feature satisfies the anchor loss. --direction scaled measures the first between
    unit vectors, and the second per standardized pixel.
    """

    def __init__(self, architecture: Architecture, settings: Settings, classes: int) -> None:
        super().__init__()
        self.settings = settings
        self.is_scaled = settings.direction == "scaled"
        self.network = Network(architecture, classes)
        self.to_working_size = Resize(settings.hr, architecture.working_size, settings.frames)
        self.anchors: nn.Parameter | None = None
        self.decoder: Decoder | None = None
        if settings.anchor_weight:
            self.anchors = nn.Parameter(torch.full((classes, self.network.feature_count), 1e-3))
        if settings.reconstruction_weight:
            with torch.no_grad():
                values = self.network.eval().classify(torch.zeros(1, *settings.vlr_shape.sides)).capsules.numel()
            pixels = settings.frames * settings.channels * math.prod(architecture.working_size)
            self.decoder = Decoder(values, settings.recipe.decoder_widths, pixels)
        self.train()

    def forward(
        self, hr: Tensor, vlr: Tensor, target: Tensor, precision: torch.dtype | None = None
    ) -> tuple[dict[str, Tensor], Tensor]:
        """Returns the weighted losses by name, and the number of correct answers. Pixels are from 0 to 1."""
        settings = self.settings
        count = len(hr)
        views = []
        if settings.inputs != "hr":
            views.append(self.network.enlarge(vlr))
        if settings.inputs != "vlr":
            views.append(self.to_working_size(hr))
        images = self.network.standardize(torch.cat(views))
        targets = target.repeat(len(views))
        features, output = self.network.extract(images, precision)
        losses = {"class": self._class_loss(output, targets)}
        if self.anchors is not None:
            anchors: Tensor = self.anchors
            features = features.float()
            if self.is_scaled:
                anchors, features = functional.normalize(anchors), functional.normalize(features)
            is_hr = torch.arange(len(images), device=hr.device) >= len(images) - count
            # Unlike indexing, `embedding` has a deterministic gradient.
            own_anchors = functional.embedding(targets, anchors)
            losses["anchor"] = settings.anchor_weight * anchor_loss(features, own_anchors, is_hr)
        if self.decoder is not None:
            wanted = (images[-count:] if self.is_scaled else views[-1]).flatten(1).repeat(len(views), 1)
            distance = half_squared_distance(self._decode(output.capsules, targets, precision), wanted)
            pixels = wanted.shape[1] if self.is_scaled else 1
            losses["reconstruction"] = settings.reconstruction_weight * distance / pixels
        if settings.pair_weight:
            losses["pair"] = settings.pair_weight * pair_loss(*output.capsules.chunk(2))
        return losses, (output.scores[:count].argmax(dim=1) == target).sum()

    def on_cpu(self) -> "Objective":
        self.to(torch.device("cpu"), memory_format=torch.contiguous_format)  # type: ignore[call-overload]
        return self.eval()

    def reconstruct(self, vlr: Tensor) -> Tensor:
        """Returns pictures with values from 0 to 1, decoded from the capsule of the predicted class."""
        output = self.network.classify(vlr)
        enlarged = self.network.enlarge(vlr)
        pictures = self._decode(output.capsules, output.scores.argmax(dim=1), None).view_as(enlarged)
        if self.is_scaled:
            deviation, mean = torch.std_mean(enlarged, dim=(1, 2, 3), keepdim=True)
            pictures = pictures * deviation + mean
        return pictures.clamp(0, 1)

    def _class_loss(self, output: HeadOutput, target: Tensor) -> Tensor:
        settings = self.settings
        if settings.head == "routing":
            return margin_loss(output.scores, target)
        if settings.head == "linear":
            return functional.cross_entropy(output.capsules, target, label_smoothing=0.1)
        return arcface_loss(2 * output.scores - 1, target, scale=settings.arcface_scale, margin=settings.arcface_margin)

    def _decode(self, capsules: Tensor, target: Tensor, precision: torch.dtype | None) -> Tensor:
        assert self.decoder is not None
        with torch.autocast(capsules.device.type, precision, enabled=precision is not None):
            flat: Tensor = self.decoder(capsules, target).float()
        return flat if self.is_scaled else flat.sigmoid()
