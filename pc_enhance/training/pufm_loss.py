"""The paper's objective: the velocity from noisy midpoints to the aligned dense patch."""

import torch
from torch import Tensor

from pc_enhance.models.pufm.flow import cosine_times, interpolant
from pc_enhance.models.pufm.midpoints import midpoints
from pc_enhance.models.pufm.patches import unit_sphere
from pc_enhance.models.pufm.unet import RATIO, PufmNet
from pc_enhance.training.alignment import aligned
from pc_enhance.training.recipe import PufmRecipe
from pc_enhance.training.surfaces import Patches

_START_NOISE = 0.01
_EPSILON, _ROUNDS = 0.01, 100


def pufm_loss(
    recipe: PufmRecipe, net: PufmNet, batch: Patches, generator: torch.Generator
) -> dict[str, Tensor]:
    device = net.conv1.weight.device
    sparse, dense = batch.sparse.to(device), batch.dense.to(device)
    centre, radius = unit_sphere(sparse)
    noise = _START_NOISE * torch.randn(dense.shape, generator=generator).to(device)
    start = midpoints((sparse - centre) / radius, RATIO) + noise
    end = aligned(start, (dense - centre) / radius, recipe.alignment, _EPSILON, _ROUNDS)
    shape = (len(start),)
    cosine = recipe.times == "cosine"
    t = cosine_times(shape, generator) if cosine else torch.rand(shape, generator=generator)
    t = t.to(device)
    velocity = net(interpolant(start, end, t[:, None, None]), t)
    return {"loss": (velocity - (end - start)).square().sum(2).mean()}
