"""The training loop, its optimiser and the export to ONNX, for any small convolutional network."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

WARM_UP = 100
SAVE_EVERY = 500


class Muon(torch.optim.Optimizer):
    """Momentum with orthogonalised steps (Jordan et al. 2024). torch's own takes no convolution kernels."""

    def __init__(self, kernels: list[nn.Parameter], lr: float, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for kernel in group["params"]:
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel)).lerp_(kernel.grad, 0.07)
            step = kernel.grad.lerp(momentum, 0.93).flatten(1)
            step = (step / (step.norm() + 1e-12)).bfloat16()
            for _ in range(5):
                gram = step @ step.T
                step = torch.addmm(step, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), step, beta=3.4445)
            kernel.mul_(1 - group["lr"] * group["weight_decay"]).sub_(step.view(kernel.shape), alpha=group["lr"])


def fit(
    model: nn.Module,
    loss_at: Callable[[int], Tensor],
    steps: int,
    checkpoint: Path,
    *,
    rate: float = 0.01,
    cooling: float = 0.5,
) -> nn.Module:
    """Minimises `loss_at(step)` and returns the model with its weights averaged over the last steps.

    The rate falls to 0 over the last share `cooling` of the steps. A run continues from `checkpoint` if it exists.
    """
    kernels = [weight for weight in model.parameters() if weight.ndim == 4 and weight.shape[-1] > 1]
    others = [weight for weight in model.parameters() if weight.ndim != 4 or weight.shape[-1] == 1]
    optimisers = {Muon(kernels, rate, 0.02): rate, torch.optim.AdamW(others, rate / 3, fused=True): rate / 3}
    average = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(0.95), use_buffers=True)
    first, running, started = 0, 0.0, time.monotonic()
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        first = saved["step"]
        model.load_state_dict(saved["model"])
        average.module.load_state_dict(saved["average"])
    for step in range(first, steps):
        loss = loss_at(step)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        for optimiser, peak in optimisers.items():
            optimiser.param_groups[0]["lr"] = peak * min((step - first + 1) / WARM_UP, 1, (1 - step / steps) / cooling)
            optimiser.step()
            optimiser.zero_grad()
        running += loss.item() / SAVE_EVERY
        if step % 10 == 9:
            average.update_parameters(model)
        if (step + 1) % SAVE_EVERY == 0 or step + 1 == steps:
            partial = checkpoint.with_suffix(".part")
            torch.save({"step": step + 1, "model": model.state_dict(), "average": average.module.state_dict()}, partial)
            partial.replace(checkpoint)
            print(f"step {step + 1}  loss {running:.4f}  {time.monotonic() - started:.0f} s", flush=True)
            running = 0.0
    return average.module


def export(model: nn.Module, example: Tensor, path: Path, *, input_axes: tuple[int, int] = (2, 3)) -> None:
    """Writes a model with one input, `maps`, whose rows and columns (`input_axes`) may be of any size."""
    axes = {"maps": dict(zip(input_axes, ("rows", "columns"), strict=True))}
    torch.onnx.export(model.eval(), (example,), path, input_names=["maps"], dynamic_axes=axes, dynamo=False)
