"""A recipe's optimizers, and their learning rate."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.overrides import TorchFunctionMode

from pc_enhance.errors import ConfigError
from pc_enhance.training.recipe import Recipe

#: Shares of the run over which the learning rate rises, and falls to zero.
_WARM_UP, _COOL_DOWN = 0.005, 0.8
#: The exponential schedule: by this factor in so many rounds, down to a share of the first rate.
_DECAY, _DECAY_ROUNDS, _FLOOR = 0.9, 20, 0.02


def build_optimizers(net: nn.Module, recipe: Recipe) -> list[Optimizer]:
    """Muon for the hidden layers, where it learns more from each batch; AdamW for the rest."""
    if recipe.optimizer == "adam":
        return [torch.optim.AdamW(net.parameters(), weight_decay=recipe.weight_decay)]
    if not hasattr(torch.optim, "Muon"):
        raise ConfigError(f"training needs torch 2.9 or later, not {torch.__version__}")
    hidden: list[nn.Parameter] = []
    rest: list[nn.Parameter] = []
    for parameter in net.parameters():
        is_hidden = parameter.ndim == 2 and min(parameter.shape) >= 16
        (hidden if is_hidden else rest).append(parameter)
    return [
        torch.optim.Muon(hidden, weight_decay=recipe.weight_decay, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0, fused=True),
    ]


def take_step(optimizer: Optimizer, rate: float, cpu_has_bfloat16: bool) -> None:
    """Muon multiplies in bfloat16, and a CPU that emulates it would spend most of a step there."""
    group = optimizer.param_groups[0]
    group["lr"] = rate
    is_emulated = "ns_steps" in group and group["params"][0].is_cpu and not cpu_has_bfloat16
    with _WithoutBfloat16() if is_emulated else nullcontext():
        optimizer.step()


class _WithoutBfloat16(TorchFunctionMode):
    """Makes `tensor.bfloat16()` a plain copy, since Muon has no setting for its precision."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return (Tensor.clone if function is Tensor.bfloat16 else function)(*args, **kwargs or {})


def learning_rate(recipe: Recipe, rounds_done: float) -> float:
    if recipe.schedule == "exponential":
        return recipe.learning_rate * max(_DECAY ** (int(rounds_done) / _DECAY_ROUNDS), _FLOOR)
    progress = rounds_done / recipe.rounds
    return recipe.learning_rate * min(progress / _WARM_UP, 1, (1 - progress) / _COOL_DOWN)
