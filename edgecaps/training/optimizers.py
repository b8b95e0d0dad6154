"""The optimizers and the learning rate schedule."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from edgecaps.model.objective import Objective

MUON_OVER_ADAM = 13.0  # the ratio of their learning rates
MUON_DECAY, ADAM_DECAY = 0.1, 0.5
WARM_UP = 0.1  # of the steps


class Muon(torch.optim.Optimizer):
    """Orthogonalizes the momentum before applying it (Jordan et al., 2024).

    torch's own Muon takes only matrices. It also always computes in bfloat16, which most CPUs can only emulate.
    """

    # With this flag, GradScaler sets the two tensors below, and does not wait for the device to read them itself.
    _step_supports_amp_scaling = True
    grad_scale: Tensor
    found_inf: Tensor

    def __init__(self, kernels: Iterable[Tensor], lr: float, decay: float, precision: torch.dtype) -> None:
        super().__init__(kernels, {"lr": lr})
        self._decay = decay
        self._precision = precision

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in group["params"]:
                gradient = kernel.grad.permute(0, 2, 3, 1).flatten(1)
                momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(gradient))
                if not hasattr(self, "grad_scale"):
                    self._update(kernel, momentum, gradient, group["lr"])
                    continue
                before = kernel.clone(), momentum.clone()
                self._update(kernel, momentum, gradient / self.grad_scale, group["lr"])
                # A step whose gradients overflowed is undone.
                for tensor, old in zip((kernel, momentum), before, strict=True):
                    tensor.copy_(torch.where(self.found_inf > 0, old, tensor))

    def _update(self, kernel: Tensor, momentum: Tensor, gradient: Tensor, rate: float) -> None:
        momentum.mul_(0.9).add_(gradient)
        update = _orthogonalized(gradient.add(momentum, alpha=0.9), self._precision)
        channels_last = kernel.mul_(1 - self._decay * rate).permute(0, 2, 3, 1)
        channels_last.add_(update.view(channels_last.shape), alpha=-rate)


def _orthogonalized(matrix: Tensor, precision: torch.dtype) -> Tensor:
    """Newton-Schulz iteration brings every singular value near 1."""
    matrix = (matrix / (matrix.norm() + 1e-7)).to(precision)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


class Optimizers:
    """Muon for the convolution weights in `inner`, if there are any, and AdamW for all other weights."""

    def __init__(
        self, model: nn.Module, inner: Sequence[Tensor], rate: float, decay: float, precision: torch.dtype | None
    ) -> None:
        self.scaler = torch.amp.GradScaler(next(model.parameters()).device.type, enabled=precision == torch.float16)
        self._has_muon = bool(inner)
        rest = [weight for weight in model.parameters() if not any(weight is kernel for kernel in inner)]
        adam = torch.optim.AdamW(rest, rate, weight_decay=ADAM_DECAY * decay, fused=True)
        self._all: list[torch.optim.Optimizer] = [adam]
        if inner:
            muon_precision = torch.bfloat16 if precision == torch.bfloat16 else torch.float32
            self._all.append(Muon(inner, MUON_OVER_ADAM * rate, MUON_DECAY * decay, muon_precision))

    def step(self, loss: Tensor, step: int, steps: int) -> None:
        """With Muon, the rate has a short warm-up and a linear decay. Otherwise it is constant, as in the papers."""
        factor = min((step + 1) / (WARM_UP * steps), (steps - step) / ((1 - WARM_UP) * steps), 1)
        self.scaler.scale(loss).backward()
        for optimizer in self._all:
            if self._has_muon:
                optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] * factor
            self.scaler.step(optimizer)
            optimizer.zero_grad()
        self.scaler.update()

    def tensors(self) -> dict[str, Tensor]:
        return {
            f"{number}.{index}.{name}": value
            for number, optimizer in enumerate(self._all)
            for index, state in optimizer.state_dict()["state"].items()
            for name, value in state.items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        stored = [optimizer.state_dict() for optimizer in self._all]
        for key, value in tensors.items():
            number, index, name = key.split(".")
            stored[int(number)]["state"].setdefault(int(index), {})[name] = value
        for optimizer, state in zip(self._all, stored, strict=True):
            optimizer.load_state_dict(state)
            # Fused AdamW pairs the elements of a weight and of its moments by their order in memory.
            for weight, moments in optimizer.state.items():
                for name, value in moments.items():
                    if value.shape == weight.shape:
                        moments[name] = torch.empty_like(weight).copy_(value)


def recognizer_optimizers(objective: Objective, epoch_steps: int, precision: torch.dtype | None) -> Optimizers:
    settings = objective.settings
    if settings.recipe.optimizer == "adam":
        return Optimizers(objective, [], settings.learning_rate, 0.0, precision)
    # An epoch's total weight decay is about the same, whatever the size of the data set.
    decay = min(max(60 / epoch_steps, 0.25), 2)
    if settings.head == "arcface":
        decay = 0.25  # Decay erases features that only classes enrolled later may need.
    return Optimizers(objective, kernels_of(objective)[1:], settings.learning_rate, decay, precision)


def kernels_of(model: nn.Module) -> list[Tensor]:
    return [layer.weight for layer in model.modules() if isinstance(layer, nn.Conv2d)]
