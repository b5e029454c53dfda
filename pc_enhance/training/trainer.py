"""The training loop."""

import logging
import math
from functools import partial
from pathlib import Path
from time import monotonic

import torch
from torch import nn
from torch.optim import Optimizer
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from pc_enhance.errors import ConfigError
from pc_enhance.evaluation.tables import title_of
from pc_enhance.io.atomic import replacing
from pc_enhance.models.network import KINDS, Network, name_of
from pc_enhance.models.weights import load_model, weight_file_bytes
from pc_enhance.training import team
from pc_enhance.training.checkpoint import read_checkpoint, restore, save_checkpoint
from pc_enhance.training.courses import COURSES, Course
from pc_enhance.training.learner import Learner
from pc_enhance.training.optimizers import build_optimizers
from pc_enhance.training.recipe import Recipe, load_recipe

_log = logging.getLogger(__name__)


@team.joined()
def train(recipe: Recipe, data_root: Path, folder: Path, deadline: float = math.inf) -> Path:
    """Run, or go on from the checkpoint in `folder`. Returns the weight file."""
    net = fit(recipe, COURSES[recipe.model], data_root, folder, deadline)
    return save_weights(net, folder)


def save_weights(net: Network, folder: Path) -> Path:
    def write() -> Path:
        with replacing(weights := weights_in(folder, net)) as unfinished:
            unfinished.write_bytes(weight_file_bytes(net))
        return weights

    return team.from_first(write)


def weights_in(folder: Path, net: Network) -> Path:
    return folder / f"{name_of(net)}.safetensors"


def fit(
    recipe: Recipe,
    course: Course,
    data_root: Path,
    folder: Path,
    deadline: float,
    start: Network | None = None,
) -> Network:
    """The trained network. To end by `deadline`, on the monotonic clock, it leaves rounds out."""
    batch = getattr(recipe, "batch", team.size())
    if batch % team.size():
        raise ConfigError(f"batch: {team.size()} processes cannot share {batch}; set a multiple")
    torch.manual_seed(recipe.seed)
    net = KINDS[recipe.model].build(recipe.network)
    if start:
        net.load_state_dict(start.state_dict())
    if course.uses_gpu and torch.cuda.is_available():
        net.to(team.own_gpu())
    optimizers, checkpoint = build_optimizers(net, recipe), folder / "checkpoint.pt"
    done = _begin(recipe, net, optimizers, data_root, checkpoint)
    if done >= recipe.rounds:
        return net

    learner = Learner(recipe, course, data_root, net, optimizers)
    quiet, stride = True if team.rank() else None, 1
    with tqdm(None, "training", recipe.rounds, initial=done, unit="round", disable=quiet) as bar:
        while done < recipe.rounds:
            started, stride = monotonic(), min(stride, recipe.rounds - done)
            figures = _described(learner.run_round(done, stride))
            done += stride
            team.from_first(partial(save_checkpoint, checkpoint, recipe, done, net, optimizers))
            bar.set_postfix_str(figures, refresh=False)
            bar.update(stride)
            if bar.disable:
                _log.info("round %d of %d: %s", done, recipe.rounds, figures)
            if scores := learner.validate(done):
                with logging_redirect_tqdm():
                    _log.info("on held-out shapes: %s", _described(scores))
            stride = team.from_first(partial(_stride, recipe.rounds - done, started, deadline))
    return net


def _described(figures: dict[str, float]) -> str:
    return ", ".join(f"{title_of(name)} {value:.4f}" for name, value in figures.items())


def _stride(rounds_left: int, started: float, deadline: float) -> int:
    """How many rounds of the schedule the next must stand for, if it is as slow as the last."""
    affordable = (deadline - monotonic()) / (monotonic() - started)
    return max(1, math.ceil(rounds_left / max(affordable, 1)))


def _begin(
    recipe: Recipe, net: Network, optimizers: list[Optimizer], data_root: Path, checkpoint: Path
) -> int:
    """Load the checkpoint or the starting weights, and return the rounds done."""
    folder, weights = checkpoint.parent, weights_in(checkpoint.parent, net)
    if team.from_first(checkpoint.exists):
        state = team.from_first(partial(read_checkpoint, checkpoint, recipe))
        _log.info("resuming after round %d of %d", state["rounds_done"], recipe.rounds)
        return restore(state, net, optimizers)
    if team.from_first(weights.exists):
        raise ConfigError(f"{weights}: exists without a checkpoint; choose another output folder")
    if recipe.start_from:
        net.load_state_dict(_starting_network(recipe, data_root, folder).state_dict())
    team.from_first(partial(folder.mkdir, parents=True, exist_ok=True))
    return 0


def _starting_network(recipe: Recipe, data_root: Path, folder: Path) -> nn.Module:
    start = Path(str(recipe.start_from))
    if start.suffix not in (".safetensors", ".pth"):
        first = load_recipe(str(start))
        if first.start_from:
            raise ConfigError(f"start_from: {start} has a start_from too; give its weight file")
        _log.info("training %s first", start)
        start = train(first, data_root, folder / start.stem)
    net = team.from_first(partial(load_model, start))
    if net.config != recipe.network:
        raise ConfigError(f"start_from: {start} is another network: {net.config}")
    return net
