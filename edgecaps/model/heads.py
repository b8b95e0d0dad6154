"""The classification heads, which turn the primary convolution's output, [batch, features], into scores."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from edgecaps.model.capsules import route, route_by_votes, squash, squashed_length
from edgecaps.options.architecture import Architecture

PRIMARY_DIM, CLASS_DIM = 8, 16


class HeadOutput(NamedTuple):
    scores: Tensor  # [batch, classes], from 0 to 1
    capsules: Tensor  # routing: [batch, classes, dim]; arcface: [batch, dim]; linear: its logits


def primary_capsules(features: Tensor) -> Tensor:
    """[batch, PRIMARY_DIM, capsules]"""
    return squash(features.view(-1, PRIMARY_DIM, int(features.shape[1]) // PRIMARY_DIM), dim=1)


def _unit(vectors: Tensor, dim: int) -> Tensor:
    length: Tensor = torch.linalg.vector_norm(vectors, dim=dim, keepdim=True)
    return vectors / (length + 1e-9)


class RoutingHead(nn.Module):
    def __init__(self, features: int, classes: int, iterations: int) -> None:
        super().__init__()
        self.iterations = iterations
        # Coupling coefficients start at 1 / classes, so more classes need larger weights.
        # The gain lets the weights grow faster than Adam's steps alone would allow.
        self.gain = 10 * (classes / 10) ** 0.25 * math.sqrt(min(128 / features, 1))
        start = torch.randn(classes, PRIMARY_DIM, features // PRIMARY_DIM, CLASS_DIM)
        self.weights = nn.Parameter(start * 0.3 * classes / math.sqrt(features) / self.gain)

    def forward(self, features: Tensor) -> HeadOutput:
        routing = route if self.training else route_by_votes
        sums = routing(primary_capsules(features), self.gain * self.weights, self.iterations)
        capsules = squash(sums)
        # The two ways to the length round differently, and a stored checkpoint must resume exactly.
        lengths = torch.linalg.vector_norm(capsules, dim=-1) if self.training else squashed_length(sums)
        return HeadOutput(lengths, capsules)


class ArcFaceHead(nn.Module):
    """Ohta et al.'s super-capsule: one embedding for all classes. Every coupling is 1, so routing is one product."""

    def __init__(self, features: int, classes: int, dim: int) -> None:
        super().__init__()
        self.weights = nn.Linear(features, dim, bias=False)
        # Orthogonal weights lose no direction that a class enrolled later may need.
        nn.init.orthogonal_(self.weights.weight)
        self.class_vectors = nn.Parameter(0.1 * torch.randn(dim, classes))

    def forward(self, features: Tensor) -> HeadOutput:
        return self.compare(self.weights(primary_capsules(features).flatten(1)))

    def compare(self, capsule: Tensor) -> HeadOutput:
        # Ohta et al.'s Equation 6 discards the capsule's length, so no squash is needed.
        embedding = _unit(capsule, dim=1)
        cosines = embedding @ _unit(self.class_vectors, dim=0)
        return HeadOutput(((1 + cosines) * 0.5).clamp(0, 1), embedding)


class LinearHead(nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.linear = nn.Linear(features, classes)

    def forward(self, features: Tensor) -> HeadOutput:
        logits = self.linear(features.relu())
        return HeadOutput(logits.softmax(dim=1), logits)


def build_head(architecture: Architecture, features: int, classes: int) -> RoutingHead | ArcFaceHead | LinearHead:
    if architecture.head == "routing":
        return RoutingHead(features, classes, architecture.routing_iterations)
    if architecture.head == "linear":
        return LinearHead(features, classes)
    return ArcFaceHead(features, classes, architecture.embedding_dim)
