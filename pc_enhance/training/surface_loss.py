"""The objectives of `surface`: the paper's flow matching, and the error that its sampler leaves."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from pc_enhance.models.pufm.flow import cosine_times, euler, interpolant
from pc_enhance.models.pufm.surface import MEASURED, SurfaceNet
from pc_enhance.models.pufm.surface_flow import Measured, Step, velocity_at
from pc_enhance.ops.points import gather_points, nearest_neighbours
from pc_enhance.training.alignment import aligned
from pc_enhance.training.masked import masked_mean
from pc_enhance.training.recipe import SurfaceRecipe
from pc_enhance.training.surfaces import Patches

#: How often the sampler is trained with 1 to 5 steps.
_STEP_SHARES = torch.tensor([0.04, 0.11, 0.6, 0.15, 0.1])
#: Beside the sampler's error. More of it draws the points to where they are on average.
_FLOW_WEIGHT = 0.03
#: In units, as all errors are: a point farther than this from the truth is not on the surface.
_ASTRAY = 2.0
#: How many points on the surface one that is astray counts for in the confidence.
_ASTRAY_COST = 4.0


class _Start(NamedTuple):
    measured: Measured
    seeds: Tensor
    ratio: int
    #: For each measured point and then each seed: about half the dense cloud's spacing there.
    units: Tensor
    counted: Tensor  # for each seed


def surface_loss(
    recipe: SurfaceRecipe, net: SurfaceNet, batch: Patches, generator: torch.Generator
) -> dict[str, Tensor]:
    """The "loss", and figures to watch."""
    start, count = _start(batch), batch.sparse.shape[1]
    seeds, units = start.seeds, start.units[:, count:]
    # The measured points stay where they are, so the seeds share out the rest of the truth.
    end = aligned(seeds, batch.dense[:, count:], recipe.alignment, 0.002, 30, nearest=16)
    steps = 1 + int(torch.multinomial(_STEP_SHARES, 1, generator=generator))
    outputs = []

    def velocity(state: Tensor, t: float) -> Tensor:
        # Gradients through the neighbours cost time, and trained no better.
        outputs.append(
            velocity_at(net, start.measured, state.detach(), Step(t, steps, start.ratio))
        )
        return outputs[-1][0]

    def flow_error(predicted: Tensor) -> Tensor:
        error = (predicted - (end - seeds)) / units
        return masked_mean(_huber(error.square().sum(2), 1.5), start.counted)

    if recipe.objective == "paper":
        t = cosine_times((), generator)
        flow = flow_error(velocity(interpolant(seeds, end, t), float(t)))
        return {"loss": flow}

    final = euler(velocity, seeds, steps)
    chamfer, astray = _sampler_error(final, start, batch)
    judged = binary_cross_entropy_with_logits(
        outputs[-1][1], 1 - astray, 1 + (_ASTRAY_COST - 1) * astray, reduction="none"
    )
    flow = flow_error(outputs[0][0])
    loss = chamfer + _FLOW_WEIGHT * flow + 0.2 * masked_mean(judged, start.counted)
    return {"loss": loss, "flow": flow.detach(), "astray": masked_mean(astray, start.counted)}


def _start(batch: Patches) -> _Start:
    sparse, count = batch.sparse, batch.sparse.shape[1]
    measured, ratio = Measured.of(sparse), batch.dense.shape[1] // count
    around = nearest_neighbours(sparse, sparse, MEASURED)
    units = gather_points(measured.spacing.log()[..., None], around).mean(2).exp()
    units = (units / (2 * ratio**0.5)).clamp(min=1e-4)
    counted = sparse.norm(dim=2) < batch.interior[:, None]
    return _Start(
        measured,
        measured.seeds(torch.arange(count), ratio),
        ratio,
        torch.cat([units, units.repeat_interleave(ratio - 1, 1)], 1),
        counted.repeat_interleave(ratio - 1, 1),
    )


def _sampler_error(new: Tensor, start: _Start, batch: Patches) -> tuple[Tensor, Tensor]:
    """The Chamfer distance with the distance to the surface, and 1 for each point astray."""
    nearest = nearest_neighbours(batch.dense, new, 1)[..., 0]
    error = (new - gather_points(batch.dense, nearest)) / start.units[:, -new.shape[1] :]
    off, height = error.square().sum(2), (error * gather_points(batch.normals, nearest)).sum(2)
    outward = 0.75 * _huber(off, 3) + 0.1 * _worst(off) + 0.3 * height.abs()

    cloud = torch.cat([batch.sparse, new], 1)
    nearest = nearest_neighbours(cloud, batch.dense, 1)[..., 0]
    gap = (gather_points(cloud, nearest) - batch.dense) / gather_points(start.units, nearest)
    gap = gap.square().sum(2)
    # A gap in a mesh's samples is a hole to fill. In a sensor's, it is as often empty space.
    inward = _huber(gap, 3) + 0.35 * _worst(gap) * batch.normals.any(2)
    interior = batch.dense.norm(dim=2) < batch.interior[:, None]
    error = masked_mean(outward, start.counted) + masked_mean(inward, interior)
    return error, (off.detach() > _ASTRAY**2).float()


def _huber(squared: Tensor, knee: float) -> Tensor:
    return torch.where(squared < knee**2, squared, 2 * knee * (squared + 1e-9).sqrt() - knee**2)


def _worst(squared: Tensor) -> Tensor:
    """Weighs the large errors, which set the Hausdorff distance."""
    return _huber((squared - 1).relu().square(), 5).clamp(max=60)
