"""Squashing and dynamic routing (Ohta et al., section II), written as plain matrix products."""

import torch
from torch import Tensor


def squash(vectors: Tensor, dim: int = -1) -> Tensor:
    """Equation 3, simplified so that it does not divide by the length."""
    length: Tensor = torch.linalg.vector_norm(vectors, dim=dim, keepdim=True)
    if not torch.is_grad_enabled():
        # One operation fewer. A zero vector gives 0 / inf, which is the right value but has no gradient.
        return vectors / (length + length.reciprocal())
    return vectors * (length / (1 + length * length))


def squashed_length(vectors: Tensor) -> Tensor:
    length: Tensor = torch.linalg.vector_norm(vectors, dim=-1)
    square = length * length
    return square / (1 + square)


def route(primary: Tensor, weights: Tensor, iterations: int) -> Tensor:
    """Algorithm 1, up to its last squash: [batch, in_dim, inputs] to class capsules [batch, classes, out_dim].

    The votes W u would be the largest tensor that backpropagation stores, so they are never formed. Instead, an input
    capsule u agrees with an output capsule v by u . (W^T v), and a class's next input is W (c u), with the couplings c.
    """
    classes, in_dim, inputs, out_dim = weights.shape
    matrices = weights.view(classes, in_dim * inputs, out_dim)
    sums = primary.flatten(1) @ matrices / classes  # The couplings start equal.
    total = None  # of the outputs so far. The agreement with it is the routing logit.
    for _ in range(iterations - 1):
        total = squash(sums) if total is None else total + squash(sums)
        logits = ((total @ matrices.mT).view(classes, -1, in_dim, inputs) * primary).sum(dim=2, keepdim=True)
        sums = (logits.softmax(dim=0) * primary).flatten(2) @ matrices
    return sums.transpose(0, 1)


def route_by_votes(primary: Tensor, weights: Tensor, iterations: int) -> Tensor:
    """`route` for inference. Forming the votes reads the weights once, and not five times in three iterations."""
    classes, in_dim, inputs, out_dim = (int(side) for side in weights.shape)
    matrices = weights.permute(2, 1, 0, 3).reshape(inputs, in_dim, classes * out_dim)
    votes = (primary.permute(2, 0, 1) @ matrices).view(inputs, -1, out_dim).transpose(0, 1)
    # Without this contiguous copy, onnxruntime would fuse the transpose into five strided products.
    votes = votes.reshape(-1, classes, inputs, out_dim)
    sums = weights.new_full((1, inputs), 1 / classes) @ votes  # [batch, classes, 1, out_dim]
    total = None
    for _ in range(iterations - 1):
        total = squash(sums) if total is None else total + squash(sums)
        # The reshapes cost a GPU nothing, and onnxruntime's softmax is much faster in three dimensions than four.
        couplings = (votes @ total.view(-1, classes, out_dim, 1)).view(-1, classes, inputs).softmax(dim=1)
        sums = couplings.view(-1, classes, 1, inputs) @ votes
    return sums.view(-1, classes, out_dim)
