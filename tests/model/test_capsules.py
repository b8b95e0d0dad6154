import pytest
import torch

from edgecaps.model.capsules import route, route_by_votes, squash, squashed_length


def paper_squash(s):
    return s.dot(s) / (1 + s.dot(s)) * s / s.norm()


def paper_routing(u, weights, iterations):
    """Algorithm 1 with Equation 2's sum, for one image, a capsule at a time."""
    inputs, outputs = range(u.shape[1]), range(len(weights))
    votes = [[weights[j, :, i].T @ u[:, i] for j in outputs] for i in inputs]
    b = [u.new_zeros(len(outputs)) for _ in inputs]
    for _ in range(iterations):
        c = [b[i].softmax(0) for i in inputs]
        v = [paper_squash(sum(c[i][j] * votes[i][j] for i in inputs)) for j in outputs]
        b = [b[i] + torch.stack([votes[i][j].dot(v[j]) for j in outputs]) for i in inputs]
    return torch.stack(v)


@pytest.mark.parametrize("fast", [route, route_by_votes])
@pytest.mark.parametrize(("classes", "iterations"), [(3, 1), (3, 2), (4, 3), (1, 3), (2, 5)])
def test_routing_has_the_papers_values_and_gradients(fast, classes, iterations):
    torch.manual_seed(0)
    primary = torch.randn(2, 4, 5, dtype=torch.float64, requires_grad=True)
    weights = torch.randn(classes, 4, 5, 6, dtype=torch.float64, requires_grad=True)
    direction = torch.randn(2, classes, 6, dtype=torch.float64)
    expected = torch.stack([paper_routing(u, weights, iterations) for u in primary])
    actual = squash(fast(primary, weights, iterations))
    torch.testing.assert_close(actual, expected)
    gradients = [torch.autograd.grad(capsules, (primary, weights), direction) for capsules in (actual, expected)]
    torch.testing.assert_close(*gradients)


def test_squash_keeps_the_direction_and_bounds_the_length():
    torch.testing.assert_close(squash(torch.tensor([3.0, 4.0])), torch.tensor([0.6, 0.8]) * 25 / 26)
    torch.testing.assert_close(squashed_length(torch.tensor([3.0, 4.0])), torch.tensor(25 / 26))


def test_squash_is_the_same_in_its_form_for_inference():
    vectors = torch.tensor([0, 1e-30, 1e-4, 1, 1e6])[:, None] * torch.ones(8)
    expected = squash(vectors)
    with torch.no_grad():
        torch.testing.assert_close(squash(vectors), expected)


def test_squash_of_zero_is_zero_with_a_finite_gradient():
    zero = torch.zeros(8, requires_grad=True)
    squash(zero).sum().backward()
    assert not squash(zero).any()
    assert zero.grad.isfinite().all()
