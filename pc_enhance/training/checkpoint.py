"""Checkpoints: all that a run needs to go on as if it had never stopped."""

import pickle
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.optim import Optimizer

from pc_enhance.errors import ConfigError, WeightsError
from pc_enhance.io.atomic import replacing
from pc_enhance.models.weights import check_version
from pc_enhance.training.recipe import Recipe

FORMAT_VERSION = 1


def save_checkpoint(
    path: Path, recipe: Recipe, rounds_done: int, net: nn.Module, optimizers: Sequence[Optimizer]
) -> None:
    state = {
        "format_version": FORMAT_VERSION,
        "recipe": recipe.model_dump(),
        "rounds_done": rounds_done,
        "network": net.state_dict(),
        "optimizers": [optimizer.state_dict() for optimizer in optimizers],
    }
    with replacing(path) as partial:
        torch.save(state, partial)


def read_checkpoint(path: Path, recipe: Recipe) -> dict[str, Any]:
    """Its contents, if it belongs to a run of `recipe`."""
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, OSError, KeyError, pickle.UnpicklingError):
        raise WeightsError(f"{path}: not a readable checkpoint; delete it to start again") from None
    check_version(
        path, state.get("format_version") if isinstance(state, dict) else None, FORMAT_VERSION
    )
    saved = state["recipe"]
    # A setting that is newer than the checkpoint had its default then.
    with suppress(ConfigError):
        saved = recipe.checked(**saved).model_dump()
    if changed := [name for name, value in recipe.model_dump().items() if saved.get(name) != value]:
        raise ConfigError(
            f"{path}: belongs to a run with other settings ({', '.join(changed)}); "
            "use that config, or another output folder"
        )
    return state


def restore(state: dict[str, Any], net: nn.Module, optimizers: Sequence[Optimizer]) -> int:
    """Load a checkpoint's contents into `net` and `optimizers`, and return the rounds done."""
    net.load_state_dict(state["network"])
    for optimizer, optimizer_state in zip(optimizers, state["optimizers"], strict=True):
        optimizer.load_state_dict(optimizer_state)
    return state["rounds_done"]
