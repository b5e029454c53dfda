"""The training loop."""

import logging
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.optim import Optimizer
from tqdm import tqdm

from pc_enhance.backends.cpu import has_native_bfloat16
from pc_enhance.errors import ConfigError, PcEnhanceError
from pc_enhance.io.atomic import replacing
from pc_enhance.models.network import KINDS, name_of
from pc_enhance.models.weights import load_model, weight_file_bytes
from pc_enhance.training.checkpoint import restore_checkpoint, save_checkpoint
from pc_enhance.training.courses import COURSES, Batches
from pc_enhance.training.recipe import Recipe, load_recipe

_log = logging.getLogger(__name__)
#: Shares of the run over which the learning rate rises, and falls to zero.
_WARM_UP, _COOL_DOWN = 0.005, 0.8


def train(recipe: Recipe, data_root: Path, folder: Path) -> Path:
    """Run, or go on from the checkpoint in `folder`. Returns the weight file."""
    torch.manual_seed(recipe.seed)
    course, net = COURSES[recipe.model], KINDS[recipe.model].build(recipe.network)
    if course.uses_gpu and torch.cuda.is_available():
        net.cuda()
    checkpoint, weights = folder / "checkpoint.pt", folder / f"{name_of(net)}.safetensors"
    optimizers = _optimizers(net, recipe)
    done = 0
    if checkpoint.exists():
        done = restore_checkpoint(checkpoint, recipe, net, optimizers)
        _log.info("resuming after round %d of %d", done, recipe.rounds)
    elif weights.exists():
        raise ConfigError(f"{weights}: exists without a checkpoint; choose another output folder")
    elif recipe.start_from:
        net.load_state_dict(_starting_network(recipe, data_root, folder).state_dict())
    folder.mkdir(parents=True, exist_ok=True)

    if done < recipe.rounds:
        corpus = course.corpus(recipe, data_root)
        rounds = range(done, recipe.rounds)
        bar = tqdm(rounds, "training", recipe.rounds, initial=done, unit="round", disable=None)
        for number in bar:
            figures = _run_round(number, recipe, corpus, net, optimizers)
            save_checkpoint(checkpoint, recipe, number + 1, net, optimizers)
            bar.set_postfix_str(figures)
            if bar.disable:
                _log.info("round %d of %d: %s", number + 1, recipe.rounds, figures)
    with replacing(weights) as partial:
        partial.write_bytes(weight_file_bytes(net))
    return weights


def _starting_network(recipe: Recipe, data_root: Path, folder: Path) -> nn.Module:
    start = Path(str(recipe.start_from))
    if start.suffix not in (".safetensors", ".pth"):
        first = load_recipe(str(start))
        if first.start_from:
            raise ConfigError(f"start_from: {start} has a start_from too; give its weight file")
        _log.info("training %s first", start)
        start = train(first, data_root, folder / start.stem)
    net = load_model(start)
    if net.config != recipe.network:
        raise ConfigError(f"start_from: {start} is another network: {net.config}")
    return net


def _optimizers(net: nn.Module, recipe: Recipe) -> list[Optimizer]:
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


def _run_round(
    number: int, recipe: Recipe, corpus: Batches, net: nn.Module, optimizers: list[Optimizer]
) -> str:
    # Seeded by its number alone, so that a resumed run draws what an unbroken one would.
    rng = np.random.default_rng([recipe.seed, number])
    generator = torch.Generator().manual_seed(int(rng.integers(2**62)))
    batches, in_bfloat16 = corpus.batches(rng), has_native_bfloat16()
    means: Counter[str] = Counter()
    for step, batch in enumerate(batches):
        progress = (number + (step + 0.5) / len(batches)) / recipe.rounds
        rate = recipe.learning_rate * min(progress / _WARM_UP, 1, (1 - progress) / _COOL_DOWN)
        with torch.autocast("cpu", torch.bfloat16, enabled=in_bfloat16):
            figures = COURSES[recipe.model].loss(recipe, net, batch, generator)
        net.zero_grad()
        figures["loss"].backward()
        if not nn.utils.clip_grad_norm_(net.parameters(), 1.0).isfinite():
            raise PcEnhanceError(f"training diverged in round {number + 1}: lower learning_rate")
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = rate
            optimizer.step()
        means.update({name: value.item() / len(batches) for name, value in figures.items()})
    return ", ".join(f"{name} {value:.4f}" for name, value in means.items())
