"""PointCFormer's three losses (equations 3 to 5)."""

from typing import NamedTuple

import torch
from torch import Generator, Tensor

from pc_enhance.models.pointcformer.network import PointCFormer
from pc_enhance.ops.points import distances, gather_points, nearest_neighbours
from pc_enhance.training.recipe import CompletionRecipe

_NOISE, _MOST_NOISE = 0.01, 0.05


class CompletionBatch(NamedTuple):
    partial: Tensor  # (B, N, 3)
    complete: Tensor  # (B, G, 3)
    context: Tensor  # (B, C), where C is 0 for the paper's networks
    #: (B, 1, 3): stretches the network's coordinates to those that errors are measured in.
    scale: Tensor


def completion_loss(
    recipe: CompletionRecipe, net: PointCFormer, batch: CompletionBatch, generator: Generator
) -> dict[str, Tensor]:
    """J0 + J1 + lambda J_denoise, each as a CD-L1."""
    device = next(net.parameters()).device
    partial, complete, context, scale = (tensor.to(device) for tensor in batch)
    # One draw serves the whole batch, so that sharing it among processes changes nothing.
    noise = _NOISE * torch.randn(1, net.config.denoising_queries, 3, generator=generator)
    out = net(partial, context, noise.clamp(-_MOST_NOISE, _MOST_NOISE).to(device))
    truth = complete * scale

    def some(points: Tensor) -> Tensor:
        if not recipe.chamfer_sample or points.shape[1] <= recipe.chamfer_sample:
            return points
        rows = torch.randperm(points.shape[1], generator=generator)[: recipe.chamfer_sample]
        return points.index_select(1, rows.to(device))

    outputs = {"coarse": out.coarse * scale, "dense": out.dense * scale}
    # One search for both, since building the truth's tree costs more than the queries.
    drawn = [some(points) for points in outputs.values()]
    errors = distances(torch.cat(drawn, 1), truth).split([len(part[0]) for part in drawn], 1)
    figures = {
        name: (error.mean() + distances(some(truth), points).mean()) / 2
        for (name, points), error in zip(outputs.items(), errors, strict=True)
    }
    loss = recipe.coarse_weight * figures["coarse"] + figures["dense"]
    if net.config.denoising_queries:
        near = nearest_neighbours(truth, out.noisy_centres * scale, net.config.patch_points)
        patches = (out.denoised * scale[:, None]).flatten(0, 1)
        true = gather_points(truth, near).flatten(0, 1)
        figures["denoise"] = (distances(patches, true) + distances(true, patches)).mean() / 2
        loss = loss + recipe.denoising_weight * figures["denoise"]
    return {"loss": loss, **figures}
