"""The paper's objective: the velocity from noisy midpoints to the aligned dense patch."""

from functools import partial

import torch
from torch import Tensor

from pc_enhance.models.pufm.flow import cosine_times, interpolant
from pc_enhance.models.pufm.midpoints import midpoints
from pc_enhance.models.pufm.patches import unit_sphere
from pc_enhance.models.pufm.unet import RATIO, PufmNet
from pc_enhance.training.alignment import aligned
from pc_enhance.training.recipe import PufmRecipe
from pc_enhance.training.surfaces import Patches
from pc_enhance.training.team import for_own_rows

_START_NOISE = 0.01
_EPSILON, _ROUNDS = 0.01, 100


def pufm_loss(
    recipe: PufmRecipe, net: PufmNet, batch: Patches, generator: torch.Generator
) -> dict[str, Tensor]:
    device = net.conv1.weight.device
    sparse, dense = batch.sparse.to(device), batch.dense.to(device)
    centre, radius = unit_sphere(sparse)
    noise = for_own_rows(partial(torch.randn, generator=generator), dense.shape)
    start = midpoints((sparse - centre) / radius, RATIO) + _START_NOISE * noise.to(device)
    end = aligned(start, (dense - centre) / radius, recipe.alignment, _EPSILON, _ROUNDS)
    times = cosine_times if recipe.times == "cosine" else torch.rand
    t = for_own_rows(partial(times, generator=generator), (len(start),)).to(device)
    velocity = net(interpolant(start, end, t[:, None, None]), t)
    return {"loss": (velocity - (end - start)).square().sum(2).mean()}
