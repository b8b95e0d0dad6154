"""Squashing and dynamic routing (Ohta et al., section II), written as plain matrix products."""

import torch
from torch import Tensor


def squash(vectors: Tensor, dim: int = -1) -> Tensor:
    """Applies the squashing function of Equation 3, in a simplified form that does not divide by the length."""
    length: Tensor = torch.linalg.vector_norm(vectors, dim=dim, keepdim=True)
    # The form for inference saves one operation. A zero vector gives 0 / inf, which is the right value but has no
    # gradient.
    if not torch.is_grad_enabled():
        return vectors / (length + length.reciprocal())
    return vectors * (length / (1 + length * length))


def squashed_length(vectors: Tensor) -> Tensor:
    """Returns the length that `squash` would give, without forming the vectors."""
    length: Tensor = torch.linalg.vector_norm(vectors, dim=-1)
    square = length * length
    return square / (1 + square)


def route(primary: Tensor, weights: Tensor, iterations: int) -> Tensor:
    """Runs dynamic routing (Algorithm 1), and returns the class capsules before their last squash.

    `primary` is [batch, in_dim, inputs], and `weights` is [classes, in_dim, inputs, out_dim].
    The result is [batch, classes, out_dim].

    Below, u is an input capsule, W its weights, v a class's output capsule and c the coupling coefficient.

    The votes W u are never formed, so backpropagation does not have to store them. They would be its largest tensor.
    Instead, an input's agreement with a class is computed as u . (W^T v), and a class's next input as W (c u). The
    routing logits are the agreement with the sum of all the outputs so far. In the first iteration, the coupling
    coefficients are all equal.
    """
    classes, in_dim, inputs, out_dim = weights.shape
    matrices = weights.view(classes, in_dim * inputs, out_dim)
    sums, total = primary.flatten(1) @ matrices / classes, None
    for _ in range(iterations - 1):
        total = squash(sums) if total is None else total + squash(sums)
        logits = ((total @ matrices.mT).view(classes, -1, in_dim, inputs) * primary).sum(dim=2, keepdim=True)
        sums = (logits.softmax(dim=0) * primary).flatten(2) @ matrices
    return sums.transpose(0, 1)


def route_by_votes(primary: Tensor, weights: Tensor, iterations: int) -> Tensor:
    """Computes the same result as `route`, for inference.

    Forming the votes reads the weights once, whereas `route` reads them five times in three iterations.
    """
    classes, in_dim, inputs, out_dim = (int(side) for side in weights.shape)
    matrices = weights.permute(2, 1, 0, 3).reshape(inputs, in_dim, classes * out_dim)
    votes = (primary.permute(2, 0, 1) @ matrices).view(inputs, -1, out_dim).transpose(0, 1)
    # The reshape makes one contiguous copy, with a matrix of votes for each class.
    # Without it, onnxruntime would fuse the transpose into five strided products.
    votes = votes.reshape(-1, classes, inputs, out_dim)
    sums, total = weights.new_full((1, inputs), 1 / classes) @ votes, None  # [batch, classes, 1, out_dim]
    for _ in range(iterations - 1):
        total = squash(sums) if total is None else total + squash(sums)
        # The reshapes cost a GPU nothing, and onnxruntime's softmax is much faster in three dimensions than four.
        couplings = (votes @ total.view(-1, classes, out_dim, 1)).view(-1, classes, inputs).softmax(dim=1)
        sums = couplings.view(-1, classes, 1, inputs) @ votes
    return sums.view(-1, classes, out_dim)
